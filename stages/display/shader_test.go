package display_test

import (
	"context"
	"fmt"
	"image"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
)

var askable = []frame.Via{frame.AutoVia, frame.Direct, frame.EGLStream, frame.EGLImage}

// Each stirrer moves the channels round, and puts the row and the frame's number into them.
var stirrers = map[string]string{
	"100": `precision mediump float;
		uniform lowp sampler2D tex; uniform float frame; varying vec2 v_texcoord;
		void main() {
			vec4 c = floor(texture2D(tex, v_texcoord) * 255.0 + 0.5);
			gl_FragColor = mod(vec4(c.g, c.b + floor(gl_FragCoord.y), c.a + frame, c.r) + 0.25, 256.0) / 255.0;
		}`,
	"300": `#version 300 es
		uniform sampler2D image; uniform int frame; in vec2 uv; out vec4 color;
		ivec4 at(sampler2D s) { return ivec4(round(texelFetch(s, ivec2(uv * vec2(textureSize(s, 0))), 0) * 255.0)); }
		void main() {
			ivec4 c = at(image);
			color = vec4(ivec4(c.g, c.b + int(gl_FragCoord.y), c.a + frame, c.r) & 255) / 255.0;
		}`,
}

var stirrer = display.Shader{Source: stirrers["300"]}

// paint makes an RGBA picture from a function of each pixel's place.
func paint(size image.Point, color func(x, y int) [4]byte) rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.RGBA, Size: size})
	for i := range size.X * size.Y {
		*(*[4]byte)(p.Planes[0][4*i:]) = color(i%size.X, i/size.X)
	}
	return p
}

func pixel(p rig.Picture, x, y int) [4]byte {
	i := y*p.Format.Size.X + x
	if p.Format.Pixel == frame.BGR {
		return [4]byte{p.Planes[0][3*i+2], p.Planes[0][3*i+1], p.Planes[0][3*i], 255}
	}
	c := [4]byte(p.Planes[0][4*i:])
	if p.Format.Pixel == frame.BGRA {
		c[0], c[2] = c[2], c[0]
	}
	return c
}

func stirred(pictures []rig.Picture) (out []rig.Picture) {
	for seq, p := range pictures {
		out = append(out, paint(p.Format.Size, func(x, y int) [4]byte {
			c := pixel(p, x, y)
			return [4]byte{c[1], c[2] + byte(y), c[3] + byte(seq), c[0]}
		}))
	}
	return out
}

func expectPicture(t *testing.T, got, want rig.Picture) {
	t.Helper()
	size := want.Format.Size
	if got.Format.Size != size {
		t.Fatalf("frame %d is %v, want %v", got.Seq, got.Format.Size, size)
	}
	for i := range size.X * size.Y {
		if x, y := i%size.X, i/size.X; pixel(got, x, y) != pixel(want, x, y) {
			t.Fatalf("frame %d: pixel %d,%d is %v, want %v", got.Seq, x, y, pixel(got, x, y), pixel(want, x, y))
		}
	}
}

func expectPictures(t *testing.T, got, want []rig.Picture) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d frames arrived, want %d", len(got), len(want))
	}
	for i := range want {
		expectPicture(t, got[i], want[i])
	}
}

// expectEdge also holds the counted copies against the planned ones.
func expectEdge(t *testing.T, stats pipeline.Stats, to string, via frame.Via, copies int) {
	t.Helper()
	e := stats.Edges[slices.IndexFunc(stats.Edges, func(e pipeline.EdgeStats) bool { return e.To == to })]
	if e.Via != via || e.Copies != copies || e.Copied != e.Frames*uint64(copies) {
		t.Errorf("to %s by %s, with %d copies planned and %d made of %d frames; want %s and %d (%s)", to, e.Via, e.Copies, e.Copied, e.Frames, via, copies, e.Note)
	}
}

// wayOut is what a reader of a shader should get for what it asks.
func wayOut(b pipeline.Backend, asked frame.Via) frame.Via {
	if b == pipeline.CPU {
		return frame.GLReadback
	}
	return map[frame.Via]frame.Via{frame.AutoVia: frame.EGLImage, frame.Direct: frame.GLInterop, frame.EGLStream: frame.EGLStream, frame.EGLImage: frame.EGLImage}[asked]
}

