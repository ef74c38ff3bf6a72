package capture

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// paced makes a source live. Its goroutine offers each frame when its time has come, and
// replaces one that was not taken. Time starts when a second frame is asked for, because a
// plan takes one and closes.
type paced struct {
	source  pipeline.Reader
	newest  chan offer // closed after err is set
	err     error
	wanted  chan struct{} // closed when a second frame is asked for
	taken   int           // 1 after the first frame, and 2 once wanted is closed
	info    pipeline.SourceInfo
	dropped atomic.Uint64
	stop    context.CancelFunc
}

// offer carries the info along, because the source has moved on when a frame is taken.
type offer struct {
	frame *frame.Frame
	info  pipeline.SourceInfo
}

func pace(source pipeline.Reader, offset time.Duration) *paced {
	ctx, stop := context.WithCancel(context.Background())
	p := &paced{source: source, newest: make(chan offer, 1), wanted: make(chan struct{}), stop: stop}
	go func() {
		p.err = p.run(ctx, offset)
		close(p.newest)
	}()
	return p
}

func (p *paced) run(ctx context.Context, offset time.Duration) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var zero time.Time // when the source's time was 0
	for first := true; ; first = false {
		f, err := p.source.Read(ctx)
		if err != nil {
			return err
		}
		at := f.Time
		if first {
			zero = time.Now().Add(-at)
		}
		timer.Reset(time.Until(zero.Add(at)))
		select {
		case <-timer.C:
		case <-ctx.Done():
			f.Release()
			return ctx.Err()
		}
		select {
		case stale := <-p.newest:
			stale.frame.Release()
			p.dropped.Add(1)
		default:
		}
		f.Captured = time.Now().Add(offset)
		p.newest <- offer{f, p.source.Info()}
		if first {
			select {
			case <-p.wanted:
				zero = time.Now().Add(-at)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (p *paced) Read(ctx context.Context) (*frame.Frame, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.taken == 1 {
		close(p.wanted)
		p.taken++
	}
	select {
	case o, ok := <-p.newest:
		if !ok {
			return nil, p.err
		}
		p.info, p.taken = o.info, max(p.taken, 1)
		return o.frame, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

const pacedClock = "when each frame falls due"

func (p *paced) Info() pipeline.SourceInfo {
	info := p.info
	info.Live, info.NoReopen, info.Clock = true, true, pacedClock
	return info
}

func (p *paced) Progress() pipeline.Progress {
	progress := p.source.Progress()
	progress.DriverDropped += p.dropped.Load()
	return progress
}

func (p *paced) Close() error {
	p.stop()
	for o := range p.newest {
		o.frame.Release()
	}
	return p.source.Close()
}
