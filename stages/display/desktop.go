package display

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/go-gl/glfw/v3.3/glfw"
)

// eventWait is the longest sleep of the event loop, in seconds. A swap on another thread
// can take an event off X's socket, and then nothing wakes the loop for it.
const eventWait = 0.1

// desktop is the thread that owns GLFW. It runs while there is a window.
var desktop struct {
	mu      sync.Mutex // held through each call, and to change users
	users   int
	calls   chan func()
	stopped chan struct{}
	windows map[*window]bool // only its own thread touches this
}

func joinDesktop() error {
	if os.Getenv("DISPLAY") == "" {
		return errors.New(noServer)
	}
	desktop.mu.Lock()
	defer desktop.mu.Unlock()
	if desktop.users == 0 {
		desktop.calls, desktop.stopped, desktop.windows = make(chan func(), 1), make(chan struct{}), map[*window]bool{}
		started := make(chan error)
		go runDesktop(started)
		if err := <-started; err != nil {
			<-desktop.stopped
			return err
		}
	}
	desktop.users++
	return nil
}

func leaveDesktop() {
	desktop.mu.Lock()
	defer desktop.mu.Unlock()
	if desktop.users--; desktop.users == 0 {
		desktop.calls <- nil
		glfw.PostEmptyEvent()
		close(desktop.calls)
		<-desktop.stopped
	}
}

// onDesktop calls work on the desktop's thread, between joinDesktop and leaveDesktop.
func onDesktop(work func() error) error {
	desktop.mu.Lock()
	defer desktop.mu.Unlock()
	result := make(chan error, 1)
	desktop.calls <- func() { result <- guarded(work) }
	glfw.PostEmptyEvent()
	return <-result
}

func runDesktop(started chan<- error) {
	defer close(desktop.stopped)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := connect()
	if started <- err; err != nil {
		return
	}
	defer disconnect()
	for call := nextCall(); call != nil; call = nextCall() {
		call()
	}
	<-desktop.calls // closed once the last caller is done with GLFW
}

// nextCall handles events until there is a call.
func nextCall() func() {
	for len(desktop.calls) == 0 && connectionLost() == nil {
		_ = guarded(handleEvents) // a window that is broken fails its stage's next frame
	}
	if connectionLost() != nil {
		checkWindows()
	}
	return <-desktop.calls
}

func handleEvents() error {
	glfw.WaitEventsTimeout(eventWait)
	checkWindows()
	for w := range desktop.windows {
		w.tend()
	}
	return nil
}

// checkWindows ends the windows that another program has destroyed, which counts as closing
// them, and all of them if the server has failed.
func checkWindows() {
	failure := takeRefusal()
	for w := range desktop.windows {
		if !exists(w.glfw) {
			w.end(connectionLost())
			failure = nil // it follows from that
		}
	}
	if failure != nil {
		for w := range desktop.windows {
			w.end(failure)
		}
	}
}

// guarded turns the panics with which go-gl/glfw reports most errors into errors.
func guarded(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("GLFW: %v", value)
		}
	}()
	return work()
}
