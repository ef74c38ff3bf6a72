package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	rowAlign = 128 // as in a pipeline's pools
	rounds   = 15
	// graphLaunches is the least work in one timed graph, so that starting it does not count.
	graphLaunches = 64
)

// Trial is a job with enough buffers to go round that no cache holds a frame until its
// next turn. Its inputs are random.
type Trial struct {
	To frame.Format

	stream  frame.Stream
	worker  pipeline.Worker
	in, out []*frame.Frame
	graph   cuda.Graph
}

// NewTrial prepares a job in the device's own memory.
func NewTrial(d frame.Device, j Job) (*Trial, error) {
	work, to, err := j.fuse()
	if err != nil {
		return nil, err
	}
	return newTrial(d, work, j.From, to)
}

func newTrial(d frame.Device, work pipeline.Work, from, to frame.Format) (_ *Trial, err error) {
	t := &Trial{To: to}
	defer func() {
		if err != nil {
			err = errors.Join(err, t.Close())
		}
	}()
	if t.stream, err = d.NewStream(); err != nil {
		return nil, err
	}
	if t.worker, err = work.Start(&pipeline.Env{Device: d, Stream: t.stream}); err != nil {
		return nil, err
	}
	memory := frame.Host
	if d.Abilities().CUDA {
		memory = frame.DeviceMemory
	}
	add := func(frames *[]*frame.Frame, f frame.Format) error {
		b, err := frame.NewBuffer(f, memory, rowAlign, d.Alloc)
		if err == nil {
			*frames = append(*frames, &frame.Frame{Format: f, Buffer: b})
		}
		return err
	}
	random := packed(from, Random(from, 1))
	for i := range rotation(d, from.Bytes()+to.Bytes()) {
		if err := errors.Join(add(&t.in, from), add(&t.out, to)); err != nil {
			return nil, err
		}
		if err := t.stream.Copy(t.in[i], random); err != nil {
			return nil, err
		}
	}
	_, err = t.Round() // touches every page
	return t, err
}

// rotation is how many buffers of a size are too many for the device's caches.
func rotation(d frame.Device, bytes int) int {
	total := 128 << 20
	if gpu := d.Abilities(); gpu.CUDA && !gpu.Integrated {
		total = 512 << 20 // ten times the largest L2
	}
	return min(max(total/bytes, 2), 256)
}

func (t *Trial) launch(i int) error {
	i %= len(t.in)
	return t.worker.Process(context.Background(), t.in[i:i+1], t.out[i])
}

// Round goes through the buffers, and returns the mean time of a launch. On a GPU, that is
// its own clock's time for launches back to back in a CUDA graph.
func (t *Trial) Round() (_ time.Duration, err error) {
	launches := len(t.in)
	all := func() (err error) {
		for i := 0; i < launches && err == nil; i++ {
			err = t.launch(i)
		}
		return err
	}
	raw := cuda.Stream(t.stream.Handle())
	if raw == 0 {
		start := time.Now()
		err := all()
		return time.Since(start) / time.Duration(launches), err
	}
	if launches *= (graphLaunches + launches - 1) / launches; t.graph == 0 {
		if t.graph, err = raw.Capture(all); err != nil {
			return 0, err
		}
	}
	total, err := raw.Time(t.graph)
	return total / time.Duration(launches), err
}

// Median is the median of several rounds.
func (t *Trial) Median() (time.Duration, error) {
	times := make([]time.Duration, rounds)
	for i := range times {
		var err error
		if times[i], err = t.Round(); err != nil {
			return 0, err
		}
	}
	return Median(times), nil
}

// Apply runs the job on a picture. Both it and the result are planes without padding.
func (t *Trial) Apply(pixels []byte) ([]byte, error) {
	from, result := t.in[0].Format, make([]byte, t.To.Bytes())
	err := errors.Join(t.stream.Copy(t.in[0], packed(from, pixels)), t.launch(0),
		t.stream.Copy(packed(t.To, result), t.out[0]), t.stream.Copy(t.in[0], packed(from, Random(from, 1))))
	fence, signalErr := t.stream.Signal()
	return result, errors.Join(err, signalErr, fence.Wait(context.Background(), nil))
}

// Close frees the buffers.
func (t *Trial) Close() (err error) {
	if t.worker != nil {
		err = t.worker.Close()
	}
	if t.stream != nil {
		err = errors.Join(err, t.stream.Close())
	}
	if t.graph != 0 {
		err = errors.Join(err, t.graph.Close())
	}
	for _, f := range slices.Concat(t.in, t.out) {
		err = errors.Join(err, f.Owner.Free())
	}
	return err
}

// Median returns the middle of some times, which it sorts.
func Median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// Time returns the median time of a job's launch, and the bytes that it reads and writes.
func Time(d frame.Device, j Job) (_ time.Duration, bytes int, err error) {
	t, err := NewTrial(d, j)
	if err != nil {
		return 0, 0, err
	}
	median, err := t.Median()
	return median, j.From.Bytes() + t.To.Bytes(), errors.Join(err, t.Close())
}