// throughKernel adds a kernel that reads by an edge, and collects what it writes.
func throughKernel(g *pipeline.Graph, name string, e pipeline.Edge) *[]rig.Picture {
	got := new([]rig.Picture)
	g.Add(name+"-sink", rig.Collect(got), g.Add(name, cuda.Convert{Format: frame.BGRA}, e))
	return got
}

// The size changes in mid-stream, and the pools go round more than once.
func changingNoise(p frame.Pixel) []rig.Picture {
	return slices.Concat(noise(p, image.Pt(67, 35), 11), noise(p, image.Pt(322, 241), 2), noise(p, image.Pt(1, 1), 1))
}

func TestAShaderIsExactWhateverTheHandOvers(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for version, source := range stirrers {
			for i, in := range askable {
				for j, out := range askable {
					if backend == pipeline.CPU && i != j { // there, every way out is the same
						continue
					}
					t.Run(fmt.Sprintf("%s/%s/%s", version, in, out), func(t *testing.T) {
						pictures := changingNoise([]frame.Pixel{frame.RGBA, frame.BGR}[j%2])
						g := &pipeline.Graph{Backend: backend, Strict: backend == pipeline.CUDA}
						g.Add("cam", rig.Source{Pictures: pictures, Pad: 3})
						g.Add("fx", display.Shader{Source: source}, pipeline.Edge{Stage: "cam", Via: in})
						got := throughKernel(g, "kernel", pipeline.Edge{Stage: "fx", Via: out, Queue: 3 * (i % 2)})
						stats := rig.Run(t, g)
						expectPictures(t, *got, stirred(pictures))
						expectEdge(t, stats, "kernel", wayOut(backend, out), map[pipeline.Backend]int{pipeline.CPU: 1}[backend])
						if e := stats.Edges[0]; e.Copied != e.Frames*uint64(e.Copies) || e.Via != in && (in == frame.EGLImage || in == frame.EGLStream && g.Strict) {
							t.Errorf("into the shader: %+v", e)
						}
					})
				}
			}
		}
	})
}

// pointersOnly is a kernel that does not take arrays.
type pointersOnly struct{ cuda.Convert }

func (k pointersOnly) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	c, err := k.Convert.Plan(in, m)
	c.Arrays = false
	return c, err
}

// Only a large frame takes long enough for a missing wait to show.
func TestAShadersLargeFramesAreWholeForArraysAndPointers(t *testing.T) {
	rig.NeedGPU(t)
	pictures := noise(frame.RGBA, image.Pt(1921, 1081), 10)
	want := stirred(pictures)
	for _, via := range askable[1:] {
		var copied []rig.Picture
		g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
		g.Add("cam", rig.Source{Pictures: pictures})
		g.Add("fx", stirrer, pipeline.Edge{Stage: "cam", Via: via})
		got := throughKernel(g, "arrays", pipeline.Edge{Stage: "fx", Via: via})
		g.Add("sink", rig.Collect(&copied), g.Add("pointers", pointersOnly{cuda.Convert{Format: frame.BGRA}}, pipeline.Edge{Stage: "fx", Via: via}))
		stats := rig.Run(t, g)
		expectEdge(t, stats, "arrays", wayOut(pipeline.CUDA, via), 0)
		expectEdge(t, stats, "pointers", wayOut(pipeline.CUDA, via), 1)
		expectPictures(t, *got, want)
		expectPictures(t, copied, want)
	}
}

func TestAShadersReaderOnTheCPUGetsOneCopy(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, memory := range rig.Memories {
			for _, via := range askable {
				t.Run(fmt.Sprintf("%s/%s", memory, via), func(t *testing.T) {
					var got []rig.Picture
					pictures := noise(frame.RGBA, image.Pt(67, 35), 9)
					g := &pipeline.Graph{Backend: backend}
					g.Add("fx", stirrer, g.Add("cam", rig.Source{Pictures: pictures}))
					g.Add("sink", cpuOnly{rig.Collect(&got)}, pipeline.Edge{Stage: "fx", Memory: memory, Via: via})
					expectEdge(t, rig.Run(t, g), "sink", wayOut(backend, via), 1)
					expectPictures(t, got, stirred(pictures))
				})
			}
		}
	})
}

