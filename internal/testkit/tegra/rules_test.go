package tegra_test

import (
	"encoding/binary"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	untouchable = "the CPU touched managed memory that is not attached to it"
	unattached  = "a stream used managed memory that is not attached to it"
	hostPointer = "a host pointer was used as a device address"
)

// Each deed breaks a rule on one board. On the other, if there is one, it is allowed.
var deeds = []struct {
	name, breaks, on, allowed string
	do                        func(g *gpu)
}{
	{"touch_attached", untouchable, "orin", "thor", func(g *gpu) {
		b := must(cuda.AllocManaged(page, false))
		check(g.raw.Attach(b.Ptr))
		b.Data[0]++
	}},
	{"touch_without_waiting", untouchable, "nano", "desktop", func(g *gpu) {
		b := must(cuda.AllocManaged(page, false))
		check(g.raw.Attach(b.Ptr))
		check(g.raw.AttachToHost(b.Ptr))
		b.Data[0]++
	}},
	{"touch_global_beside_a_kernel", untouchable, "xavier", "thor", func(g *gpu) {
		b := must(cuda.AllocManaged(page, true))
		g.launch("6.5", 53, must(cuda.AllocDevice(page)).Ptr)
		b.Data[0]++
	}},
	{"launch_unattached", unattached, "tx2", "thor", func(g *gpu) { g.launch("6.5", 53, must(cuda.AllocManaged(page, false)).Ptr) }},
	{"launch_on_another_stream", unattached, "orin", "thor", func(g *gpu) {
		b, other := must(cuda.AllocManaged(page, false)), must(cuda.NewStream())
		check(other.Attach(b.Ptr))
		check(other.Sync())
		g.launch("6.5", 53, b.Ptr)
	}},
	{"prefetch", "managed memory was prefetched", "orin", "thor", func(g *gpu) {
		check(g.raw.Prefetch(must(cuda.AllocManaged(page, true)).Ptr, page))
	}},
	{"map", "host memory was mapped", "unmapped", "nano", func(*gpu) { must(cuda.AllocPinned(page)) }},
	{"register", "below compute capability 7.2", "tx2", "xavier", register},
	{"register_unmapped", "host memory was mapped", "unmapped", "orin", register},
	{"pinned_host_pointer", hostPointer, "nano", "", func(g *gpu) { g.launch("6.5", 53, addressOf(must(cuda.AllocPinned(page)))) }},
	{"pageable_pointer", hostPointer, "orin", "", func(g *gpu) {
		g.launch("6.5", 53, addressOf(must(frame.AllocHost(page, frame.Host))))
	}},
	{"touch_device", "the CPU touched a device address", "orin", "", func(*gpu) {
		address := must(cuda.AllocDevice(page)).Ptr
		**(**byte)(unsafe.Pointer(&address))++
	}},
	{"launch_freed", "memory that is not allocated", "orin", "", func(g *gpu) {
		b := must(cuda.AllocDevice(page))
		check(b.Owner.Free())
		g.launch("6.5", 53, b.Ptr)
	}},
	{"copy_too_much", "past the end of an allocation", "orin", "", func(g *gpu) {
		check(g.stream.Copy(pageOf(must(cuda.AllocDevice(page-1)), frame.DeviceMemory), rig.NewPicture(onePage).Frame()))
	}},
	{"present_managed", "managed memory was presented", "thor", "", func(g *gpu) { g.present(must(cuda.AllocManaged(page, true))) }},
	{"free_presented", "freed before the EGLStream", "orin", "", func(g *gpu) {
		b := must(cuda.AllocDevice(page))
		g.present(b)
		check(b.Owner.Free())
	}},
	{"ptx_for_jetpack_5", "newer than this board's JetPack", "xavier", "orin", func(g *gpu) { g.launch("7.4", 53, 0) }},
	{"ptx_for_jetpack_7", "newer than this board's JetPack", "orin", "thor", func(g *gpu) { g.launch("8.8", 53, 0) }},
	{"ptx_for_tx2", "for a newer GPU", "nano", "tx2", func(g *gpu) { g.launch("6.5", 62, 0) }},
}

func register(*gpu) { must(cuda.Pin(must(frame.AllocHost(page, frame.Host)), false)) }

func TestEachBreachIsCaught(t *testing.T) {
	driver := tegra.Build(t)
	for _, d := range deeds {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			pattern := "^TestDeed$/^" + d.name + "$"
			out, err := driver.Run(t, d.on, pattern)
			_, verdict, _ := strings.Cut(out, "Tegra's rules are broken: ")
			if verdict, _, _ = strings.Cut(verdict, "\n"); err == nil || !strings.Contains(verdict, d.breaks) {
				t.Errorf("on %s: %v, want %q\n%s", d.on, err, d.breaks, out)
			}
			if d.allowed == "" {
				return
			}
			if out, err := driver.Run(t, d.allowed, pattern); err != nil || !strings.Contains(out, "--- PASS: TestDeed/") {
				t.Errorf("on %s: %v\n%s", d.allowed, err, out)
			}
		})
	}
}

