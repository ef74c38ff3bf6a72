// Package onnx runs models on ONNX Runtime, which it loads at run time. Any goroutine may call
// anything, except that a [Runner] belongs to one at a time.
package onnx

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

const (
	// Variable names the library to use, in place of a search.
	Variable = "EGLPIPE_ONNXRUNTIME"
	// InCheckout is where scripts/onnxruntime puts the library.
	InCheckout = ".tools/onnxruntime-1.24.2/lib/" + soname

	soname = "libonnxruntime.so.1"
	remedy = "run scripts/onnxruntime, or install conda-forge's onnxruntime-cpp or one of Microsoft's releases, and set " +
		Variable + " to the path of its libonnxruntime.so"
)

// Load loads the library for the life of the process. Its error says how to get one.
//
// Call it before GStreamer or GL start. A process has one libstdc++, the first that anything asks
// for, and conda-forge's build needs its own where the system's is older than GCC 14's.
var Load = sync.OnceValue(func() error {
	if path := os.Getenv(Variable); path != "" {
		return load(path)
	}
	var paths []string
	if program, err := os.Executable(); err == nil {
		paths = append(paths, filepath.Join(filepath.Dir(program), InCheckout))
	}
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		paths = append(paths, filepath.Join(conda, "lib", soname))
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return load(path)
		}
	}
	return load(soname)
})

func load(path string) error {
	ort.SetSharedLibraryPath(path)
	// Its log goes straight to standard error, and repeats the errors that it returns.
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return explainLoad(path, err)
	}
	return ort.DisableTelemetry()
}

func explainLoad(path string, err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "libstdc++.so.6: version") && filepath.IsAbs(path):
		return fmt.Errorf("ONNX Runtime needs a newer libstdc++ than this process has loaded; start it with LD_PRELOAD=%s",
			filepath.Join(filepath.Dir(path), "libstdc++.so.6"))
	case strings.Contains(text, "API base"):
		return fmt.Errorf("%s is older than ONNX Runtime 1.24; %s", path, remedy)
	case strings.Contains(text, path+": cannot open"):
		return fmt.Errorf("ONNX Runtime 1.24 or later is needed, and %s was not found; %s", path, remedy)
	}
	return fmt.Errorf("ONNX Runtime cannot be loaded (%w); %s", brief(err), remedy)
}

// briefError is an error of the library's without the calls that led to it.
type briefError struct{ error }

func brief(err error) error { return briefError{err} }

func (e briefError) Error() string {
	text := e.error.Error()
	for _, lead := range []string{"initialization failed: ", "temporary session: ", "session from file: ", "running network: ", " failed:"} {
		if _, after, ok := strings.Cut(text, lead); ok && strings.TrimSpace(after) != "" {
			text = after
		}
	}
	return strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".")
}