// cpuOnly stays on the CPU whatever its edge names.
type cpuOnly struct{ pipeline.Sink }

func (s cpuOnly) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	c, err := s.Sink.Plan(in, m)
	c.Access = pipeline.OnCPU
	return c, err
}

func TestAShaderFeedsShadersAndDisplaysInPlace(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, asked := range askable {
			t.Run(asked.String(), func(t *testing.T) {
				pictures, path := changingNoise(frame.RGBA)[:13], filepath.Join(t.TempDir(), "last.png")
				g := &pipeline.Graph{Backend: backend}
				g.Add("first", stirrer, g.Add("cam", rig.Source{Pictures: pictures}))
				g.Add("second", stirrer, pipeline.Edge{Stage: "first", Via: asked})
				g.Add("screen", display.Display{Window: display.Never, Snapshot: path}, pipeline.Edge{Stage: "second", Via: asked})
				got := throughKernel(g, "kernel", pipeline.Edge{Stage: "second"})
				stats, want := rig.Run(t, g), stirred(stirred(pictures))
				expectPictures(t, *got, want)
				expectShown(t, path, want[12])
				switch {
				case asked == frame.AutoVia || asked == frame.EGLImage:
					expectEdge(t, stats, "second", frame.EGLImage, 0)
					expectEdge(t, stats, "screen", frame.EGLImage, 0)
				case backend == pipeline.CPU:
					expectEdge(t, stats, "second", frame.GLUpload, 2)
				default:
					expectEdge(t, stats, "second", wayOut(backend, asked), 1)
				}
			})
		}
	})
}

// The first reader has the say. The others get what they ask for all the same.
func TestAShadersReadersMayEachAskForAnotherWay(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for first := 1; first < len(askable); first++ {
			t.Run(askable[first].String(), func(t *testing.T) {
				pictures, path := noise(frame.RGBA, image.Pt(101, 33), 15), filepath.Join(t.TempDir(), "last.png")
				g := &pipeline.Graph{Backend: backend, Strict: backend == pipeline.CUDA}
				g.Add("fx", stirrer, g.Add("cam", rig.Source{Pictures: pictures}))
				var all []*[]rig.Picture
				for _, via := range slices.Concat(askable[first:], askable[:first]) {
					all = append(all, throughKernel(g, via.String(), pipeline.Edge{Stage: "fx", Via: via}))
				}
				g.Add("screen", display.Display{Window: display.Never, Snapshot: path}, pipeline.Edge{Stage: "fx"})
				stats, want := rig.Run(t, g), stirred(pictures)
				for _, got := range all {
					expectPictures(t, *got, want)
				}
				expectShown(t, path, want[14])
				if backend == pipeline.CUDA {
					expectEdge(t, stats, askable[first].String(), wayOut(backend, askable[first]), 0)
					expectEdge(t, stats, "auto", wayOut(backend, askable[first]), 0)
				}
			})
		}
	})
}

func TestDropsBehindAShaderLeaveEachFrameItsOwnPixels(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, via := range askable[1:] {
			const frames = 40
			var got []rig.Picture
			pictures, last := noise(frame.RGBA, image.Pt(33, 17), frames), make(chan struct{})
			g := &pipeline.Graph{Backend: backend}
			fx := g.Add("fx", stirrer, g.Add("cam", rig.Source{Pictures: pictures}))
			kernel := g.Add("kernel", cuda.Convert{Format: frame.BGRA}, pipeline.Edge{Stage: "fx", Via: via, Queue: 3, OnFull: pipeline.DropOldest})
			g.Add("stalled", pipeline.Sink(func(ctx context.Context, f *frame.Frame) error {
				select {
				case <-last:
				case <-ctx.Done():
				}
				return rig.Collect(&got)(ctx, f)
			}), kernel)
			g.Add("watch", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
				if f.Seq == frames-1 {
					close(last)
				}
				return nil
			}), fx)
			if e := rig.Run(t, g).Edges[1]; e.Via != wayOut(backend, via) || e.Dropped == 0 || int(e.Dropped)+len(got) != frames {
				t.Errorf("%s: %d frames dropped and %d delivered, by %s", via, e.Dropped, len(got), e.Via)
			}
			want := stirred(pictures)
			for _, p := range got {
				expectPicture(t, p, want[p.Seq])
			}
		}
	})
}

