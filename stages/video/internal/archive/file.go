package archive

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
)

// syncPause is the least time between two syncs of a file, which spares flash memory.
const syncPause = 200 * time.Millisecond

// file is a recording that is being written. It is locked until it is sealed.
type file struct {
	*container.Writer
	handle *os.File
	entry  *entry

	written        chan struct{}
	ended, settled chan struct{}
}

func newFile(handle *os.File, h container.Header, e *entry, makeRoom func(more int64)) *file {
	f := &file{handle: handle, entry: e, written: make(chan struct{}, 1), ended: make(chan struct{}), settled: make(chan struct{})}
	f.Writer = container.NewWriter(budgeted{handle, f, makeRoom}, h)
	return f
}

// budgeted makes room for every byte that a file grows by, the container's own too.
type budgeted struct {
	*os.File
	file     *file
	makeRoom func(more int64)
}

func (b budgeted) WriteAt(data []byte, offset int64) (int, error) {
	if more := offset + int64(len(data)) - b.file.Size(); more > 0 {
		b.makeRoom(more)
	}
	return b.File.WriteAt(data, offset)
}

func (f *file) write(packets []frame.Packet, next time.Duration) error {
	err := f.Write(packets, next)
	f.entry.size = f.Size()
	wake.Up(f.written)
	return explain(f.handle.Name(), err)
}

// close leaves what takes long to [file.settle].
func (f *file) close(lasts time.Duration) error {
	defer close(f.ended)
	err := f.End(lasts)
	f.entry.size = f.Size()
	return explain(f.handle.Name(), err)
}

// settle brings what is written to the disk, and at last seals the file.
func (f *file) settle(fail func(error)) {
	defer close(f.settled)
	if folder, err := os.Open(filepath.Dir(f.handle.Name())); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every file system can, and the file's own sync reports a bad disk
	}
	pause := time.NewTicker(syncPause)
	defer pause.Stop()
	for awaits(f.written, f.ended) {
		fail(explain(f.handle.Name(), f.handle.Sync()))
		awaits(pause.C, f.ended)
	}
	fail(explain(f.handle.Name(), errors.Join(f.Seal(), f.handle.Close())))
}

func awaits[T any](c <-chan T, ended <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-ended:
		return false
	}
}

// wait returns once a closed file is sealed, or at once for none.
func (f *file) wait() {
	if f != nil {
		<-f.settled
	}
}

var explain = disk.Advice{
	Full:     "free some room on the disk, or set max_disk to less than it holds",
	TooLarge: "set segment, so that no file grows this large",
}.CannotWrite
