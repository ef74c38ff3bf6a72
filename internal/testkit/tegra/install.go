package tegra

/*
#cgo LDFLAGS: -ldl
#include "standin.h"
*/
import "C"

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
)

// Current is the board that this process runs on, if it has the stand-in.
func Current() (Board, bool) {
	i := slices.IndexFunc(Boards, func(b Board) bool { return b.Name == os.Getenv(boardVariable) })
	if i < 0 {
		return Board{}, false
	}
	return Boards[i], true
}

func init() {
	b, ok := Current()
	if !ok {
		return
	}
	flag := map[bool]C.int{true: 1}
	dir := os.Getenv(folderVariable)
	reason := C.standin_install(C.CString(filepath.Join(dir, "libcuda.so.1")), C.CString(filepath.Join(dir, "libEGL.so.1")), C.standin_board{
		compute: C.int(b.Compute), driver: C.int(b.Driver), ptx: C.int(b.PTX),
		integrated: flag[b.Integrated], map_host: flag[b.MapHost], concurrent_managed: flag[b.ConcurrentManaged],
	})
	if reason != nil {
		panic(C.GoString(reason))
	}
	device.OnLaunch = func(k *frame.Kernel, work image.Point, args []byte) {
		launches.Store(launchKey{k.Name, string(args)}, launch{k, work.Y})
	}
}

// launches has what the driver is not told: a kernel's CPU function, and the exact extent of its work.
var launches sync.Map

type launchKey struct{ name, args string }

type launch struct {
	kernel *frame.Kernel
	rows   int
}

//export runKernel
func runKernel(name *C.char, args, reachable unsafe.Pointer, size C.int) {
	key := launchKey{C.GoString(name), C.GoStringN((*C.char)(args), size)}
	found, _ := launches.Load(key)
	switch l, ok := found.(launch); {
	case !ok:
		die("kernel %s takes %d bytes by its PTX, and no stream launched it with that many", key.name, size)
	case l.kernel.CPU == nil:
		die("kernel %s has no CPU function for the stand-in to run", key.name)
	default:
		l.kernel.CPU(unsafe.Slice((*byte)(reachable), size), 0, l.rows)
	}
}

// die does not panic, because a pipeline would recover with the driver still locked.
func die(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(1)
}
