package cuda

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/process"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// handWrittenPTX declares its constants as nvcc does, and writes them as the first three floats.
const handWrittenPTX = `// by hand
.version 6.5
.target sm_53
.address_size 64
.const .align 4 .f32 gain;
.visible .const .align 4 .u32 steps = 7;
.const .align 4 .b8 pair[8];
.visible .entry _Z4fill6Frames(
	.param .align 8 .b8 f[128]
)
{
	.reg .b64 %out;
	.reg .f32 %v;
	.reg .s32 %n;
	ld.param.u64 %out, [f];
	ld.const.f32 %v, [gain];
	st.global.f32 [%out], %v;
	ld.const.s32 %n, [steps];
	cvt.rn.f32.s32 %v, %n;
	st.global.f32 [%out+4], %v;
	ld.const.f32 %v, [pair+4];
	st.global.f32 [%out+8], %v;
	ret;
}`

var ptxParams = map[string][]float64{"gain": {0.25}, "steps": {-3}, "pair": {1, 2.5}}

func floatsOf(p rig.Picture) (all []float32) {
	for b := range slices.Chunk(p.Planes[0], 4) {
		all = append(all, math.Float32frombits(binary.LittleEndian.Uint32(b)))
	}
	return all
}

func TestAKernelMayBePTX(t *testing.T) {
	rig.NeedGPU(t)
	t.Setenv("EGLPIPE_NVRTC", "/absent")
	k := Kernel{Source: handWrittenPTX, Params: ptxParams, Entry: "fill", Format: frame.Tensor, Size: image.Pt(1, 1), Channels: 3}
	if got := floatsOf(runKernel(t, pipeline.CUDA, 0, k, noise(frame.RGB, image.Pt(4, 4), 1))); !slices.Equal(got, []float32{0.25, -3, 2.5}) {
		t.Errorf("its params are %v", got)
	}
	k.Source = strings.Replace(k.Source, "ret;", "rte;", 1)
	expectKeyError(t, k.Check(&pipeline.Machine{GPU: &frame.Abilities{CUDA: true}}), "source", 23, "rte")
}

func TestAWholeKernelHasItsOwnShapeAndTheInputsPlanes(t *testing.T) {
	rig.NeedGPU(t)
	ownCache(t)
	in := noise(frame.NV12, image.Pt(38, 22), 1)
	k := Kernel{
		InputFormat: []frame.Pixel{frame.NV12}, Format: frame.Tensor, Size: image.Pt(6, 1), Block: image.Pt(5, 3), Grid: image.Pt(7, 2),
		Source: `#include <cuda_runtime.h>
		extern "C" __global__ void shape(const Frames f) {
			unsigned all[] = {blockDim.x, blockDim.y, gridDim.x, gridDim.y, f.in[1].row<uchar2>(10, 1)[18].y, unsigned(f.inputs)};
			for (int i = 0; i < 6; i++) f.out.row<float>(0)[i] = all[i];
		}`,
	}
	var got []rig.Picture
	g := &pipeline.Graph{Backend: pipeline.CUDA}
	cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{in}})
	g.Add("sink", rig.Collect(&got), g.Add("mine", k, g.Add("small", Resize{Size: image.Pt(8, 8)}, cam), cam))
	rig.Run(t, g)
	if want := []float32{5, 3, 7, 2, float32(in.Planes[1][11*38-1]), 2}; !slices.Equal(floatsOf(got[0]), want) {
		t.Errorf("it saw %v, not %v", floatsOf(got[0]), want)
	}
}

// faultyGraph has a kernel that goes wrong in the third frame, between two that do not.
func faultyGraph(b pipeline.Backend, mistake string) *pipeline.Graph {
	g := &pipeline.Graph{Backend: b}
	good := Kernel{Source: ofPixel("return f.in[0].at(x, y);")}
	bad := Kernel{Source: "int deep(int n) { volatile int v[99] = {n}; return n ? deep(n + 1) + v[0] : 0; }\n" + ofPixel("if (f.seq == 2) { "+mistake+"; }\nreturn f.in[0].at(x, y);")}
	cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{noise(frame.RGBA, image.Pt(321, 241), 1)}, Frames: 50})
	faulty := g.Add("bad", bad, g.Add("before", good, cam))
	sink := g.Add("sink", rig.Collect(new([]rig.Picture)), g.Add("after", good, faulty))
	if b == pipeline.CUDA { // no policy outlives a fault there
		faulty.OnError, sink.OnError = pipeline.RestartOnError, pipeline.DisableOnError
	}
	return g
}

func expectBlame(t *testing.T, err error, stage, text string) {
	t.Helper()
	if e, ok := errors.AsType[*pipeline.Error](err); !ok || e.Stage != stage || !strings.Contains(err.Error(), text) || errors.As(err, new(pipeline.Problems)) {
		t.Errorf("want %q from %s, got %v", text, stage, err)
	}
}

