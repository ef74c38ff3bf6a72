// Package atomicfile writes files that readers see whole or not at all. It keeps no state,
// so any goroutine may call it.
package atomicfile

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/eglpipe/eglpipe/internal/disk"
)

// Write gives path the content that write produces, and makes its folders. If anything
// fails, an older file stays as it was. A pipe is written in place, and its reader is
// waited for until it has stalled for five seconds.
func Write(path string, write func(io.Writer) error) error {
	return WriteContext(context.Background(), path, write)
}

// WriteContext is Write, but also gives up on a pipe when ctx ends.
func WriteContext(ctx context.Context, path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return disk.CannotWrite(path, writePipe(ctx, path, patience, write))
	}
	return disk.CannotWrite(path, replace(path, write))
}

// Check says whether Write could succeed, and makes the folders.
func Check(path string) error {
	if isSpecial(path) {
		return nil
	}
	f, _, err := createBeside(path)
	if err == nil {
		err = errors.Join(f.Close(), os.Remove(f.Name()))
	}
	return disk.CannotWrite(path, err)
}

func replace(path string, write func(io.Writer) error) error {
	if isSpecial(path) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return fill(f, write)
	}
	f, target, err := createBeside(path)
	if err != nil {
		return err
	}
	if err = fill(f, write); err == nil {
		err = os.Rename(f.Name(), target)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error is the one that helps
	}
	return err
}

// isSpecial reports whether path is a device, a pipe or an open stream, which a rename
// would destroy.
func isSpecial(path string) bool {
	if path == "/dev/stdout" || path == "/dev/stderr" || filepath.Dir(path) == "/dev/fd" {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// createBeside makes a hidden file in the folder of the file that path names or links to.
func createBeside(path string) (f *os.File, target string, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		target = path // it does not exist yet
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return nil, "", err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return nil, "", syscall.EISDIR
	}
	// os.CreateTemp would hide the result from other users, whatever the umask.
	name := filepath.Join(filepath.Dir(target), "."+rand.Text()+".tmp")
	f, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return f, target, err
}

func fill(f io.WriteCloser, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(f, 64<<10)
	err := write(w)
	if err == nil {
		err = w.Flush()
	}
	return errors.Join(err, f.Close())
}
