package output

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/disk"
)

const (
	pipeAtom = 4096                  // bytes that a pipe with room takes at once
	pipeLook = 20 * time.Millisecond // between looks at the contexts
	// pipePatience is how long a run that is stopping still waits for a reader that takes nothing.
	pipePatience = time.Second
)

// lineFile takes whole lines, and holds none back, so that a killed process loses none.
type lineFile struct {
	path    string
	file    *os.File // nil until a named pipe has a reader
	regular bool
	stale   bool // it holds an earlier run's lines, which go once there is a new one
}

func openLines(path string, keep bool) (_ *lineFile, err error) {
	l := &lineFile{path: path}
	if path == standardOutput || path == "/dev/stdout" {
		l.path, l.file = "standard output", os.Stdout
		return l, nil
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return l, nil
	}
	l.regular = err != nil || info.Mode().IsRegular()
	// An open stream belongs to whoever redirected it.
	l.stale = l.regular && !keep && path != "/dev/stderr" && filepath.Dir(path) != "/dev/fd"
	if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND|unix.O_NOCTTY, 0o666)
	}
	if err == nil && l.regular && keep {
		if err = l.endLastLine(); err != nil {
			_ = l.Close() // the first error is the one that helps
		}
	}
	return l, l.describe(err)
}

// endLastLine keeps a line that a power cut has torn from spoiling the next.
func (l *lineFile) endLastLine() error {
	size, err := l.file.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return err
	}
	var last [1]byte
	if _, err = l.file.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		_, err = l.file.WriteString("\n")
	}
	return err
}

func (l *lineFile) write(ctx, stopping context.Context, line []byte) error {
	if !l.regular {
		return l.describe(l.stream(ctx, stopping, line))
	}
	if l.stale {
		if err := l.file.Truncate(0); err != nil {
			return l.describe(err)
		}
		l.stale = false
	}
	n, err := l.file.Write(line)
	if err != nil && n > 0 { // a full disk has taken a part
		if size, failed := l.file.Seek(0, io.SeekEnd); failed == nil {
			_ = l.file.Truncate(size - int64(n)) // or else endLastLine follows
		}
	}
	return l.describe(err)
}

// stream writes only what there is room for. Standard output is shared with other processes,
// so it cannot be made non-blocking.
func (l *lineFile) stream(ctx, stopping context.Context, line []byte) error {
	for since := time.Now(); len(line) > 0; {
		ready, err := l.awaitRoom()
		switch {
		case err != nil:
			return err
		case ready:
			n, err := l.file.Write(line[:min(len(line), pipeAtom)])
			if err != nil {
				return err
			}
			line, since = line[n:], time.Now()
		case ctx.Err() != nil:
			return ctx.Err()
		case stopping.Err() != nil && time.Since(since) > pipePatience:
			return errors.New("nothing reads it")
		}
	}
	return nil
}

func (l *lineFile) awaitRoom() (ready bool, err error) {
	if l.file == nil {
		if l.file, err = os.OpenFile(l.path, os.O_WRONLY|unix.O_NONBLOCK, 0); errors.Is(err, unix.ENXIO) {
			time.Sleep(pipeLook) // a reader's arrival cannot be polled
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(l.file.Fd()), Events: unix.POLLOUT}}, int(pipeLook.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return n > 0, err
}

func (l *lineFile) describe(err error) error { return disk.CannotWrite(l.path, err) }

func (l *lineFile) Close() error {
	if l.file == nil || l.file == os.Stdout {
		return nil
	}
	return l.describe(l.file.Close())
}
