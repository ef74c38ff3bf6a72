// Package archive stores a stream of packets as a series of files that survive a crash. One
// goroutine calls an [Archive]; a second writes, and each open file has one that waits for the disk.
package archive

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
)

// backlog is how many pictures may wait for a slow disk before [Archive.Write] does.
const backlog = 256

// Config says where and how an archive stores its files.
type Config struct {
	Series numbered.Series
	Kind   container.Kind
	Owner  string // the stage's name, with which the files are marked
	Budget int64  // the most bytes that the owner's files may take; 0 is no limit
	// Overwrite lets the first file replace one that has the series' plain name. Resume says that
	// such a file is an earlier part of this recording, and stays in any case.
	Overwrite, Resume bool
	Log               *slog.Logger
}

// Picture is a packet with what a file needs to know about it.
type Picture struct {
	frame.Packet
	Codec  frame.Codec
	Color  frame.Color   // unless the packet says otherwise
	Period time.Duration // of the nominal frame rate; 0 if there is none
	Taken  time.Time
	Cut    bool // this keyframe starts a new file
}

// Archive is a recording in progress.
type Archive struct {
	queue chan Picture // one without data ends the file
	done  chan struct{}

	once     sync.Once
	failed   chan struct{}
	err      error
	reported bool
}

// Open makes the folder and checks that a file could be written. None is until a keyframe comes.
func Open(c Config) (*Archive, error) {
	folder, err := openFolder(c)
	if err != nil {
		return nil, err
	}
	a := &Archive{queue: make(chan Picture, backlog), done: make(chan struct{}), failed: make(chan struct{})}
	go func() {
		defer close(a.done)
		(&writer{folder: folder, fail: a.fail}).run(a.queue, a.failed)
	}()
	return a, nil
}

// fail keeps the first error. Any goroutine may call it.
func (a *Archive) fail(err error) {
	if err != nil {
		a.once.Do(func() {
			a.err = err
			close(a.failed)
		})
	}
}

// Failed reports whether an error has ended the recording.
func (a *Archive) Failed() bool {
	select {
	case <-a.failed:
		return true
	default:
		return false
	}
}

// Err returns that error, if there is one.
func (a *Archive) Err() error {
	if a.reported = a.Failed(); a.reported {
		return a.err
	}
	return nil
}

// Write queues a picture. Its error may be that of an earlier one. The context ends only a wait.
func (a *Archive) Write(ctx context.Context, p Picture) error {
	if len(p.Data) == 0 {
		return nil
	}
	return a.send(ctx, p)
}

// End finishes the file. The next keyframe starts another.
func (a *Archive) End(ctx context.Context) error { return a.send(ctx, Picture{}) }

func (a *Archive) send(ctx context.Context, p Picture) error {
	select {
	case a.queue <- p:
		return a.Err()
	default:
	}
	select {
	case a.queue <- p:
	case <-a.failed:
	case <-ctx.Done():
		return ctx.Err()
	}
	return a.Err()
}

// Close writes what is queued and waits until it is on the disk. It returns an error that no
// other call has.
func (a *Archive) Close() error {
	close(a.queue)
	<-a.done
	if a.reported {
		return nil
	}
	return a.Err()
}
