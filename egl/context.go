package egl

// #include "binding.h"
import "C"

import (
	"errors"
	"runtime"
	"sync"
)

// Context is an OpenGL ES 3 context. It needs no surface, but can draw on a [Surface].
type Context struct {
	display *Display
	handle  C.eg_handle
	config  C.eg_handle
	mu      sync.Mutex // held while the context is current
	before  C.eg_current
}

// NewContext makes a context that shares nothing with any other.
func (d *Display) NewContext() (*Context, error) {
	if err := d.need("EGL_KHR_surfaceless_context"); err != nil {
		return nil, err
	}
	// A context can draw only on surfaces of its own config.
	const streamBit = 0x800
	var config C.eg_handle
	if d.HasExtension(producerSurfaces) {
		config = C.eg_config(d.handle, streamBit)
	}
	if config == 0 {
		config = C.eg_config(d.handle, 0)
	}
	made := C.eg_context_create(d.handle, config)
	if err := check("making an OpenGL ES 3 context", made.error); err != nil {
		return nil, err
	}
	return &Context{display: d, handle: made.value, config: config}, nil
}

// Enter waits until no other goroutine has the context, locks this one to its thread, and
// makes the context current there.
func (c *Context) Enter() error {
	c.mu.Lock()
	runtime.LockOSThread()
	c.before = C.eg_get_current()
	err := check("making a context current", C.eg_make_current(C.eg_current{display: c.display.handle, context: c.handle}))
	if err != nil {
		runtime.UnlockOSThread()
		c.mu.Unlock()
	}
	return err
}

// Leave undoes Enter, and restores the context that was current before.
func (c *Context) Leave() error {
	defer c.mu.Unlock()
	defer runtime.UnlockOSThread()
	if c.before.display == 0 {
		c.before.display = c.display.handle
	}
	return check("leaving a context", C.eg_make_current(c.before))
}

// Do calls work between Enter and Leave.
func (c *Context) Do(work func() error) (err error) {
	if err := c.Enter(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Leave()) }()
	return work()
}

// Close destroys the context. Close its images first.
func (c *Context) Close() error {
	return check("closing a context", C.eg_context_destroy(c.display.handle, c.handle))
}
