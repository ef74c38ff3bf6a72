// Package disk has what every reader and writer of files needs: a file's lock, and errors in a user's
// words. It keeps no state, so any goroutine may call it.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Lock claims an open file until it is closed, and reports false if another writer has. A file
// system without locks refuses nobody.
func Lock(f *os.File) bool {
	return !errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// IsFull reports whether an error comes from a disk that has no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Cause drops the call and the path from an error, for a caller that names the file itself.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// CannotWrite gives an error the name under which the user knows the file. Nil stays nil.
func CannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, Cause(err))
}

// Advice says what a stage's user can do about a disk without room, and a file beyond the file system's limit.
type Advice struct{ Full, TooLarge string }

// CannotWrite adds the advice that fits to the error of the function [CannotWrite].
func (a Advice) CannotWrite(path string, err error) error {
	switch err = CannotWrite(path, err); {
	case IsFull(err):
		return fmt.Errorf("%w; %s", err, a.Full)
	case errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("%w; %s", err, a.TooLarge)
	}
	return err
}
