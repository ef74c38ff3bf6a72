package display

// #cgo LDFLAGS: -lX11 -ldl
// #include "xserver.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/go-gl/glfw/v3.3/glfw"
)

// noServer is the one lack of a window that nobody needs to be warned of.
const noServer = "there is no display server (DISPLAY is not set)"

// connect starts GLFW, such that the server's failures do not end the process.
func connect() error {
	C.xs_hush()
	err := guarded(func() error {
		if err := glfw.Init(); err != nil {
			return err
		}
		glfw.DefaultWindowHints() // Init hides a failure to connect; the next call panics
		return nil
	})
	if err != nil {
		C.xs_restore()
		return fmt.Errorf("the display server at DISPLAY=%s does not answer", os.Getenv("DISPLAY"))
	}
	C.xs_watch(unsafe.Pointer(glfw.GetX11Display()))
	return nil
}

func disconnect() {
	glfw.Terminate()
	C.xs_restore()
}

// connectionLost returns an error once the connection has broken. From then on, GLFW may
// only be closed: it takes the server's answers for granted.
func connectionLost() error {
	if !C.xs_lost() {
		return nil
	}
	return fmt.Errorf("the display server at DISPLAY=%s has ended or cut the connection; window: never draws without one", os.Getenv("DISPLAY"))
}

// exists asks the server, because GLFW does not notice when a window is destroyed.
func exists(w *glfw.Window) bool { return bool(C.xs_has_window(C.ulong(w.GetX11Window()))) }

// takeRefusal returns the first request that the server has refused since the last call.
func takeRefusal() error {
	var text [256]C.char
	if !C.xs_take_refusal(&text[0], C.int(len(text))) {
		return nil
	}
	return errors.New("the display server refused a request: " + C.GoString(&text[0]))
}

// takeComplaint explains a GLFW call that failed without an error.
func takeComplaint() error {
	var text [256]C.char
	if !C.xs_take_complaint(&text[0], C.int(len(text))) {
		return errors.New("the driver refused it")
	}
	return errors.New(C.GoString(&text[0]))
}