func TestDeed(t *testing.T) {
	onBoard(t)
	for _, d := range deeds {
		t.Run(d.name, func(*testing.T) {
			g := openGPU()
			d.do(g)
			check(g.raw.Sync())
		})
	}
}

func TestOnBoardWorkIsLateUntilItIsWaitedFor(t *testing.T) {
	if !onBoard(t).MapHost {
		return
	}
	g, b := openGPU(), must(cuda.AllocPinned(page))
	b.Data[0] = 0
	g.launch("6.5", 53, b.Ptr)
	fence, other := must(g.stream.Signal()), must(g.NewStream())
	for _, fenced := range []bool{false, true} {
		if fenced {
			check(other.After(fence))
		}
		got := rig.NewPicture(onePage)
		check(other.Copy(got.Frame(), pageOf(b, frame.ZeroCopy)))
		if ran := got.Planes[0][0] == 1; ran != fenced {
			t.Errorf("with a fence %v, another stream saw the kernel's work %v", fenced, ran)
		}
	}
}

func TestOnBoardZeroCopyMemoryIsCopiedFromItsDeviceAddressAlone(t *testing.T) {
	if !onBoard(t).MapHost {
		return
	}
	g, b, got := openGPU(), must(cuda.AllocPinned(page)), rig.NewPicture(onePage)
	b.Data[5] = 42
	check(g.stream.Copy(got.Frame(), pageOf(frame.Block{Ptr: b.Ptr}, frame.ZeroCopy)))
	if got.Planes[0][5] != 42 {
		t.Error("what an EGLStream's consumer gets cannot be copied")
	}
}

func TestOnBoardTheAbilitiesAreThoseThatPlansAssume(t *testing.T) {
	b := onBoard(t)
	for _, name := range pipeline.Boards() {
		name = strings.TrimSuffix(name, "-nano") // to CUDA, an Orin Nano is an Orin
		if !slices.ContainsFunc(tegra.Boards, func(b tegra.Board) bool { return b.Name == name }) {
			t.Errorf("the stand-in lacks the target %s", name)
		}
	}
	if m, ok := pipeline.Board(b.Name); ok {
		got := must(cuda.Start())
		if got.Name, got.Driver, got.MemoryBytes = m.GPU.Name, 0, 0; got != *m.GPU {
			t.Errorf("the driver says %+v, and plans assume %+v", got, *m.GPU)
		}
	}
}

const page = 4096

var onePage = frame.Format{Pixel: frame.RGBA, Size: image.Pt(page/4, 1)}

func pageOf(b frame.Block, m frame.Memory) *frame.Frame {
	return &frame.Frame{Format: onePage, Buffer: frame.Buffer{Memory: m, Planes: [3]frame.Plane{{Data: b.Data, Ptr: b.Ptr, Pitch: page}}}}
}

func addressOf(b frame.Block) uintptr { return uintptr(unsafe.Pointer(&b.Data[0])) }

type gpu struct {
	frame.Device
	stream frame.Stream
	raw    cuda.Stream
}

func openGPU() *gpu {
	d := must(device.Open(true))
	s := must(d.NewStream())
	return &gpu{d, s, cuda.Stream(s.Handle())}
}

// launch enqueues a kernel that sets the byte at an address to 1, unless the address is 0.
func (g *gpu) launch(ptx string, compute int, address uintptr) {
	fn := must(g.Load(&frame.Kernel{
		Name: "set",
		PTX:  fmt.Appendf(nil, ".version %s\n.target sm_%d\n.entry set(.param .align 8 .b8 args[8])", ptx, compute),
		CPU: func(args []byte, _, _ int) {
			if p := *(**byte)(unsafe.Pointer(&args[0])); p != nil {
				*p = 1
			}
		},
	}))
	check(g.stream.Launch(fn, frame.Shape{Work: image.Pt(1, 1)}, binary.NativeEndian.AppendUint64(nil, uint64(address))))
}

// present calls any block device memory, which gets it past the egl package's own refusal.
func (g *gpu) present(b frame.Block) {
	s := must(must(egl.Open()).NewStream(egl.StreamOptions{FIFO: 1}))
	must(s.ConnectConsumer(frame.DeviceMemory, g.stream.Handle()))
	check(must(s.ConnectProducer(onePage, g.stream.Handle())).Present(&pageOf(b, frame.DeviceMemory).Buffer))
}

func onBoard(t *testing.T) tegra.Board {
	b, ok := tegra.Current()
	if !ok {
		t.Skip("it runs in a child process, on the stand-in")
	}
	return b
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
