package atomicfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	// patience bounds each wait for a pipe's reader, because a run that is told to stop
	// still finishes its files.
	patience = 5 * time.Second
	// pipeRetry is the pause between looks for a reader, whose arrival cannot be polled.
	pipeRetry = 5 * time.Millisecond
)

func writePipe(ctx context.Context, path string, limit time.Duration, write func(io.Writer) error) error {
	f, err := openPipe(ctx, path, limit)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = f.Close() })() // which wakes a write
	if err := fill(pipe{f, limit}, write); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func openPipe(ctx context.Context, path string, limit time.Duration) (*os.File, error) {
	for end := time.Now().Add(limit); ctx.Err() == nil; time.Sleep(pipeRetry) {
		f, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.ENXIO) {
			return f, err
		}
		if time.Now().After(end) {
			return nil, fmt.Errorf("it is a pipe that nothing has opened for %v; start its reader first", limit)
		}
	}
	return nil, ctx.Err()
}

// pipe fails a write once its reader has taken nothing for the limit.
type pipe struct {
	file  *os.File
	limit time.Duration
}

func (p pipe) Write(data []byte) (done int, err error) {
	for {
		if err := p.file.SetWriteDeadline(time.Now().Add(p.limit)); err != nil {
			return done, err
		}
		n, err := p.file.Write(data[done:])
		if done += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			return done, err
		}
		if n == 0 {
			return done, fmt.Errorf("it is a pipe whose reader has taken nothing for %v", p.limit)
		}
	}
}

func (p pipe) Close() error { return p.file.Close() }
