package archive

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
)

// entry is one of the owner's files.
type entry struct {
	name string
	// serial orders the files, as their times cannot on a board whose clock starts anew at each boot.
	serial uint64
	size   int64
}

// mark holds the file's name, so that a copy or a renamed file is the user's.
func (f *folder) mark(e *entry) string { return fmt.Sprintf("%d %s %s", e.serial, f.Owner, e.name) }

// open returns a file if it is the owner's.
func (f *folder) open(name string) (*os.File, *entry) {
	info, err := os.Lstat(f.path(name))
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	handle, err := os.Open(f.path(name))
	if err != nil {
		return nil, nil
	}
	mark, _ := container.ReadMark(handle)
	serial, _, _ := strings.Cut(mark, " ")
	e := &entry{name: name, size: info.Size()}
	if e.serial, err = strconv.ParseUint(serial, 10, 63); err != nil || mark != f.mark(e) {
		_ = handle.Close() // it was only read
		return nil, nil
	}
	return handle, e
}

// adopt counts a file from an earlier run, if it is the owner's.
func (f *folder) adopt(name string) {
	if handle, e := f.open(name); e != nil {
		_ = handle.Close() // it was only read
		f.own = append(f.own, e)
	}
}

func (f *folder) sort() {
	slices.SortStableFunc(f.own, func(a, b *entry) int { return cmp.Compare(a.serial, b.serial) })
}

func (f *folder) newEntry(name string) *entry {
	if len(f.own) == 0 {
		return &entry{name: name}
	}
	return &entry{name: name, serial: f.own[len(f.own)-1].serial + 1}
}

func (f *folder) enter(e *entry) {
	f.own = append(slices.DeleteFunc(f.own, func(old *entry) bool { return f.Budget == 0 || old.name == e.name }), e)
}

// isLarge reports whether a file should end, so that the budget can be kept by removing others.
func (f *folder) isLarge(size int64) bool { return f.Budget > 0 && size >= f.Budget/2 }

func (f *folder) used() (total int64) {
	for _, e := range f.own {
		total += e.size
	}
	return total
}

// makeRoom removes the oldest files until so many more bytes fit. The newest always stays: it is
// being written, or the next number follows from it.
func (f *folder) makeRoom(more int64) {
	if f.Budget == 0 || f.used()+more <= f.Budget {
		return
	}
	// Somebody may have taken files away, which is as good.
	newest := len(f.own) - 1
	for _, e := range f.own[:max(newest, 0)] {
		if _, err := os.Lstat(f.path(e.name)); err != nil {
			e.size = 0
		}
	}
	for i, excess := 0, f.used()+more-f.Budget; excess > 0 && i < len(f.own)-1; {
		if e := f.own[i]; f.remove(e) {
			f.own, excess = slices.Delete(f.own, i, i+1), excess-e.size
		} else {
			i++
		}
	}
}

// remove reports whether a file no longer counts. One that is still being written does.
func (f *folder) remove(e *entry) bool {
	handle, _ := f.open(e.name)
	if handle == nil {
		return true
	}
	defer handle.Close() //nolint:errcheck // it was only read
	if !disk.Lock(handle) {
		return false
	}
	if err := os.Remove(handle.Name()); err != nil {
		f.Log.Warn("an old recording cannot be removed, and no longer counts towards max_disk", "error", err)
	} else {
		f.Log.Info("removed to keep within max_disk", "file", handle.Name())
	}
	return true
}
