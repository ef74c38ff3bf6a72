package egl

// #include "binding.h"
import "C"

import (
	"context"
	"errors"
	"time"
)

// waitSlice is how long one wait in the driver lasts, before cancellation is looked at.
const waitSlice = 20 * time.Millisecond

// Sync is a fence behind some GL commands.
type Sync struct {
	display, handle C.eg_handle
}

// NewSync puts a fence behind the commands that the current context has been given.
func (d *Display) NewSync() (Sync, error) {
	if err := d.need("EGL_KHR_fence_sync"); err != nil {
		return Sync{}, err
	}
	made := C.eg_sync_create(d.handle)
	return Sync{d.handle, made.value}, check("setting a fence", made.error)
}

// Wait blocks until the commands are done.
func (s Sync) Wait(ctx context.Context) error {
	const satisfied = 0x30F6
	for {
		result := C.eg_sync_wait(s.display, s.handle, C.uint64_t(waitSlice))
		if result.error != 0 || result.value == satisfied {
			return check("waiting for GL", result.error)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// Close destroys the fence.
func (s Sync) Close() error { return check("closing a fence", C.eg_sync_destroy(s.display, s.handle)) }

// Finish waits for the commands that the current context has been given.
func (d *Display) Finish(ctx context.Context) error {
	s, err := d.NewSync()
	if err != nil {
		return err
	}
	return errors.Join(s.Wait(ctx), s.Close())
}