func TestAShaderGetsItsInterface(t *testing.T) {
	const head = "#version 300 es\nout vec4 color;\n"
	in, size := noise(frame.RGBA, image.Pt(1283, 7), 3), image.Pt(1283, 7)
	flat := func(c [4]byte) func(int, int) [4]byte { return func(int, int) [4]byte { return c } }
	same := func(x, y int) [4]byte { return pixel(in[2], x, y) }
	cases := map[string]struct {
		shader display.Shader
		want   func(x, y int) [4]byte // of the third frame
	}{
		"310 with locations": {display.Shader{Source: `// a comment in front
			#version 310 es
			layout(binding = 2) uniform sampler2D t; layout(location = 3) in vec2 p; layout(location = 0) out vec4 c;
			void main() { c = textureLod(t, p, 0.0); }`}, same},
		"320": {display.Shader{Source: "#version 320 es\nuniform sampler2D t; in vec2 p; out vec4 c; void main() { c = texture(t, p); }"}, same},
		"as saved on Windows": {display.Shader{Source: "\ufeff#version 100\r\n/* né\r\n*/\r\n#ifdef GL_ES\r\nprecision lowp float;\r\n#endif\r\n" +
			"uniform sampler2D t;\r\nvarying vec2 p;\r\nvoid main() { gl_FragData[0] = texture2D(t, p, 0.0); } // the end"}, same},
		"as copied from a web page": {display.Shader{Source: "#version\u00a0300 es\nuniform sampler2D t; in vec2 spare, p; out vec4 c;\n" +
			"void main() {\u200b\n\u00a0\u00a0c = texture(t, p); }"}, same},
		"written for an external texture": {display.Shader{Source: `#extension GL_OES_EGL_image_external : require
			uniform samplerExternalOES t; varying vec2 p; void main() { gl_FragColor = texture2D(t, p); }`}, same},
		"sizes, time and frame": {display.Shader{Size: image.Pt(9, 5), Source: head + `uniform vec2 size; uniform ivec2 input_size; uniform float time; uniform uint frame;
			void main() { color = vec4(size.x * 10.0 + size.y, input_size.x - 1200 + input_size.y, time * 300.0, frame) / 255.0; }`}, flat([4]byte{95, 90, 20, 2})},
		"params": {display.Shader{
			Params: map[string][]float64{"size": {7}, "n": {-3}, "on": {1}, "v": {1, 2, 3}, "m": {1, 2, 3, 4}, "k": {5, 6, 7}, "unused": {0}},
			Source: head + `#define N 3
				uniform float size, unused; uniform int n; uniform bool on; uniform vec3 v; uniform mat2 m; uniform float k[N];
				void main() { color = vec4(size - float(n), on ? v.z : 0.0, (m * vec2(10, 1)).x, k[1]) / 255.0; }`}, flat([4]byte{10, 3, 12, 6})},
		"slopes and discard": {display.Shader{Size: image.Pt(8, 6), Source: head + `in vec2 uv; uniform int frame;
			void main() { float down = dFdy(uv.y); if (frame == 2 && uv.y < 0.5) discard; color = vec4(down * 60.0, 1, 2, 3) / 255.0; }`},
			func(_, y int) [4]byte { return [][4]byte{{0, 0, 0, 255}, {10, 1, 2, 3}}[y/3] }},
		"nearest": {display.Shader{Size: size.Mul(3), Filter: cuda.Nearest, Source: head + "uniform sampler2D t; in vec2 uv; void main() { color = texture(t, uv); }"},
			func(x, y int) [4]byte { return same(x/3, y/3) }},
	}
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for name, c := range cases {
			for _, via := range map[pipeline.Backend][]frame.Via{pipeline.CPU: {frame.AutoVia}, pipeline.CUDA: {frame.AutoVia, frame.EGLStream}}[backend] {
				t.Run(name+"/"+via.String(), func(t *testing.T) {
					g := &pipeline.Graph{Backend: backend}
					g.Add("cam", rig.Source{Pictures: in})
					g.Add("fx", c.shader, pipeline.Edge{Stage: "cam", Via: via})
					got := throughKernel(g, "kernel", pipeline.Edge{Stage: "fx", Via: via})
					if e := rig.Run(t, g).Edges[1]; e.Via != wayOut(backend, via) {
						t.Errorf("it left by %s (%s)", e.Via, e.Note)
					}
					to := size
					if c.shader.Size.X > 0 {
						to = c.shader.Size
					}
					last := (*got)[2]
					expectPicture(t, last, paint(to, c.want))
					// The far corners of the two frames are the same point.
					if x, y := last.View.ToSource(float64(to.X)-0.5, float64(to.Y)-0.5); fmt.Sprintf("%.6f %.6f", x, y) != "1282.500000 6.500000" {
						t.Errorf("the corner is at %v, %v of the source", x, y)
					}
				})
			}
		}
	})
}

