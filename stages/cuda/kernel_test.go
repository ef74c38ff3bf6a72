package cuda

import (
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/nvrtc"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// ownCache keeps a test that compiles out of the user's cache.
func ownCache(t *testing.T) {
	testkit.NeedNative(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

// someGPU is one that the installed NVRTC compiles for.
func someGPU(t *testing.T) frame.Abilities {
	gpu := frame.Abilities{CUDA: true, Compute: 87, Driver: 13000}
	if _, err := nvrtc.Find(gpu.Driver); err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
	return gpu
}

func ofPixel(body string) string {
	return "__device__ float4 pixel(int x, int y, const Frames &f) {\n" + body + "\n}\n"
}

// kernelGraph gives each input a source of its own, and collects the output.
func kernelGraph(b pipeline.Backend, m frame.Memory, k Kernel, got *[]rig.Picture, inputs ...rig.Picture) *pipeline.Graph {
	g := &pipeline.Graph{Backend: b}
	var from []pipeline.Input
	for i, p := range inputs {
		from = append(from, g.Add(fmt.Sprint("cam", i), rig.Source{Pictures: []rig.Picture{p}, Frames: 4}).In(m))
	}
	g.Add("sink", rig.Collect(got), g.Add("mine", k, from...))
	return g
}

func runKernel(t *testing.T, b pipeline.Backend, m frame.Memory, k Kernel, inputs ...rig.Picture) rig.Picture {
	t.Helper()
	var got []rig.Picture
	if rig.Run(t, kernelGraph(b, m, k, &got, inputs...)); len(got) != 4 {
		t.Fatalf("%d frames of 4", len(got))
	}
	return got[3]
}

// Each input is drawn in turn, so one compilation reads every format.
func TestAKernelReadsEveryFormatInEveryMemory(t *testing.T) {
	ownCache(t)
	size := image.Pt(67, 9)
	orders := map[frame.Pixel][]int{frame.RGB: {0, 1, 2}, frame.BGR: {2, 1, 0}, frame.RGBA: {0, 1, 2, 3}, frame.BGRA: {2, 1, 0, 3}, frame.RGBX: {0, 1, 2}, frame.BGRX: {2, 1, 0}, frame.Gray8: {0, 0, 0}}
	var inputs []rig.Picture
	var want []byte
	for i, p := range []frame.Pixel{frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.RGBX, frame.BGRX, frame.Gray8, frame.Gray16, frame.NV12} {
		in := noise(p, size, i)
		if inputs = append(inputs, in); p == frame.NV12 {
			in = trial{op: Convert{frame.RGBA}, in: in}.through(t, pipeline.CPU, frame.Host)[0]
		}
		for pixel := range slices.Chunk(in.Planes[0], len(in.Planes[0])/size.X/size.Y) {
			c := [4]byte{3: 255}
			for to, from := range orders[in.Format.Pixel] {
				c[to] = pixel[from]
			}
			if p == frame.Gray16 {
				v := byte(math.Round(float64(int(pixel[1])<<8|int(pixel[0])) / 257))
				c = [4]byte{v, v, v, 255}
			}
			want = append(want, c[:]...)
		}
	}
	k := Kernel{Source: ofPixel("return f.in[y / 9].at(x, y % 9);"), Size: image.Pt(size.X, size.Y*len(inputs)), Tolerance: time.Millisecond}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, m := range rig.Memories {
			got := runKernel(t, b, m, k, inputs...)
			for i, v := range got.Planes[0] {
				if off := int(v) - int(want[i]); off != 0 && (i < len(want)/9*8 || off*off > 1) { // convert may round otherwise on a GPU
					t.Fatalf("%s in %s memory: byte %d is %d, not %d", inputs[i/(len(want)/9)].Format, m, i, v, want[i])
				}
			}
		}
	})
}

func TestAKernelKeepsEveryLevelOfEachFormatThatItWrites(t *testing.T) {
	ownCache(t)
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, p := range []frame.Pixel{frame.BGR, frame.BGRA, frame.Gray8, frame.Gray16} {
			in := noise(p, image.Pt(321, 241), 1)
			if got := runKernel(t, b, 0, Kernel{Source: ofPixel("return f.in[0].at(x, y);"), Format: p}, in); !slices.Equal(got.Planes[0], in.Planes[0]) {
				t.Errorf("%s has changed", p)
			}
		}
	})
}

