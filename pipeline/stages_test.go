package pipeline_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/glwork"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A marked frame's pixels are its number and the count of stages that it has passed.
const markBytes = 8

var marked = frame.Format{Pixel: frame.Gray8, Size: image.Pt(markBytes, 1)}

func markedSource(frames int) rig.Source {
	var s rig.Source
	for i := range frames {
		p := rig.NewPicture(marked)
		binary.LittleEndian.PutUint32(p.Planes[0], uint32(i))
		s.Pictures = append(s.Pictures, p)
	}
	return s
}

func liveSource(frames int, fps float64) rig.Source {
	s := markedSource(frames)
	s.Live, s.FPS = true, fps
	return s
}

// relay is an operator for tests. It checks the marks of its inputs, and passes the first on.
type relay struct {
	contract pipeline.Contract
	sink     bool
	gl       glwork.Work // with a Screen, it is planned as a stage on GL
	gpu      *lazyGPU
	depths   []uint32 // expected in each input's mark; nil skips the checks
	delay    time.Duration
	seen     *[]uint64
	bad      func(error)
	fail     func(seq uint64) error
	closed   *int
}

func (r relay) Spec() pipeline.Spec {
	spec := pipeline.Spec{Type: "relay", MaxInputs: 4, Sink: r.sink}
	if r.gpu != nil {
		spec.Device = func(bool) (frame.Device, error) { return r.gpu, nil }
	}
	return spec
}

func (r relay) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	c := r.contract
	c.Format = in[0].Format
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		w := &relayWorker{relay: r}
		if r.contract.Access == pipeline.OnDevice {
			w.stream, _ = env.Stream.(*lazyStream)
		}
		return w, nil
	})
	if r.gl.Screen != nil {
		c.Work = r.gl
	}
	return c, nil
}

type relayWorker struct {
	relay
	stream *lazyStream
	held   []*frame.Frame
}

func (w *relayWorker) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	if w.delay > 0 {
		select {
		case <-time.After(w.delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var seq uint64
	for _, f := range in {
		if f != nil {
			seq = f.Seq
		}
	}
	if w.seen != nil {
		*w.seen = append(*w.seen, seq)
	}
	if w.fail != nil {
		if err := w.fail(seq); err != nil {
			return err
		}
	}
	if len(w.contract.Inputs) > 0 && in[0] != nil {
		if w.held = append(w.held, in[0].Retain()); len(w.held) > w.contract.Inputs[0].Holds {
			w.held[0].Release()
			w.held = w.held[1:]
		}
	}
	if w.depths == nil {
		return nil
	}
	return w.mark(seq, in, out)
}

func (w *relayWorker) mark(seq uint64, in []*frame.Frame, out *frame.Frame) error {
	// Like a kernel's arguments, the buffers are fixed when the work is enqueued.
	buffers := make([]*frame.Frame, len(in)+1)
	for i, f := range append(in[:len(in):len(in)], out) {
		if f != nil && w.stream != nil && f.Planes[0].Ptr == 0 {
			return fmt.Errorf("a kernel was given %s memory", f.Memory)
		} else if f != nil {
			buffers[i] = &frame.Frame{Buffer: f.Buffer}
		}
	}
	work := func() {
		for i, f := range buffers[:len(in)] {
			if f == nil {
				continue
			}
			if got, want := binary.LittleEndian.Uint64(touch(f, w.stream)), seq|uint64(w.depths[i])<<32; got != want {
				w.bad(fmt.Errorf("input %d is marked %#x, want %#x", i, got, want))
			}
		}
		if f := buffers[len(in)]; f != nil && !w.contract.Passes {
			binary.LittleEndian.PutUint64(touch(f, w.stream), seq|uint64(w.depths[0]+1)<<32)
		}
	}
	if w.stream != nil {
		return w.stream.Launch(work, frame.Shape{}, nil)
	}
	work()
	return nil
}

func (w *relayWorker) Close() error {
	for _, f := range w.held {
		f.Release()
	}
	if w.closed != nil {
		*w.closed++
	}
	return nil
}

func counting(n int) (seqs []uint64) {
	for i := range n {
		seqs = append(seqs, uint64(i))
	}
	return seqs
}

func edgeOf(t *testing.T, s pipeline.Stats, from, to string) pipeline.EdgeStats {
	t.Helper()
	for _, e := range s.Edges {
		if e.From == from && e.To == to {
			return e
		}
	}
	t.Fatalf("no edge from %s to %s", from, to)
	return pipeline.EdgeStats{}
}
