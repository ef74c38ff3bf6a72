package v4l2

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The requests, flags and structs of linux/videodev2.h. They are the same on amd64 and arm64.
const (
	queryCapability = 0x80685600
	listFormats     = 0xc0405602
	listSizes       = 0xc02c564a
	listIntervals   = 0xc034564b
	queryControl    = 0xc0e85667
	queryMenu       = 0xc02c5625
	setControls     = 0xc0205648
	requestBuffers  = 0xc0145608

	nextControl = 0x80000000
	disabled    = 0x1
	readOnly    = 0x4
	hasPayload  = 0x100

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

type controlEntry struct {
	id, kind    uint32
	name        [32]byte
	least, most int64
	step        uint64
	usual       int64
	flags       uint32
	_           [39]uint32
}

type menuEntry struct {
	id, index uint32
	name      [32]byte // or a number
	_         uint32
}

type controlValue struct {
	id    uint32
	_     [2]uint32
	value [8]byte
}

type controlList struct {
	_, count uint32
	_        [4]uint32
	values   unsafe.Pointer
}

type bufferRequest struct {
	_, queue, memory uint32
	_                [2]uint32
}

var order = binary.LittleEndian

// ioctl reports whether the driver answered. It refuses the index after a list's last.
func ioctl[T any](fd int, code uintptr, arg *T) bool { return call(fd, code, arg) == nil }

func call[T any](fd int, code uintptr, arg *T) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), code, uintptr(unsafe.Pointer(arg))); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