// sums are what both compilers must work out, each into one 16-bit pixel.
var sums = []struct {
	code string
	want float64
}{
	{"gain", 0.25}, {"tint.z", 0.3}, {"k[1][0]", 0.7}, {"on * 0.5f", 0.5}, {"-steps / 2 / 10.f", 0.1}, {"kept", 0.125}, {"sizeof(char[count]) / 10.f", 0.5},
	{"sinf(gain)", math.Sin(0.25)}, {"cos(gain)", math.Cos(0.25)}, {"__expf(-gain)", math.Exp(-0.25)}, {"powf(gain, 2.2f)", math.Pow(0.25, 2.2)},
	{"atan2f(gain, 1)", math.Atan(0.25)}, {"rsqrtf(16)", 0.25}, {"sinpif(gain)", math.Sqrt(0.5)}, {"abs(-gain)", 0.25}, {"fmodf(M_PI, 1)", math.Pi - 3},
	{"fminf(NAN, gain)", 0.25}, {"max(gain, 0.5)", 0.5}, {"clamp(7, 0, 1)", 1}, {"clamp(gain, 0.5f, 1)", 0.5}, {"clamp(tint, 0.15f, 1).x", 0.15}, {"mix(0, 1, gain)", 0.25},
	{"dot(tint, tint)", 0.14}, {"length(make_float2(0.3f, 0.4f))", 0.5}, {"(1 - 2 * -tint / 4).y - 1", 0.1}, {"pow(tint, 2).z", 0.09}, {"luma(tint)", 0.299*0.1 + 0.587*0.2 + 0.114*0.3},
	{"NAN", 0}, {"INFINITY", 1}, {"-3", 0}, {"uint8_t(511) / 255.f", 1}, {"f.seq / 10.f", 0.3}, {"f.time", 0.1},
	{"f.in[0].at(-5, 9).x", 0.4}, {"f.in[0].sample(0.5f, 0.25f).x", 0.2 + 0.25*0.5}, {"f.in[0].sample(1e30f, NAN).x", 0.4},
}

func sumsKernel() Kernel {
	var text strings.Builder
	text.WriteString("\uFEFF#include <math.h>\r\n#include \"eglpipe.h\"\n// __global__ __constant__ float no;\n__constant__ float gain = 9;\n__constant__ float3 tint;\n" +
		"__constant__ float k[2][2];\n__constant__ bool on;\n__constant__ int steps;\n__constant__ unsigned int count;\n__constant__ float kept = 0.125f;\n" +
		"float pixel(int x, int y, const Frames &f) {\n")
	for i, s := range sums {
		fmt.Fprintf(&text, "if (x == %d) return %s;\n", i, s.code)
	}
	return Kernel{
		Source: text.String() + "return 0; }", Size: image.Pt(len(sums), 1), Format: frame.Gray16,
		Params: map[string][]float64{"gain": {0.25}, "tint": {0.1, 0.2, 0.3}, "k": {0, 0, 0.7, 0}, "on": {1}, "steps": {-3}, "count": {5}},
	}
}

func TestAKernelHasItsParamsAndTheUsualMaths(t *testing.T) {
	ownCache(t)
	in := rig.Picture{Format: frame.Format{Pixel: frame.Gray8, Size: image.Pt(2, 2)}, Planes: [][]byte{{0, 102, 102, 255}}}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		got := runKernel(t, b, 0, sumsKernel(), in).Planes[0]
		for i, s := range sums {
			if v := float64(int(got[2*i+1])<<8 | int(got[2*i])); math.Abs(v-s.want*65535) > 0.6 {
				t.Errorf("%s is %v, not %v", s.code, v/65535, s.want)
			}
		}
	})
	t.Run("nvrtc", func(t *testing.T) {
		if err := compileForGPU(t, sumsKernel()); err != nil {
			t.Error(err)
		}
	})
}

func TestAKernelGivesTheSamePixelsOnBothBackends(t *testing.T) {
	rig.NeedGPU(t)
	ownCache(t)
	k := Kernel{Format: frame.Gray16, Source: ofPixel("float4 c = f.in[0].sample(x * 0.93f + 0.1f, y * 1.07f); return sqrt(c * c * 0.7f + c / 3.3f);")}
	in := noise(frame.RGB, image.Pt(321, 241), 1)
	if !slices.Equal(runKernel(t, pipeline.CPU, 0, k, in).Planes[0], runKernel(t, pipeline.CUDA, 0, k, in).Planes[0]) {
		t.Error("they differ")
	}
}

func compileForGPU(t *testing.T, k Kernel) error {
	code, err := k.load()
	if err == nil {
		_, err = code.ForGPU(someGPU(t), []frame.Pixel{frame.RGBA, frame.RGBA})
	}
	return err
}

func expectKeyError(t *testing.T, err error, key string, line int, text string) {
	t.Helper()
	if keyed, ok := errors.AsType[*pipeline.KeyError](err); !ok || keyed.Key != key || keyed.Line != line || !strings.Contains(keyed.Error(), text) {
		t.Errorf("want %q at line %d of %s, got %+v: %v", text, line, key, keyed, err)
	}
}

