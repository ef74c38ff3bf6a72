package v4l2

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/control"
)

// The values of v4l2_ctrl_type that hold one number.
const numberMenuType = 9

var kinds = map[uint32]control.Kind{
	1: control.Integer, 2: control.Switch, 3: control.Menu, 5: control.Integer, 8: control.Integer, numberMenuType: control.Menu,
}

// controls lists those that can be set to one number.
func controls(fd int) (all []control.Control) {
	var last uint32
	for range 4 * maxEntries {
		q := controlEntry{id: last | nextControl}
		if !ioctl(fd, queryControl, &q) || q.id <= last {
			break
		}
		last = q.id
		kind, known := kinds[q.kind]
		if !known || q.flags&(disabled|readOnly|hasPayload) != 0 {
			continue
		}
		c := control.Control{
			Name: control.Slug(unix.ByteSliceToString(q.name[:])), Kind: kind, ID: q.id,
			Min: float64(q.least), Max: float64(q.most), Step: float64(q.step), Default: float64(q.usual),
		}
		if kind == control.Menu {
			c.Entries = menu(fd, &q)
		}
		all = append(all, c)
	}
	return all
}

func menu(fd int, q *controlEntry) (entries []control.Entry) {
	for i := q.least; i <= min(q.most, q.least+maxEntries); i++ {
		e := menuEntry{id: q.id, index: uint32(i)}
		if !ioctl(fd, queryMenu, &e) { // a menu may have gaps
			continue
		}
		name := strings.ToValidUTF8(unix.ByteSliceToString(e.name[:]), "?")
		if q.kind == numberMenuType {
			name = strconv.FormatInt(int64(order.Uint64(e.name[:])), 10)
		}
		entries = append(entries, control.Entry{Name: name, Value: int(i)})
	}
	return entries
}

// Set changes a control, also while this program or another streams from the device.
func Set(path string, c control.Control, value float64) error {
	v := &controlValue{id: c.ID}
	order.PutUint64(v.value[:], uint64(int64(min(value, 0x1p63-1024)))) // a narrow one takes the low half
	var pin runtime.Pinner
	pin.Pin(v)
	defer pin.Unpin()
	err := request(path, setControls, &controlList{count: 1, values: unsafe.Pointer(v)})
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("%w; an automatic mode may hold it, so turn that off", err)
	}
	return err
}

// Busy reports whether a program streams from the device.
func (d Device) Busy(path string) bool {
	const mapped = 1 // v4l2_memory
	return errors.Is(request(path, requestBuffers, &bufferRequest{queue: d.queue, memory: mapped}), unix.EBUSY)
}

func request[T any](path string, code uintptr, arg *T) error {
	fd, err := open(path)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }() // nothing is buffered
	return call(fd, code, arg)
}
