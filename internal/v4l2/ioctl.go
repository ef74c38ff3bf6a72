package v4l2

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The requests, flags and structs of linux/videodev2.h. None holds a pointer or a long,
// so they are the same on amd64 and arm64.
const (
	queryCapability = 0x80685600
	listFormats     = 0xc0405602
	listSizes       = 0xc02c564a
	listIntervals   = 0xc034564b

	canCapture       = 0x1
	canOutput        = 0x2
	canCapturePlanes = 0x1000
	canOutputPlanes  = 0x2000
	hasNodeAbilities = 0x80000000

	captureQueue       = 1
	capturePlanesQueue = 9

	discrete = 1 // the kind of an entry that is not a range
)

type capability struct {
	driver    [16]byte
	card      [32]byte
	_         [36]byte
	all, node uint32
	_         [3]uint32
}

type formatEntry struct {
	index, queue uint32
	_            [36]byte
	fourCC       [4]byte
	_            [4]uint32
}

type sizeEntry struct {
	index  uint32
	fourCC [4]byte
	kind   uint32
	values [6]uint32 // width and height, or least, most and step for each in turn
	_      [2]uint32
}

type intervalEntry struct {
	index         uint32
	fourCC        [4]byte
	width, height uint32
	kind          uint32
	seconds       [3][2]uint32 // one fraction, or least, most and step
	_             [2]uint32
}

// ioctl reports whether the driver answered. It refuses the index after a list's last.
func ioctl[T any](fd int, request uintptr, arg *T) bool {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(arg)))
		if errno != unix.EINTR {
			return errno == 0
		}
	}
}
