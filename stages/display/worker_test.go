package display

import (
	"errors"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
)

var errNoContext = errors.New("the context is lost")

type lostCanvas struct{ canvas }

func (lostCanvas) enter() error { return errNoContext }

func TestAWorkerThatLostItsContextStillLetsGo(t *testing.T) {
	pool, err := frame.NewPool(device.TrialFormat, 1, func(f frame.Format) (frame.Buffer, error) {
		return frame.NewBuffer(f, frame.Host, 1, frame.AllocHost)
	})
	if err != nil {
		t.Fatal(err)
	}
	f, err := pool.Get(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	in := &imageIntake{shown: holder{f}}
	w := &worker{screen: &screen{canvas: lostCanvas{}}, intake: in, window: &window{}}
	w.window.redraw = w.redraw
	if err := w.Close(); !errors.Is(err, errNoContext) || w.window.redraw != nil || in.shown.frame != nil {
		t.Fatalf("Close gives %v; it still repaints: %t; it holds %v", err, w.window.redraw != nil, in.shown.frame)
	}
	if err := pool.Close(); err != nil {
		t.Error(err)
	}
}
