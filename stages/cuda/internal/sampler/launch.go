package sampler

// #cgo CPPFLAGS: -I${SRCDIR}/../kernels
// #cgo CXXFLAGS: -std=c++17 -O2 -g0 -fno-exceptions -fno-rtti
// #include "cpu.h"
import "C"

import (
	"fmt"
	"image"
	"sync"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/kernels"
)

// Launcher runs one job on frame after frame.
type Launcher struct {
	args     C.Args
	channels []channel
	planes   int // of the target
	name     string
	function frame.Function
	cuda     bool
	cells    [2]C.Cells // by the value of args.plain
	block    image.Point
}

// Load makes the job's kernel, and no other, ready on a device.
func (j Job) Load(d frame.Device) (*Launcher, error) {
	args := j.args()
	variant := C.sampler_prepare(&args)
	k, err := kernelOf(variant)
	if err != nil {
		return nil, err
	}
	function, err := d.Load(k)
	if err != nil {
		return nil, err
	}
	return &Launcher{
		args: args, channels: pixels[j.From.Pixel].channels, planes: j.To.Pixel.Planes(),
		name: k.Name, function: function, cuda: d.Abilities().CUDA, cells: j.cells(&args, variant), block: j.block(),
	}, nil
}

// variants keeps one *frame.Kernel for each variant in use, so that a device compiles it
// once for all stages and plans.
var variants sync.Map

func kernelOf(variant C.int) (*frame.Kernel, error) {
	k, ok := variants.Load(variant)
	if !ok {
		name := C.GoString(C.sampler_name(variant))
		ptx, err := kernels.Files.ReadFile("ptx/" + name + ".ptx")
		if err != nil {
			return nil, fmt.Errorf("%w; run scripts/build-ptx and build again", err)
		}
		k, _ = variants.LoadOrStore(variant, &frame.Kernel{Name: name, PTX: ptx, CPU: cpuVariant(variant).run})
	}
	return k.(*frame.Kernel), nil
}

// Launch enqueues the job. The frames must have the job's formats.
func (l *Launcher) Launch(s frame.Stream, to, from *frame.Frame) error {
	a := &l.args
	a.plain = 1
	for i, c := range l.channels {
		if !l.locate(&a.source.channel[i].plane, &from.Planes[c.plane]) {
			return l.unreachable("input", from)
		}
	}
	for i := range l.planes {
		if !l.locate(&a.target.plane[i], &to.Planes[i]) {
			return l.unreachable("output", to)
		}
	}
	shape := frame.Shape{Work: image.Pt(int(a.tiles_x), int(a.tiles_y))}
	if l.cuda {
		a.cells = l.cells[a.plain]
		shape.Work, shape.Block = image.Pt(int(a.cells.across), int(a.cells.down)), l.block
	}
	return s.Launch(l.function, shape, unsafe.Slice((*byte)(unsafe.Pointer(a)), unsafe.Sizeof(*a)))
}

// locate fills in where the device finds a plane, and reports whether it can.
func (l *Launcher) locate(to *C.Plane, p *frame.Plane) bool {
	*to = C.Plane{pitch: C.uint(p.Pitch)}
	switch {
	case !l.cuda:
		// The frame keeps its pixels alive, and Go does not move what is on the heap.
		to.address = C.ulonglong(uintptr(unsafe.Pointer(unsafe.SliceData(p.Data))))
	case p.Surface != 0:
		to.address, to.is_surface = C.ulonglong(p.Surface), 1
	default:
		to.address = C.ulonglong(p.Ptr)
	}
	if to.is_surface != 0 || to.address%4 != 0 || to.pitch%4 != 0 {
		l.args.plain = 0
	}
	return to.address != 0
}

func (l *Launcher) unreachable(role string, f *frame.Frame) error {
	return fmt.Errorf("kernel %s cannot reach its %s, %s in %s memory; name another memory on that edge", l.name, role, f.Format, f.Memory)
}
