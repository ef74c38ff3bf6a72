package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
)

// folder gives a series' files their names.
type folder struct {
	Config
	plain  bool      // the next file is to have the series' plain name
	number uint64    // the next one to try otherwise
	second time.Time // in which the last file began

	own []*entry // oldest first; only the newest without a budget
}

func openFolder(c Config) (*folder, error) {
	f := &folder{Config: c}
	entries, _ := os.ReadDir(cmp.Or(c.Series.Folder, ".")) // the check below says what is wrong with it
	for _, e := range entries {
		if n, ok := c.Series.Number(e.Name()); ok {
			f.number = max(f.number, n+1)
			f.adopt(e.Name())
		}
	}
	f.sort()
	f.plain = !c.Series.Counted() && !c.Series.Timed() && (!c.Resume || f.number == 0)
	path := f.path(c.Series.Name(f.number))
	if f.plain {
		path = f.path(c.Series.Name(0))
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, explain(path, err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not an ordinary file; choose another path", path)
	case info.Size() > 0 && !c.Overwrite:
		return nil, fmt.Errorf("%s exists; put {n} or {time} in the path, or set overwrite: true", path)
	}
	f.makeRoom(0)
	return f, atomicfile.Check(path)
}

func (f *folder) path(name string) string { return f.Series.Folder + name }

// create starts a file with its first fragment. If that fails, it leaves none.
func (f *folder) create(h container.Header, packets []frame.Packet, next time.Duration, fail func(error)) (*file, error) {
	if err := os.MkdirAll(cmp.Or(f.Series.Folder, "."), 0o777); err != nil {
		return nil, explain(f.Series.Folder, err)
	}
	handle, name, err := f.claim(h.Start)
	if err != nil {
		return nil, explain(f.path(name), err)
	}
	e := f.newEntry(name)
	h.Mark = f.mark(e)
	file := newFile(handle, h, e, f.makeRoom)
	if err := file.write(packets, next); err != nil {
		_, _ = os.Remove(handle.Name()), handle.Close() // the first error is the one that helps
		return nil, err
	}
	f.enter(e)
	go file.settle(fail)
	f.Log.Info("recording", "file", handle.Name())
	return file, nil
}

// claim opens and locks an empty file under the next name that is free.
func (f *folder) claim(start time.Time) (_ *os.File, name string, _ error) {
	if f.plain {
		f.plain, f.number, name = false, max(f.number, 1), f.Series.Name(0)
		if handle, err := f.claimPlain(f.path(name)); handle != nil || err != nil {
			return handle, name, err
		}
	}
	if second := start.Truncate(time.Second); f.Series.Timed() && !f.Series.Counted() && !second.Equal(f.second) {
		f.second, f.number = second, 0
	}
	for {
		name = f.Series.NameAt(f.number, start)
		f.number++
		handle, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			disk.Lock(handle)
		}
		if !errors.Is(err, fs.ErrExist) {
			return handle, name, err
		}
	}
}

// claimPlain returns nil if somebody has taken the name since the start.
func (f *folder) claimPlain(path string) (*os.File, error) {
	handle, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	free := disk.Lock(handle)
	info, err := handle.Stat()
	if err == nil && free && (info.Size() == 0 || f.Overwrite) {
		if err = handle.Truncate(0); err == nil {
			return handle, nil
		}
	}
	return nil, errors.Join(err, handle.Close())
}