func TestACompileErrorHasTheUsersLine(t *testing.T) {
	ownCache(t)
	file := filepath.Join(t.TempDir(), `my "kernel".cu`)
	if err := os.WriteFile(file, []byte("\r\n\r\n"+ofPixel("return tnit;")), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, compile := range map[string]func(*testing.T, Kernel) error{
		"c++":   func(_ *testing.T, k Kernel) error { return k.Check(&pipeline.Machine{}) },
		"nvrtc": compileForGPU,
	} {
		t.Run(name, func(t *testing.T) {
			params := map[string][]float64{"a": {1}}
			expectKeyError(t, compile(t, Kernel{Source: "#include <stdint.h>\n__constant__\nfloat a;\n" + ofPixel("return tnit;"), Params: params}), "source", 5, "tnit")
			expectKeyError(t, compile(t, Kernel{File: file}), "file", 0, file+":4: ")
			expectKeyError(t, compile(t, Kernel{Source: "\nfloat pixel(int x) { return x; }"}), "source", 2, "pixel must take")
			expectKeyError(t, compile(t, Kernel{Source: ofPixel("")}), "source", 3, "return")
		})
	}
	t.Run("whole", func(t *testing.T) {
		two := "__global__ void a(Frames f) {}\n__global__ void b(float *p) {}"
		expectKeyError(t, compileForGPU(t, Kernel{Source: two}), "source", 0, "name one as entry: a, b")
		expectKeyError(t, compileForGPU(t, Kernel{Source: two, Entry: "b"}), "source", 2, "must have one parameter")
		expectKeyError(t, compileForGPU(t, Kernel{Source: two, Entry: "c"}), "entry", 0, "choose from: a, b")
		if err := compileForGPU(t, Kernel{Source: two, Entry: "a"}); err != nil {
			t.Error(err)
		}
	})
}

func TestAKernelIsRefusedWithoutACompiler(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("CXX", "")
	t.Setenv(nvrtc.Variable, "")
	k, old := Kernel{Source: ofPixel("return f.in[0].at(x, y);")}, &pipeline.Machine{GPU: &frame.Abilities{CUDA: true, Driver: 9000}}
	for m, want := range map[*pipeline.Machine]string{{}: "install g++", old: "install cuda-nvrtc"} {
		if err := k.Check(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		if _, err := k.Plan([]pipeline.Feed{trial{in: noise(frame.NV12, image.Pt(4, 4), 1)}.feed()}, m); err != nil {
			t.Errorf("a plan needs no compiler: %v", err)
		}
	}
}

func TestAWrongKernelIsRefusedByItsPlan(t *testing.T) {
	good := ofPixel("return f.in[0].at(x, y);")
	feed := func(source string, width int) pipeline.Feed {
		return pipeline.Feed{Source: source, Format: frame.Format{Pixel: frame.RGB, Size: image.Pt(width, 4)}, View: &frame.View{}}
	}
	gain := func(v ...float64) map[string][]float64 { return map[string][]float64{"gain": v} }
	for _, c := range []struct {
		k      Kernel
		second []pipeline.Feed
		key    string
		line   int
		text   string
	}{
		{Kernel{Source: "tint.cu"}, nil, "source", 0, "goes under file"},
		{Kernel{Source: "{\x00"}, nil, "source", 0, "not text"},
		{Kernel{Source: strings.Repeat("{", 4<<20+1)}, nil, "source", 0, "4 MiB"},
		{Kernel{Source: "void main() {}"}, nil, "source", 0, "neither"},
		{Kernel{Source: "\nuchar4 pixel(int x) {}"}, nil, "source", 2, "returns uchar4"},
		{Kernel{Source: "\n#include \"mine.h\"\n" + good}, nil, "source", 2, "one file"},
		{Kernel{Source: "\n__constant__ float gain;\n" + good}, nil, "source", 2, "gain has no value"},
		{Kernel{Source: "__constant__ float a, b;\n" + good}, nil, "source", 1, "one name at a time"},
		{Kernel{Source: "__constant__ float gian = 1;\n" + good, Params: gain(1)}, nil, "params.gain", 0, `did you mean "gian"`},
		{Kernel{Source: "__constant__ float3 gain[2];\n" + good, Params: gain(1)}, nil, "params.gain", 0, "takes 6"},
		{Kernel{Source: "__constant__ int gain;\n" + good, Params: gain(1.5)}, nil, "params.gain", 0, "whole number"},
		{Kernel{Source: good, Block: image.Pt(8, 8)}, nil, "block", 0, "is for a __global__"},
		{Kernel{Source: good, Format: frame.NV12}, nil, "format", 0, "RGB or grey"},
		{Kernel{Source: "__global__ void a(Frames f) {}", Block: image.Pt(64, 32)}, nil, "block", 0, "2048 threads"},
		{Kernel{Source: ofPixel("return f.in[1].at(x, y);")}, nil, "source", 2, "from has 1 input"},
		{Kernel{Source: good}, []pipeline.Feed{feed("a", 6)}, "from", 0, "in[0] is rgb 4x4 but in[1] is rgb 6x4"},
		{Kernel{Source: good}, []pipeline.Feed{feed("b", 4)}, "from", 0, "from a and in[1] from b; set tolerance"},
		{Kernel{Source: handWrittenPTX, Params: ptxParams}, []pipeline.Feed{feed("a", 4)}, "from", 0, "-DINPUTS=2"},
	} {
		_, err := c.k.Plan(append([]pipeline.Feed{feed("a", 4)}, c.second...), &pipeline.Machine{GPU: &frame.Abilities{CUDA: true}})
		expectKeyError(t, err, c.key, c.line, c.text)
	}
}
