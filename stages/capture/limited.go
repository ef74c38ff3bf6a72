package capture

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// limited ends a source once so many frames have been read, whatever it dropped between.
type limited struct {
	pipeline.Reader
	limit int64
	read  atomic.Int64
	// dropped stops at the last frame, though the source runs on until it is closed.
	dropped atomic.Uint64
}

func (l *limited) Read(ctx context.Context) (*frame.Frame, error) {
	if l.read.Load() == l.limit {
		return nil, io.EOF
	}
	f, err := l.Reader.Read(ctx)
	if err == nil {
		l.read.Add(1)
		l.dropped.Store(l.Reader.Progress().DriverDropped)
	}
	return f, err
}

func (l *limited) Progress() pipeline.Progress {
	return pipeline.Progress{Done: float64(l.read.Load()) / float64(l.limit), DriverDropped: l.dropped.Load()}
}