func TestAShaderAllocatesNothingForAFrame(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, via := range map[pipeline.Backend][]frame.Via{pipeline.CPU: askable[:1], pipeline.CUDA: askable[1:]}[backend] {
			const warm, frames = 50, 300
			var before, after runtime.MemStats
			g := &pipeline.Graph{Backend: backend, Strict: true}
			g.Add("fx", stirrer, g.Add("cam", rig.Source{Pictures: noise(frame.RGBA, image.Pt(16, 16), 1), Frames: warm + frames + 10}))
			g.Add("meter", cpuOnly{func(_ context.Context, f *frame.Frame) error {
				if into := map[uint64]*runtime.MemStats{warm: &before, warm + frames: &after}[f.Seq]; into != nil {
					runtime.ReadMemStats(into)
				}
				return nil
			}}, pipeline.Edge{Stage: "fx", Via: via})
			if rig.Run(t, g); after.Mallocs-before.Mallocs > frames/5 {
				t.Errorf("%s: %d allocations in %d frames", via, after.Mallocs-before.Mallocs, frames)
			}
		}
	})
}

func TestAGraphWithAShaderCanBeTuned(t *testing.T) {
	rig.NeedGPU(t)
	pictures := noise(frame.RGBA, image.Pt(67, 35), 5)
	var got []rig.Picture
	g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
	g.Add("sink", rig.Collect(&got), g.Add("fx", stirrer, g.Add("cam", rig.Source{Pictures: pictures})))
	decisions := 0
	if err := g.Tune(t.Context(), func([]pipeline.Trial) { decisions++ }); err != nil || decisions == 0 {
		t.Fatalf("%d decisions, and %v", decisions, err)
	}
	expectEdge(t, rig.Run(t, g), "sink", frame.EGLImage, 1)
	expectPictures(t, got, stirred(pictures))
}

// BenchmarkShader times 1080p frames from a kernel, through a shader, into a kernel.
func BenchmarkShader(b *testing.B) {
	for _, via := range askable[1:] {
		b.Run(via.String(), func(b *testing.B) {
			rig.NeedGPU(b)
			const warm = 20
			g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
			cam := g.Add("cam", rig.Source{Pictures: noise(frame.RGBA, image.Pt(16, 9), 1), Frames: warm + b.N + warm})
			g.Add("fx", stirrer, g.Add("large", cuda.Resize{Size: image.Pt(1920, 1080)}, cam))
			small := g.Add("small", cuda.Resize{Size: image.Pt(16, 9)}, pipeline.Edge{Stage: "fx", Via: via})
			g.Add("meter", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
				switch int(f.Seq) {
				case warm:
					b.ResetTimer()
				case warm + b.N:
					b.StopTimer()
				}
				return nil
			}), small)
			rig.Run(b, g)
		})
	}
}
