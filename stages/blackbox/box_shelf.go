package blackbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/pipeline"
)

// shelf gives a box's files their names.
type shelf struct {
	numbered.Series
	next uint64 // for {n}
}

// openShelf makes the folder and checks that a file could be written. Again says that a file of the
// path's own name is an earlier part of this recording.
func openShelf(series numbered.Series, again bool) (*shelf, error) {
	s := &shelf{Series: series}
	entries, _ := os.ReadDir(s.folder()) // the check below says what is wrong with it
	for _, e := range entries {
		if n, ok := s.Number(e.Name()); ok && s.Counted() {
			s.next = max(s.next, n+1)
		}
	}
	path := s.Folder + s.Name(s.next)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		err = atomicfile.Check(path)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not an ordinary file; choose another path", path)
	case info.Size() > 0 && !again && !s.Timed():
		err = fmt.Errorf("%s exists, and a black box replaces nothing; put {n} or {time} in the path, or move that file", path)
	default:
		err = atomicfile.Check(path)
	}
	if err != nil && !disk.IsFull(err) { // that may pass
		err = &pipeline.KeyError{Key: "path", Err: err}
	}
	return s, err
}

func (s *shelf) folder() string { return cmp.Or(s.Folder, ".") }

// create opens an empty file under the next name that is free, and a nameless one beside it for its index.
func (s *shelf) create(start time.Time) (handle, spill *os.File, err error) {
	if err = os.MkdirAll(s.folder(), 0o777); err == nil {
		spill, err = os.CreateTemp(s.folder(), ".index-*")
	}
	if err != nil {
		return nil, nil, cannotWrite(s.Folder+s.NameAt(s.next, start), err)
	}
	_ = os.Remove(spill.Name()) // if it stays, it costs only a little room
	for n := s.next; ; n++ {
		path := s.Folder + s.NameAt(n, start)
		switch handle, err = claimFile(path); {
		case err != nil:
			_ = spill.Close() // nothing is in it
			return nil, nil, cannotWrite(path, err)
		case handle == nil:
		case s.Counted():
			s.next = n + 1
			fallthrough
		default:
			return handle, spill, nil
		}
	}
}

// claimFile returns nil if the name is taken. An empty file that no other recorder has locked is free.
func claimFile(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		return nil, nil
	}
	handle, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	free := disk.Lock(handle)
	info, err := handle.Stat()
	if err != nil || !free || info.Size() > 0 {
		return nil, errors.Join(err, handle.Close())
	}
	return handle, nil
}

var cannotWrite = disk.Advice{
	Full:     "free some room on the disk, or write less with before or codec: jpeg",
	TooLarge: "use a file system that takes larger files, or write less with before or codec: jpeg",
}.CannotWrite
