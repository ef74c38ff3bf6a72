package display

import (
	"context"
	"errors"
	"fmt"
	"image"
	"sync"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
)

// canvas is a GL context with something to draw on.
type canvas interface {
	// enter makes the context current on a locked thread until leave. It waits for whoever has it.
	enter() error
	leave() error
	// fit prepares for frames of a size, and size is the area to draw on. Both need the context.
	fit(frame image.Point) error
	size() image.Point
	// swap shows what has been drawn. It needs the context.
	swap(isNew bool)
	close() error
}

var loadGL = sync.OnceValue(func() error { return gles2.InitWithProcAddrFunc(egl.ProcAddress) })

// screen is what a stage keeps for a whole run.
type screen struct {
	canvas  canvas
	display *egl.Display
	images  func() (*egl.Context, error) // makes and fills EGLImages, on other threads too
	made    *egl.Context                 // what images returned, if it was called

	snapshotPath string
	snapshot     *image.RGBA
}

func (w windowSettings) openScreen() (*screen, error) {
	c, err := openWindow(w)
	if err != nil {
		return nil, err
	}
	return newScreen(c)
}

func newScreen(c canvas) (*screen, error) {
	s := &screen{canvas: c}
	s.images = sync.OnceValues(func() (_ *egl.Context, err error) {
		s.made, err = s.display.NewContext()
		return s.made, err
	})
	err := s.with(func() (err error) {
		s.display, err = egl.Current()
		return errors.Join(err, loadGL())
	})
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return s, nil
}

// with calls work with the context current.
func (s *screen) with(work func() error) (err error) {
	if err := s.canvas.enter(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.canvas.leave()) }()
	return work()
}

// finish waits for what has been drawn. It needs the context.
func (s *screen) finish(ctx context.Context) error {
	if err := glError("draw"); err != nil {
		return err
	}
	return s.display.Finish(ctx)
}

func glError(task string) error {
	if code := gles2.GetError(); code != gles2.NO_ERROR {
		return fmt.Errorf("GL failed to %s (error %#x)", task, code)
	}
	return nil
}

// checkSize needs a context.
func checkSize(size image.Point) error {
	var most int32
	if gles2.GetIntegerv(gles2.MAX_TEXTURE_SIZE, &most); max(size.X, size.Y) > int(most) {
		return fmt.Errorf("the frames are %dx%d, but this GL takes %d pixels a side; resize them first", size.X, size.Y, most)
	}
	return nil
}

// Close writes the snapshot, and closes the window.
func (s *screen) Close() (err error) {
	if s.snapshot != nil {
		err = writeSnapshot(s.snapshotPath, s.snapshot)
	}
	if s.made != nil {
		err = errors.Join(err, s.made.Close())
	}
	return errors.Join(err, s.canvas.close())
}
