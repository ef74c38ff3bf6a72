// Package unixsock has the Unix sockets over which descriptors of frames and streams pass
// between processes. One goroutine at a time may receive; any may send or close.
package unixsock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/enum"
)

// maxPath is what sockaddr_un holds.
const maxPath = 107

// Access says who may connect to a socket.
type Access uint8

// The kinds of access.
const (
	Owner Access = iota
	Group
	Everyone
)

// Choices lists the names that a file may use, indexed by value.
func (Access) Choices() []string { return []string{"owner", "group", "everyone"} }

func (a Access) String() string { return enum.Name(a) }

// CheckPath says why a path cannot be a socket's.
func CheckPath(path string) error {
	if n := len(literal(path)); n > maxPath {
		return fmt.Errorf("the socket's path has %d bytes, and the system takes %d; use a shorter one, such as /tmp/camera.sock", n, maxPath)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%q is there already and is no socket; name another path", path)
	}
	return nil
}

// literal keeps a leading @ from naming an abstract socket, which has no permissions.
func literal(path string) string {
	if strings.HasPrefix(path, "@") {
		return "./" + path
	}
	return path
}

// Listener is a socket that is removed when it closes.
type Listener struct {
	raw  *net.UnixListener
	path string
	file fs.FileInfo
}

// Listen makes a socket of a kind such as unix.SOCK_STREAM, and its folders. It replaces a
// socket that a dead process has left.
func Listen(path string, kind int, access Access) (_ *Listener, err error) {
	if err := errors.Join(CheckPath(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return nil, err
	}
	// A socket of the wrong kind learns whether the path is held, and disturbs nobody.
	switch c, err := Dial(path, unix.SOCK_DGRAM); {
	case errors.Is(err, unix.ECONNREFUSED):
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	case err == nil || errors.Is(err, unix.EPROTOTYPE):
		if c != nil {
			c.Close()
		}
		return nil, fmt.Errorf("the socket %q is in use; stop the program that has it, or name another path", path)
	}
	fd, err := unix.Socket(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer func() { _ = file.Close() }() // the listener has its own descriptor
	if err := unix.Bind(fd, &unix.SockaddrUnix{Name: literal(path)}); err != nil {
		return nil, &fs.PathError{Op: "making the socket", Path: path, Err: err}
	}
	l := &Listener{path: path}
	if err := l.start(file, access); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return l, nil
}

// start sets the permissions before it listens, so that nobody gets in ahead of them.
func (l *Listener) start(bound *os.File, access Access) (err error) {
	if err := os.Chmod(l.path, [...]fs.FileMode{Owner: 0o600, Group: 0o660, Everyone: 0o666}[access]); err != nil {
		return err
	}
	if l.file, err = os.Stat(l.path); err != nil {
		return err
	}
	if err := unix.Listen(int(bound.Fd()), 64); err != nil {
		return err
	}
	raw, err := net.FileListener(bound)
	l.raw, _ = raw.(*net.UnixListener)
	return err
}

// Accept waits for a connection. After Close it returns net.ErrClosed.
func (l *Listener) Accept(ctx context.Context) (*Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = l.raw.SetDeadline(time.Now()) })()
	for ctx.Err() == nil {
		switch raw, err := l.raw.AcceptUnix(); {
		case err == nil:
			return newConn(raw), nil
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return nil, err
		}
		_ = l.raw.SetDeadline(time.Time{}) // set by this context, or an earlier one
	}
	return nil, ctx.Err()
}

// Close leaves the path alone if another socket has taken it.
func (l *Listener) Close() (err error) {
	if now, missing := os.Stat(l.path); missing == nil && os.SameFile(now, l.file) {
		err = os.Remove(l.path)
	}
	return errors.Join(err, l.raw.Close())
}
