package pipeline

import (
	"cmp"
	"errors"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/shm"
)

// exports reports whether a link's reader hands its buffers to other processes.
func (k *link) exports() bool { return !k.to.inserted && k.to.node.stage.Spec().Exports }

// settleExport turns what an exporting link asks for into memory that can leave the process.
// The hand-over follows from that.
func (l *layout) settleExport(k *link) {
	k.via = frame.Direct
	asked, noStream := k.ask.Memory, l.lackOfStream(k)
	if l.machine.GPU == nil {
		noStream = l.machine.briefNoGPU()
	}
	switch {
	case k.ask.Via == frame.EGLImage:
		l.fallBack(k, "via", "another hand-over in place of eglimage: an EGLImage cannot leave its process")
	case k.ask.Via == frame.EGLStream && noStream != "":
		l.fallBack(k, "via", "shm in place of eglstream: %s", noStream)
	case k.ask.Via == frame.EGLStream:
		if k.ask.Memory = DeviceMemory; asked != frame.AutoMemory && asked != DeviceMemory {
			l.fallBack(k, "memory", "device memory in place of %s: only that goes to other processes by EGLStream", asked)
		}
		return
	}
	switch {
	case asked == Managed:
		k.ask.Memory = Host
		l.fallBack(k, "memory", "host memory in place of managed: that cannot leave its process")
	case asked == ZeroCopy && !l.machine.GPU.CachesZeroCopy():
		k.ask.Memory = Host
		l.fallBack(k, "memory", "host memory in place of zero-copy: this GPU cannot map shared memory")
	case asked == DeviceMemory && noStream != "":
		k.ask.Memory = Host
		l.fallBack(k, "memory", "host memory in place of device: %s", noStream)
	}
}

// exportRefusal says why other processes cannot reach a place.
func (l *layout) exportRefusal(p *place, k *link) string {
	switch {
	case p.memory == DeviceMemory && l.lackOfStream(k) != "":
		return l.lackOfStream(k)
	case p.memory == DeviceMemory && p.foreign:
		return mayFree
	case p.borrowed && !p.shared && (p.memory != DeviceMemory || p.arrays):
		return k.writer() + "'s own buffers cannot leave its process"
	case p.memory == Managed || p.memory == ZeroCopy && !l.machine.GPU.CachesZeroCopy():
		return "its " + p.String() + " cannot leave the process"
	}
	return ""
}

// exportedIn is the memory of a copy for other processes: on the GPU if the frame is.
func (l *layout) exportedIn(k *link) frame.Memory {
	if k.from.places[0].onGPU() && l.lackOfStream(k) == "" {
		return DeviceMemory
	}
	return Host
}

// handOver is a link's via, as its reader and the reports know it.
func (k *link) handOver() frame.Via {
	switch {
	case !k.exports():
		return cmp.Or(k.exit, k.via)
	case k.place.memory == DeviceMemory:
		return frame.EGLStream
	}
	return frame.SharedMemory
}

// needsSharing reports whether a pool must be made of shared memory.
func (p *place) needsSharing() bool {
	return p.memory != DeviceMemory && slices.ContainsFunc(p.links, (*link).exports)
}

// sharedAlloc gives shared memory, which the device maps if it is to be zero-copy.
func sharedAlloc(d frame.Device) frame.AllocFunc {
	return func(size int, m frame.Memory) (frame.Block, error) {
		b, err := shm.Alloc(size)
		if err != nil || m == Host {
			return b, err
		}
		pinner, ok := d.(driver.Pinner)
		if !ok {
			return frame.Block{}, errors.Join(errors.New("this device cannot map shared memory"), b.Owner.Free())
		}
		return pinner.Pin(b, false)
	}
}