const wildWrite = "f.out.row<int>(0)[(1ll << 44) + x] = 1"

func TestACrashOnTheCPUNamesItsStage(t *testing.T) {
	process.IsOurs.Store(true) // as pipectl does
	ownCache(t)
	for mistake, want := range map[string]string{wildWrite: "address", "assert(x < 9)": "assert", "x = deep(1)": "address"} {
		expectBlame(t, faultyGraph(pipeline.CPU, mistake).Run(t.Context()), "bad", want)
	}
	defer func() {
		if recover() == nil {
			t.Error("Go no longer sees its own faults")
		}
	}()
	t.Log(*(*int)(nil))
}

// A fault is for the life of a process, so each has its own.
func TestAFaultOnTheGPUNamesItsStage(t *testing.T) {
	rig.NeedGPU(t)
	const variable = "EGLPIPE_TEST_MISTAKE"
	if mistake := os.Getenv(variable); mistake != "" {
		expectBlame(t, faultyGraph(pipeline.CUDA, mistake).Run(t.Context()), "bad", "its kernel faulted on the GPU: ")
		return
	}
	ownCache(t)
	for _, mistake := range []string{wildWrite, "assert(x + y > 0)"} {
		cmd := testkit.Self(t.Context(), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+mistake)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", mistake, err, out)
		}
	}
}

var errBroken = errors.New("broken")

// witness is a CPU whose stage "noticer" finds it broken by two others.
type witness struct {
	frame.Device
	driver.Witness
}

func (witness) Faulted(err error) bool { return errors.Is(err, errBroken) }

func (witness) Suspects(err error) ([]string, error) {
	if errors.Is(err, errBroken) {
		return []string{"first", "second"}, errBroken
	}
	return nil, err
}

type witnessed struct{ Convert }

func (w witnessed) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "witnessed", Device: func(bool) (frame.Device, error) {
		cpu, err := device.Open(false)
		return witness{Device: cpu}, err
	}}
}

func TestARunBlamesTheDevicesSuspectsForAFaultAlone(t *testing.T) {
	for failure, want := range map[error][2]string{errBroken: {"first", "unless it was that of second"}, os.ErrClosed: {"noticer", "waiting"}} {
		g := &pipeline.Graph{Backend: pipeline.CPU}
		cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{noise(frame.RGB, image.Pt(4, 4), 1)}})
		second := g.Add("second", Convert{frame.BGRA}, g.Add("first", witnessed{Convert{frame.RGBA}}, cam))
		g.Add("noticer", pipeline.Sink(func(context.Context, *frame.Frame) error { return fmt.Errorf("waiting: %w", failure) }), second).OnError =
			map[error]pipeline.OnError{errBroken: pipeline.RestartOnError}[failure] // which a fault overrules
		expectBlame(t, g.Run(t.Context()), want[0], want[1])
	}
}

// BenchmarkKernel sets a function of a pixel at 4K beside a copy of the same frame.
func BenchmarkKernel(b *testing.B) {
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	d, err := device.Open(true)
	memory := frame.DeviceMemory
	if err != nil {
		d, _ = device.Open(false)
		memory = frame.Host
	}
	must := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			b.Fatal(err)
		}
	}
	s, err := d.NewStream()
	must(err)
	defer func() { must(s.Close(), d.Close()) }()
	format := frame.Format{Pixel: frame.RGBA, Size: image.Pt(3840, 2160)}
	in, out := &frame.Frame{Format: format}, &frame.Frame{Format: format}
	for _, f := range []*frame.Frame{in, out} {
		f.Buffer, err = frame.NewBuffer(format, memory, 128, d.Alloc)
		must(err)
		defer func() { must(f.Owner.Free()) }()
	}
	measure := func(name string, enqueue func() error) {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				must(enqueue())
			}
			fence, err := s.Signal()
			must(err, fence.Wait(b.Context(), nil))
		})
	}
	measure("copy", func() error { return s.Copy(out, in) })
	watch, err := driver.WatchFor(d, "mine")
	must(err)
	measure("watch", func() error { return errors.Join(watch.Begin(b.Context(), s), watch.End(b.Context(), s)) })
	for name, body := range map[string]string{
		"gain":    "return f.in[0].at(x, y) * 1.5f;",
		"sharpen": "auto &i = f.in[0]; return 5 * i.at(x, y) - i.at(x - 1, y) - i.at(x + 1, y) - i.at(x, y - 1) - i.at(x, y + 1);",
	} {
		work := plan(b, Kernel{Source: ofPixel(body)}, pipeline.Feed{Format: format, View: &frame.View{}}).Work.(kernelWork)
		loaded, inputs := loadedKernels{}, []*frame.Frame{in}
		w, err := work.start(&pipeline.Env{Name: "mine", Device: d, Stream: s}, loaded)
		must(err)
		measure(name, func() error { return w.Process(b.Context(), inputs, out) })
		must(loaded.Close())
	}
}
