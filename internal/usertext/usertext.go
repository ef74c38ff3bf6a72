// Package usertext reads the program that a stage takes under its keys source or file, and checks
// its params. It keeps no state, so any goroutine may call it.
package usertext

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/eglpipe/eglpipe/internal/plaintext"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Kind is a sort of program.
type Kind struct {
	Noun     string // such as "shader"
	Wanted   string // what to give in place of a binary file
	Marks    string // the text has one of these characters, and a file's name is unlikely to
	MaxBytes int    // whole KiB
}

// Read returns the text in UTF-8, with no byte-order mark and with LF at the ends of its lines.
func (k Kind) Read(source, file string) (text string, err error) {
	switch text = source; {
	case source != "" && file != "":
		return "", pipeline.KeyErrorf("file", "source and file both give the %s; remove one", k.Noun)
	case source == "" && file == "":
		return "", fmt.Errorf("a %s needs its text as source, or the name of a file", k.Noun)
	case file != "":
		if text, err = k.readFile(file); err != nil {
			return "", &pipeline.KeyError{Key: "file", Err: err}
		}
	case !strings.ContainsAny(source, k.Marks):
		return "", Blame(file, 0, fmt.Sprintf("%s is not a %s's text; the name of a file goes under file", settings.Quote(source), k.Noun))
	}
	if len(text) > k.MaxBytes {
		return "", Blame(file, 0, fmt.Sprintf("the %s is larger than %s, which is the limit", k.Noun, k.limit()))
	}
	text, err = plaintext.Decode(text)
	if err != nil || strings.ContainsRune(text, 0) {
		return "", Blame(file, 0, "this is not text; give "+k.Wanted)
	}
	return text, nil
}

func (k Kind) limit() string {
	if k.MaxBytes%(1<<20) == 0 {
		return fmt.Sprint(k.MaxBytes>>20, " MiB")
	}
	return fmt.Sprint(k.MaxBytes>>10, " KiB")
}

func (k Kind) readFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // it is read more than once
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(k.MaxBytes)+1))
	return string(data), errors.Join(err, f.Close())
}

// Blame gives a fault its line, which is 0 where it has none, in a file, or in source if that is empty.
func Blame(file string, line int, fault string) error {
	switch {
	case file != "" && line > 0:
		return pipeline.KeyErrorf("file", "%s:%d: %s", file, line, fault)
	case file != "":
		return pipeline.KeyErrorf("file", "%s: %s", file, fault)
	case line > 0:
		return &pipeline.KeyError{Key: "source", Line: line, Err: fmt.Errorf("line %d of source: %s", line, fault)}
	}
	return pipeline.KeyErrorf("source", "%s", fault)
}
