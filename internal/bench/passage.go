package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	warmFrames = 20
	// feedFrames is more than a graph borrows from a source with the default queues.
	feedFrames = 6
)

// Passage is a job's way through the whole runtime, from a source with random frames.
type Passage struct {
	Job    Job
	Memory frame.Memory // where the source's frames lie
	Frames int          // to time, after a warm-up
	// OneAtATime times each frame from its capture to its result, with no other on its way.
	// Otherwise the queue is kept full, and a frame's time is from the result before it to its
	// own: taking it, its work, and giving the last one back.
	OneAtATime bool

	Sources int // each with its own copy of the job; 0 is one
	Edge    pipeline.Edge
	NoFuse  bool
	Tuning  *pipeline.Tuning
}

// Run returns the time of each frame of the first source.
func (p Passage) Run(ctx context.Context, d frame.Device) (times []time.Duration, err error) {
	err = p.With(d, func(g *pipeline.Graph) error { return g.Run(ctx) }, &times)
	if err != nil {
		return nil, err
	}
	return times[warmFrames:], nil
}

// With calls use with the passage's graph, which can be run once.
func (p Passage) With(d frame.Device, use func(*pipeline.Graph) error, times *[]time.Duration) (err error) {
	g := &pipeline.Graph{Backend: pipeline.CPU, NoFuse: p.NoFuse, Tuning: p.Tuning}
	if d.Abilities().CUDA {
		g.Backend = pipeline.CUDA
	}
	for i := range max(p.Sources, 1) {
		pool, poolErr := randomPool(d, p.Job.From, p.Memory)
		if poolErr != nil {
			return poolErr
		}
		defer func() { err = errors.Join(err, pool.Close()) }()
		lane := &lane{pool: pool, left: warmFrames + p.Frames, times: make([]time.Duration, 0, warmFrames+p.Frames)}
		if p.OneAtATime {
			lane.turn = make(chan struct{}, 1)
			lane.turn <- struct{}{}
		}
		if i == 0 && times != nil {
			defer func() { *times = lane.times }()
		}
		p.Edge.Stage = fmt.Sprint("feed", i)
		g.Add(p.Edge.Stage, feed{lane})
		var last pipeline.Input = p.Edge
		for j, stage := range p.Job.Stages {
			last = g.Add(fmt.Sprint("stage", i, "-", j), stage, last)
		}
		g.Add(fmt.Sprint("finish", i), finish{lane}, last)
	}
	return use(g)
}

func randomPool(d frame.Device, f frame.Format, m frame.Memory) (_ *frame.Pool, err error) {
	s, err := d.NewStream()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	random := packed(f, Random(f, 1))
	count := feedFrames
	if m != frame.ZeroCopy { // which reaches the GPU by a copy that no cache spares
		count = max(count, rotation(d, f.Bytes()))
	}
	return frame.NewPool(f, count, func(f frame.Format) (frame.Buffer, error) {
		b, err := frame.NewBuffer(f, m, rowAlign, d.Alloc)
		if err != nil {
			return b, err
		}
		return b, s.Copy(&frame.Frame{Format: f, Buffer: b}, random)
	})
}

// lane is the two ends of one source's way.
type lane struct {
	pool *frame.Pool
	left int
	turn chan struct{} // nil unless frames go one at a time

	times []time.Duration
	last  time.Time
}

type feed struct{ lane *lane }

func (feed) Spec() pipeline.Spec { return pipeline.Spec{Type: "feed"} }

func (f feed) Open(context.Context, *pipeline.SourceEnv) (pipeline.Reader, error) { return f.lane, nil }

func (l *lane) Read(ctx context.Context) (*frame.Frame, error) {
	if l.left == 0 {
		return nil, io.EOF
	}
	if l.turn != nil {
		select {
		case <-l.turn:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	f, err := l.pool.Get(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.BeginWrite(ctx, nil); err != nil { // as a camera must, before it fills the buffer again
		f.Release()
		return nil, err
	}
	f.EndWrite(frame.Fence{})
	l.left, f.Captured = l.left-1, time.Now()
	return f, nil
}

func (*lane) Info() pipeline.SourceInfo   { return pipeline.SourceInfo{} }
func (*lane) Progress() pipeline.Progress { return pipeline.Progress{} }
func (*lane) Close() error                { return nil }

// finish is a sink that is called once the GPU has finished the frame.
type finish struct{ lane *lane }

func (finish) Spec() pipeline.Spec { return pipeline.Spec{Type: "finish", Sink: true} }

func (f finish) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	start := func(*pipeline.Env) (pipeline.Worker, error) { return f.lane, nil }
	return pipeline.Contract{Access: pipeline.Untouched, Work: pipeline.WorkFunc(start)}, nil
}

func (l *lane) Process(_ context.Context, in []*frame.Frame, _ *frame.Frame) error {
	now := time.Now()
	if l.turn != nil {
		l.last = in[0].Captured
		l.turn <- struct{}{}
	}
	l.times, l.last = append(l.times, now.Sub(l.last)), now
	return nil
}

// PinnedCopy times copies of a frame from pinned to device memory, from the call to their end.
func PinnedCopy(ctx context.Context, d frame.Device, f frame.Format, count int) (times []time.Duration, err error) {
	var frames [2]*frame.Frame
	for i, m := range []frame.Memory{frame.DeviceMemory, frame.ZeroCopy} {
		b, allocErr := frame.NewBuffer(f, m, rowAlign, d.Alloc)
		if allocErr != nil {
			return nil, allocErr
		}
		defer func() { err = errors.Join(err, b.Owner.Free()) }()
		frames[i] = &frame.Frame{Format: f, Buffer: b}
	}
	frame.CopyPixels(frames[1], packed(f, Random(f, 1)))
	s, err := d.NewStream()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for range warmFrames + count {
		start := time.Now()
		if err := errors.Join(s.Copy(frames[0], frames[1]), cuda.Stream(s.Handle()).Sync(), ctx.Err()); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start))
	}
	return times[warmFrames:], nil
}
