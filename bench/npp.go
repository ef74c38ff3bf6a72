package main

// #cgo LDFLAGS: -ldl
// #include <dlfcn.h>
// #include <stdlib.h>
// #include "npp_job.h"
import "C"

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/pipeline"
)

//go:embed npp.cu npp_operators.cu npp_job.h npp_common.h
var nppSource embed.FS

// nppLibrary holds the functions of a compiled peer, which stays loaded until the process ends.
type nppLibrary struct{ open, run, close unsafe.Pointer }

// buildNPP compiles one of the sources, with more of nvcc's flags.
func buildNPP(dir, source string, flags ...string) (*nppLibrary, error) {
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		return nil, errors.New("comparing with NPP needs nvcc; add the CUDA toolkit's bin folder to PATH, or use -backend cpu")
	}
	dir = filepath.Join(dir, "npp")
	if err := os.CopyFS(dir, nppSource); err != nil {
		return nil, err
	}
	library := filepath.Join(dir, "libpeer.so")
	args := append([]string{"-std=c++17", "-shared", "-Xcompiler", "-fPIC", filepath.Join(dir, source), "-o", library, "-lnppc"}, flags...)
	if output, err := exec.Command(nvcc, args...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("nvcc: %w\n%s", err, output)
	}
	return loadNPP(library)
}

func loadNPP(path string) (*nppLibrary, error) {
	runtime.LockOSThread() // dlerror belongs to the thread
	defer runtime.UnlockOSThread()
	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	handle := C.dlopen(text, C.RTLD_NOW)
	if handle == nil {
		return nil, fmt.Errorf("%s; add the CUDA toolkit's lib64 folder to LD_LIBRARY_PATH", C.GoString(C.dlerror()))
	}
	find := func(name string) unsafe.Pointer {
		text := C.CString(name)
		defer C.free(unsafe.Pointer(text))
		return C.dlsym(handle, text)
	}
	return &nppLibrary{find("npp_open"), find("npp_run"), find("npp_close")}, nil
}

// nppStage is the reference job as one stage, so that a [bench.Trial] can time it.
type nppStage struct {
	library *nppLibrary
	to      frame.Format
	mapped  image.Point // what the remap writes; a resize follows unless that is the output
}

func (nppStage) Spec() pipeline.Spec { return pipeline.Spec{Type: "npp"} }

func (s nppStage) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	from := in[0].Format.Size
	start := func(env *pipeline.Env) (pipeline.Worker, error) {
		w := &nppWorker{s.library, C.NppJob{
			width: C.int(from.X), height: C.int(from.Y), small_width: C.int(s.to.Size.X), small_height: C.int(s.to.Size.Y),
			map_width: C.int(s.mapped.X), map_height: C.int(s.mapped.Y), stream: C.ulonglong(env.Stream.Handle()),
		}}
		if err := w.call(s.library.open, lensMaps(from, s.mapped)); err != nil {
			return nil, errors.Join(err, w.Close())
		}
		return w, nil
	}
	return pipeline.Contract{Format: s.to, Work: pipeline.WorkFunc(start)}, nil
}

// lensMaps says where [bench.Lens] shows each pixel of its undistorted frame, once that is
// scaled to a size: every x, and then every y.
func lensMaps(from, size image.Point) []float32 {
	focal, cx, cy, d := bench.Lens(from)
	count := size.X * size.Y
	maps := make([]float32, 2*count)
	for i := range count {
		u := ((float64(i%size.X)+0.5)*float64(from.X)/float64(size.X) - 0.5 - cx) / focal
		v := ((float64(i/size.X)+0.5)*float64(from.Y)/float64(size.Y) - 0.5 - cy) / focal
		s := u*u + v*v
		radial := 1 + s*(d[0]+s*(d[1]+s*d[4]))
		maps[i] = float32(cx + focal*(u*radial+2*d[2]*u*v+d[3]*(s+2*u*u)))
		maps[count+i] = float32(cy + focal*(v*radial+d[2]*(s+2*v*v)+2*d[3]*u*v))
	}
	return maps
}

type nppWorker struct {
	library *nppLibrary
	job     C.NppJob
}

func (w *nppWorker) call(function unsafe.Pointer, maps []float32) error {
	job := w.job // C may not be given a part of a value that holds Go's pointers
	text := C.npp_call(function, &job, (*C.float)(unsafe.SliceData(maps)))
	if w.job = job; text != nil {
		return errors.New(C.GoString(text))
	}
	return nil
}

func (w *nppWorker) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	planes := &in[0].Planes
	w.job.luma, w.job.chroma, w.job.pitch = C.ulonglong(planes[0].Ptr), C.ulonglong(planes[1].Ptr), C.int(planes[0].Pitch)
	w.job.tensor = C.ulonglong(out.Planes[0].Ptr)
	return w.call(w.library.run, nil)
}

func (w *nppWorker) Close() error { return w.call(w.library.close, nil) }
