// Package shm makes memory that other processes can map and read, and nothing more. Any
// goroutine may call it.
package shm

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
)

// Region is a sealed memory file that this process has mapped for writing.
type Region struct {
	FD   int // gives no right to write
	data []byte
}

// regions lets a frame be traced to its file, whichever library has filled it.
var regions struct {
	sync.RWMutex
	all []*Region
}

// Alloc returns host memory whose Owner is a [*Region].
func Alloc(size int) (_ frame.Block, err error) {
	r := &Region{}
	if r.FD, err = unix.MemfdCreate("eglpipe", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING); err != nil {
		return frame.Block{}, fmt.Errorf("making shared memory: %w", err)
	}
	if err = unix.Ftruncate(r.FD, int64(size)); err == nil {
		r.data, err = unix.Mmap(r.FD, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err == nil {
		err = r.seal()
	}
	if err != nil {
		return frame.Block{}, errors.Join(fmt.Errorf("making shared memory: %w", err), r.Free())
	}
	regions.Lock()
	defer regions.Unlock()
	regions.all = append(regions.all, r)
	return frame.Block{Data: r.data, Owner: r}, nil
}

// seal fixes the size, and keeps writing to the mapping that exists.
func (r *Region) seal() error {
	const fixed = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL
	_, err := unix.FcntlInt(uintptr(r.FD), unix.F_ADD_SEALS, fixed|unix.F_SEAL_FUTURE_WRITE)
	if !errors.Is(err, unix.EINVAL) {
		return err
	}
	// That seal needs Linux 5.1, and JetPack 4 has 4.9. There, the descriptor is read-only.
	if _, err := unix.FcntlInt(uintptr(r.FD), unix.F_ADD_SEALS, fixed); err != nil {
		return err
	}
	readOnly, err := unix.Open(fmt.Sprintf("/proc/self/fd/%d", r.FD), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	writable := r.FD
	r.FD = readOnly
	return errors.Join(unix.Fchmod(writable, 0o400), unix.Close(writable))
}

// Free implements [frame.Owner]. Other processes keep their mappings.
func (r *Region) Free() (err error) {
	regions.Lock()
	regions.all = slices.DeleteFunc(regions.all, func(other *Region) bool { return other == r })
	regions.Unlock()
	if r.data != nil {
		err = unix.Munmap(r.data)
	}
	return errors.Join(err, unix.Close(r.FD))
}

// Locate returns the region that holds all of a frame, and where each plane starts in it.
// Without one it returns nil.
func Locate(f *frame.Frame) (_ *Region, offsets [frame.MaxPlanes]int) {
	regions.RLock()
	defer regions.RUnlock()
search:
	for _, r := range regions.all {
		for i := range f.Format.Pixel.Planes() {
			offset := address(f.Planes[i].Data) - address(r.data) // wraps round if it lies before
			if offset >= uintptr(len(r.data)) {
				continue search
			}
			offsets[i] = int(offset)
		}
		return r, offsets
	}
	return nil, offsets
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Map maps another process's region for reading. It refuses a file that could shrink, since
// reading beyond its new end would kill this process.
func Map(fd int, most int64) (frame.Block, error) {
	if seals, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0); err != nil || seals&unix.F_SEAL_SHRINK == 0 {
		return frame.Block{}, errors.New("the shared memory is not sealed")
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return frame.Block{}, err
	}
	if stat.Size < 1 || stat.Size > most {
		return frame.Block{}, fmt.Errorf("the shared memory has %d bytes, not 1 to %d", stat.Size, most)
	}
	data, err := unix.Mmap(fd, 0, int(stat.Size), unix.PROT_READ, unix.MAP_SHARED)
	return frame.Block{Data: data, Owner: mapping(data)}, err
}

type mapping []byte

func (m mapping) Free() error { return unix.Munmap(m) }
