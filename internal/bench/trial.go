package bench

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	rowAlign   = 128 // as in a pipeline's pools
	rounds     = 15
	caseRounds = 3 // for each of the many cases
	// graphLaunches is the least work in one timed graph, so that starting it does not count.
	graphLaunches = 64
	longGraph     = 10 * time.Millisecond // enough, however few its launches
)

// Trial is a job with enough buffers to go round that no cache holds a frame until its
// next turn.
type Trial struct {
	To frame.Format
	// Direct times launches on a GPU by the host's clock, without a CUDA graph.
	Direct bool

	*buffers
	borrowed bool // the buffers are another trial's
	worker   pipeline.Worker
	frames   uint64 // launched so far
	graph    cuda.Graph
	recorded int // launches in the graph
}

type buffers struct {
	device  frame.Device
	stream  frame.Stream
	in, out []*frame.Frame
	first   []byte // the picture of in[0]
}

// NewTrial prepares a job on random pixels in the device's own memory.
func NewTrial(d frame.Device, j Job) (*Trial, error) {
	work, to, err := j.fuse()
	if err != nil {
		return nil, err
	}
	return newTrial(d, work, j.From, to)
}

func newTrial(d frame.Device, work pipeline.Work, from, to frame.Format) (*Trial, error) {
	t, err := NewBuffers(d, from, to, [][]byte{Random(from, 1)})
	if err != nil {
		return nil, err
	}
	if err = t.start(work); err == nil {
		_, err = t.Round() // touches every page
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// NewBuffers returns a trial with no work of its own, whose inputs hold the pictures in turn.
func NewBuffers(d frame.Device, from, to frame.Format, pictures [][]byte) (_ *Trial, err error) {
	t := &Trial{To: to, buffers: &buffers{device: d, first: pictures[0]}}
	defer func() {
		if err != nil {
			err = errors.Join(err, t.Close())
		}
	}()
	if t.stream, err = d.NewStream(); err != nil {
		return nil, err
	}
	memory := frame.Host
	if d.Abilities().CUDA {
		memory = frame.DeviceMemory
	}
	add := func(frames *[]*frame.Frame, f frame.Format) error {
		b, err := frame.NewBuffer(f, memory, rowAlign, d.Alloc)
		if err == nil {
			*frames = append(*frames, &frame.Frame{Format: f, Buffer: b, Meta: frame.Meta{View: &frame.View{SourceSize: f.Size}}})
		}
		return err
	}
	for i := range rotation(d, from.Bytes()+to.Bytes()) {
		if err := errors.Join(add(&t.in, from), add(&t.out, to)); err != nil {
			return nil, err
		}
		picture := t.in[i%len(pictures)]
		if i < len(pictures) {
			picture = packed(from, pictures[i])
		}
		if err := t.stream.Copy(t.in[i], picture); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Beside returns a trial of another worker on the same stream and buffers. Close it first.
func (t *Trial) Beside(w pipeline.Worker) *Trial {
	return &Trial{To: t.To, Direct: t.Direct, buffers: t.buffers, borrowed: true, worker: w}
}

// Stream is the handle of the CUDA stream, or 0 on the CPU.
func (t *Trial) Stream() uint64 { return uint64(t.stream.Handle()) }

func (t *Trial) start(work pipeline.Work) error {
	in := pipeline.Port{Feed: pipeline.Feed{Format: t.in[0].Format, View: t.in[0].View}}
	worker, err := work.Start(&pipeline.Env{Log: slog.New(slog.DiscardHandler), Device: t.device, Stream: t.stream, Inputs: []pipeline.Port{in}})
	if err == nil {
		t.worker = worker
	}
	return err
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
	for _, f := range [...]*frame.Frame{t.in[i], t.out[i]} {
		f.Seq, f.Time = t.frames, time.Duration(t.frames)*time.Second/30
		f.Results.Reset()
	}
	t.frames++
	return t.worker.Process(context.Background(), t.in[i:i+1], t.out[i])
}

func (t *Trial) launchMany(count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		err = t.launch(i)
	}
	return err
}

func (t *Trial) wait() error {
	if raw := cuda.Stream(t.stream.Handle()); raw != 0 {
		return raw.Sync()
	}
	return nil // the CPU's stream works within each call
}

// Frames is how many frames go round.
func (t *Trial) Frames() int { return len(t.in) }

// Round goes through the buffers, and returns the mean time of a launch. On a GPU, that is
// its own clock's time for launches back to back in a CUDA graph.
func (t *Trial) Round() (_ time.Duration, err error) {
	raw, count := cuda.Stream(t.stream.Handle()), len(t.in)
	if t.graph == 0 {
		start := time.Now()
		err := errors.Join(t.launchMany(count), t.wait())
		took := time.Since(start)
		if err != nil || raw == 0 || t.Direct {
			return took / time.Duration(count), err
		}
		if t.recorded = count; took < longGraph {
			t.recorded *= (graphLaunches + count - 1) / count
		}
		if t.graph, err = raw.Capture(func() error { return t.launchMany(t.recorded) }); err != nil {
			return 0, err
		}
	}
	total, err := raw.Time(t.graph)
	return total / time.Duration(t.recorded), err
}

// Median is the median of several rounds.
func (t *Trial) Median() (time.Duration, error) { return t.medianOf(rounds) }

func (t *Trial) medianOf(rounds int) (time.Duration, error) {
	times := make([]time.Duration, rounds)
	for i := range times {
		var err error
		if times[i], err = t.Round(); err != nil {
			return 0, err
		}
	}
	return Median(times), nil
}

// Apply runs the job on pictures in turn, into a black output, and returns the last result.
// All are planes without padding.
func (t *Trial) Apply(pictures ...[]byte) ([]byte, error) {
	from, result := t.in[0].Format, make([]byte, t.To.Bytes())
	err := t.stream.Copy(t.out[0], packed(t.To, result))
	for _, pixels := range pictures {
		err = errors.Join(err, t.stream.Copy(t.in[0], packed(from, pixels)), t.launch(0))
	}
	return result, errors.Join(err, t.stream.Copy(packed(t.To, result), t.out[0]), t.stream.Copy(t.in[0], packed(from, t.first)), t.wait())
}

// Close frees the buffers, unless they are another trial's.
func (t *Trial) Close() (err error) {
	if t.worker != nil {
		err = t.worker.Close()
	}
	if t.stream != nil && !t.borrowed {
		err = errors.Join(err, t.stream.Close())
	}
	if t.graph != 0 {
		err = errors.Join(err, t.graph.Close())
	}
	if !t.borrowed {
		for _, f := range slices.Concat(t.in, t.out) {
			err = errors.Join(err, f.Owner.Free())
		}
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
