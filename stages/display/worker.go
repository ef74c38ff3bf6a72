package display

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/pipeline"
)

// worker shows the frames of one plan. Whoever has the context may use its fields.
type worker struct {
	*screen
	env     *pipeline.Env
	intake  intake
	painter *painter
	shown   uint32 // the texture; 0 if there is none to draw
	// A window lends its context to the desktop's thread between frames. Offscreen, the
	// worker keeps it, because making it current again takes time.
	window *window
}

var _ driver.ImageAllocator = (*worker)(nil)

func (d Display) start(env *pipeline.Env, windowed bool, notice string) (pipeline.Worker, error) {
	s, err := pipeline.Keep(env, func() (*screen, error) { return d.open(env, windowed, notice) })
	if err != nil {
		return nil, err
	}
	if err := s.canvas.enter(); err != nil {
		return nil, err
	}
	w := &worker{screen: s, env: env}
	if err := w.prepare(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	if w.window, _ = s.canvas.(*window); w.window != nil {
		w.window.redraw = w.redraw
		return w, s.canvas.leave()
	}
	return w, nil
}

// open runs at the start and at each restart, and logs the notice if there is one.
func (d Display) open(env *pipeline.Env, windowed bool, notice string) (*screen, error) {
	if err := prepareSnapshot(d.Snapshot); err != nil {
		return nil, err
	}
	open := openOffscreen
	if windowed {
		open = windowSettings{name: env.Name, fullscreen: d.Fullscreen, closed: env.Stop}.openScreen
	}
	s, err := open()
	if err != nil {
		return nil, err
	}
	if s.snapshotPath = d.Snapshot; notice != "" {
		env.Log.Info(notice)
	}
	return s, nil
}

func (w *worker) prepare() (err error) {
	port := w.env.Inputs[0]
	format := frame.Format{Pixel: frame.RGBA, Size: port.Format.Size}
	if err := checkSize(format.Size); err != nil {
		return err
	}
	if err := w.canvas.fit(format.Size); err != nil {
		return err
	}
	if w.painter, err = newPainter(textureKind(port.Via), format.Size); err != nil {
		return err
	}
	w.intake, err = openIntake(port.Via, w.display, format, w.env.Stream)
	return err
}

func (w *worker) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	if w.window != nil {
		return w.window.verdict(w.with(func() error { return w.show(ctx, in[0]) }))
	}
	return w.show(ctx, in[0])
}

func (w *worker) show(ctx context.Context, f *frame.Frame) error {
	w.shown = 0
	texture, err := take(ctx, w.intake, w.env, f)
	if err != nil {
		return err
	}
	w.shown = texture
	return w.draw(ctx, true)
}

func (w *worker) draw(ctx context.Context, isNew bool) error {
	w.painter.paint(w.shown, w.canvas.size())
	w.canvas.swap(isNew)
	return w.finish(ctx)
}

func (w *worker) redraw() {
	// Mesa gives the window's buffer its new size only at a swap, so it takes two, and a
	// window that is still empty needs one for its first frame to fit.
	if w.shown == 0 {
		gles2.Clear(gles2.COLOR_BUFFER_BIT)
		w.canvas.swap(false)
	}
	for i := 0; i < 2 && w.shown != 0; i++ {
		if err := w.draw(context.Background(), false); err != nil {
			w.env.Log.Warn("cannot repaint the window: " + err.Error())
			return
		}
	}
}

func (w *worker) Close() (err error) {
	if w.window != nil {
		defer func() { // no frame may have come since it failed
			if w.window.ended.Load() {
				err = cmp.Or(w.window.failure, err)
			}
		}()
		w.window.context.Lock()
		w.window.redraw = nil
		w.window.context.Unlock()
		if err := w.canvas.enter(); err != nil {
			// GL ignores calls without a context, and its objects go with the window.
			return errors.Join(err, w.intake.close())
		}
	}
	if w.snapshotPath != "" && w.shown != 0 {
		err = w.takeSnapshot()
	}
	err = errors.Join(err, w.display.Finish(context.Background()))
	if w.intake != nil {
		err = errors.Join(err, w.intake.close())
	}
	if w.painter != nil {
		w.painter.close()
	}
	return errors.Join(err, w.canvas.leave())
}

func (w *worker) takeSnapshot() error {
	size := w.canvas.size()
	if w.window != nil { // its own buffer is undefined after a swap, and gone once it has ended
		var page framebuffer
		defer page.delete()
		if err := page.fit(size); err != nil {
			return err
		}
		w.painter.paint(w.shown, size)
	}
	w.snapshot = readBack(size)
	return nil
}
