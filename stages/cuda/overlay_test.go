package cuda

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// spotter passes its input on with what a function finds in it.
type spotter func(f *frame.Frame) []frame.Detection

func spotting(found ...frame.Detection) spotter {
	return func(*frame.Frame) []frame.Detection { return found }
}

func (spotter) Spec() pipeline.Spec { return pipeline.Spec{Type: "spotter"} }

func (s spotter) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	find := func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		out.Results.Detections = append(out.Results.Detections, s(in[0])...)
		return nil
	}
	return pipeline.Contract{Access: pipeline.Untouched, Passes: true, Work: pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) {
		return pipeline.WorkerFunc(find), nil
	})}, nil
}

// overlaid runs an overlay on the harness, with results that lie in the pixels of a view's source.
func (h *harness) overlaid(o Overlay, in rig.Picture, view *frame.View, pad int, found ...frame.Detection) rig.Picture {
	c := plan(h.t, o, pipeline.Feed{Format: in.Format, View: view})
	return h.process("overlay on "+in.Format.String(), pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		w, err := c.Work.Start(env)
		return foundBefore{w, found}, err
	}), c.Format, in, pad)
}

type foundBefore struct {
	pipeline.Worker
	found []frame.Detection
}

func (f foundBefore) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	out.Results.Detections = f.found
	return f.Worker.Process(ctx, in, out)
}

func asImage(p rig.Picture) *image.RGBA {
	return &image.RGBA{Pix: p.Planes[0], Stride: 4 * p.Format.Size.X, Rect: image.Rectangle{Max: p.Format.Size}}
}

func flatRGBA(size image.Point, c color.Color) rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.RGBA, Size: size})
	draw.Draw(asImage(p), asImage(p).Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return p
}

// Go's own drawing gives the expected picture.
func TestOverlayDrawsBoxesLabelsTextAndTime(t *testing.T) {
	size := image.Pt(200, 150)
	got := newHarness(t, pipeline.CPU).overlaid(Overlay{Text: "%s {x} $HOME\r\nCafe\u0301\tЖ\x1b門", TextSize: 18}, flatRGBA(size, color.Gray{Y: 200}), &frame.View{}, 0,
		frame.Detection{Label: "cat", Score: 0.874, Box: frame.Box{59.5, 99.5, 149.5, 139.5}})

	want := flatRGBA(size, color.Gray{Y: 200})
	fill := func(r image.Rectangle, c color.Color) {
		draw.Draw(asImage(want), r, image.NewUniform(c), image.Point{}, draw.Over)
	}
	parsed, _ := opentype.Parse(gomedium.TTF)
	face, _ := opentype.NewFace(parsed, &opentype.FaceOptions{Size: 18, DPI: 72, Hinting: font.HintingFull})
	caption := func(text string, x, y int, ink, plate color.Color) {
		fill(image.Rect(x, y, x+font.MeasureString(face, text).Round()+12, y+24), plate)
		(&font.Drawer{Dst: asImage(want), Src: image.NewUniform(ink), Face: face, Dot: fixed.P(x+6, y+18)}).DrawString(text)
	}
	green := color.RGBA{64, 255, 64, 255}
	fill(image.Rect(59, 99, 151, 141), green)
	fill(image.Rect(61, 101, 149, 139), color.Gray{Y: 200})
	caption("cat 87%", 59, 77, color.Black, green)
	for i, line := range []string{"00:00:00.000", "%s {x} $HOME", "Café Ж\ufffd\ufffd"} {
		caption(line, 0, 24*i, color.White, color.NRGBA{A: 176})
	}
	compare(t, "overlay", got, numbers(want), 1.5)
}

func TestOverlayWritesPositionsAndLabels(t *testing.T) {
	for d, want := range map[time.Duration]string{
		time.Second / 15: "00:00:00.067", 59*time.Minute + 59999600*time.Microsecond: "01:00:00.000", 123*time.Hour + 61*time.Second: "123:01:01.000",
	} {
		if got := string(appendPosition(nil, d)); got != want {
			t.Errorf("%v is written %q, want %q", d, got, want)
		}
	}
	for want, d := range map[string]frame.Detection{"class 7 100%": {Class: 7, Score: 3}, "dog": {Label: "dog", Score: math.NaN()}} {
		if got := string(appendLabel(nil, &d)); got != want {
			t.Errorf("%+v is labelled %q, want %q", d, got, want)
		}
	}
}

var (
	slanted     = &frame.View{Steps: []frame.Step{{Matrix: frame.Matrix{{0.9, 0.3, -4}, {-0.3, 0.9, 9}, {0, 0, 1}}}}}
	unrulyFinds = []frame.Detection{
		{Label: "cat", Score: 0.5, Box: frame.Box{3, 2, 41, 30}},
		{Label: strings.Repeat("long\xff", 500), Class: -3, Box: frame.Box{-1e12, 20, 300, 1e30}},
		{Class: 2, Box: frame.Box{200, 200, 100, 100}},
		{Class: 3, Box: frame.Box{5, 5, 5, 5}},
		{Box: frame.Box{math.NaN(), 0, math.Inf(1), 4}},
	}
)

// Each format is held to the RGBA picture in that format. The ground is flat and the sizes are
// odd, so a wrong plane, channel or edge shows.
func TestOverlayKeepsTheFormat(t *testing.T) {
	cpu := newHarness(t, pipeline.CPU)
	ground := flatRGBA(image.Pt(131, 97), color.RGBA{90, 120, 160, 255})
	o, found := Overlay{Text: "Ag"}, frame.Detection{Class: 4, Box: frame.Box{40, 30, 160, 80}}
	for i, p := range writable {
		f := noise(p, ground.Format.Size, i).Format
		inFormat := func(rgba rig.Picture) []float64 { return encode(decode(rgba), f, frame.BT601) }
		in := rig.NewPicture(f)
		samples := inFormat(ground)
		for _, plane := range in.Planes {
			for at := 0; at < len(plane); at, samples = at+numberBytes(f), samples[1:] {
				if v := int(samples[0] + 0.5); p == frame.Gray16 {
					plane[at], plane[at+1] = byte(v), byte(v>>8)
				} else {
					plane[at] = byte(v)
				}
			}
		}
		got, want := cpu.overlaid(o, in, slanted, 0, found), inFormat(cpu.overlaid(o, ground, slanted, 0, found))
		sum, moved, before := 0.0, 0.0, numbers(in)
		for n, v := range numbers(got) {
			sum, moved = sum+math.Abs(v-want[n]), moved+math.Abs(before[n]-want[n])
		}
		// Where two shapes share a chroma sample, they are blended one after the other.
		if got.Format != f || sum > moved/20 {
			t.Errorf("%s gave %s, off by %.0f in all, of the %.0f that was drawn", f, got.Format, sum, moved)
		}
	}
}

func TestOverlayOnEveryBackendAndMemory(t *testing.T) {
	o := Overlay{Text: "Gate 3"}
	native := append([]frame.Pixel{frame.NV21, frame.I422, frame.I444, frame.BGRX}, writable...)
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		t.Run("rows", func(t *testing.T) {
			cpu, h := newHarness(t, pipeline.CPU), newHarness(t, b)
			for i, p := range slices.Concat(native, native[4:]) {
				in := noise(p, awkward[(i+i/len(native))%len(awkward)], i)
				compare(t, "nothing drawn", h.overlaid(Overlay{Time: new(false)}, in, slanted, pooled), numbers(in), 0)
				want := numbers(cpu.overlaid(o, in, slanted, 0, unrulyFinds...))
				for _, pad := range []int{aligned, pooled, 1} {
					h.stream.narrowed = pad == aligned
					compare(t, fmt.Sprintf("%s, padded by %d", in.Format, pad), h.overlaid(o, in, slanted, pad, unrulyFinds...), want, 0)
				}
			}
		})
		for i, memory := range rig.Memories {
			t.Run(memory.String(), func(t *testing.T) {
				in := noise([]frame.Pixel{frame.NV12, frame.YUY2, frame.RGB, frame.I420, frame.Gray16}[i], image.Pt(322, 242), i)
				run := func(b pipeline.Backend, memory frame.Memory) (got []rig.Picture) {
					g := &pipeline.Graph{Backend: b}
					cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{in}, Frames: 6})
					// The list grows from frame to frame, and new glyphs come.
					found := g.Add("find", spotter(func(f *frame.Frame) []frame.Detection { return slices.Repeat(unrulyFinds[:3], int(f.Seq*f.Seq)) }), cam)
					g.Add("sink", rig.Collect(&got), g.Add("draw", o, cam.In(memory), found).In(readable(memory)))
					rig.Run(t, g)
					return got
				}
				got := run(b, memory)
				for n, want := range run(pipeline.CPU, frame.Host) {
					compare(t, fmt.Sprint("frame ", n), got[n], numbers(want), 1)
				}
			})
		}
	})
}

// readable is a memory in which a sink gets pixels, and not only pointers.
func readable(m frame.Memory) frame.Memory {
	if m == frame.DeviceMemory {
		return frame.Host
	}
	return m
}

// The box is that of a white patch. Wherever the stages move the patch, the outline must lie
// on its edge, all the way round.
func TestOverlayFollowsThePictureThroughItsGeometry(t *testing.T) {
	size := image.Pt(320, 240)
	in := flatRGBA(size, color.Black)
	draw.Draw(asImage(in), image.Rect(60, 50, 250, 130), image.White, image.Point{}, draw.Src)
	for name, c := range map[string]struct {
		lens   frame.Lens
		stages []pipeline.Operator
	}{
		"letterbox":     {stages: []pipeline.Operator{Resize{Size: image.Pt(400, 150), Fit: Letterbox}}},
		"cut off":       {stages: []pipeline.Operator{Resize{Size: image.Pt(100, 240), Fit: CropToFit}}},
		"lens":          {frame.PlumbBob, []pipeline.Operator{Undistort{}}},
		"rational lens": {frame.Rational, []pipeline.Operator{Resize{Size: image.Pt(400, 300)}, Undistort{}}},
		"fisheye":       {frame.Fisheye, []pipeline.Operator{Undistort{}, Resize{Size: image.Pt(300, 300)}}},
	} {
		var plain, drawn []rig.Picture
		g := &pipeline.Graph{Backend: pipeline.CPU}
		last := g.Add("cam", rig.Source{Pictures: []rig.Picture{in}, View: frame.View{Camera: lens(c.lens, size, 0.05)}})
		found := g.Add("find", spotting(frame.Detection{Box: frame.Box{59.5, 49.5, 249.5, 129.5}}), last)
		for i, s := range c.stages {
			last = g.Add(fmt.Sprint("move", i), s, last)
		}
		g.Add("plain", rig.Collect(&plain), last)
		g.Add("drawn", rig.Collect(&drawn), g.Add("draw", Overlay{Time: new(false), Labels: new(false), LineWidth: 4}, last, found))
		rig.Run(t, g)
		before, after := asImage(plain[0]), asImage(drawn[0])
		nearEdge := func(p image.Point, reach int) bool {
			around := image.Rectangle{Min: p, Max: p.Add(image.Pt(1, 1))}.Inset(-reach).Intersect(before.Rect)
			for n := range around.Dx() * around.Dy() {
				if (before.RGBAAt(around.Min.X+n%around.Dx(), around.Min.Y+n/around.Dx()).R > 127) != (before.RGBAAt(p.X, p.Y).R > 127) {
					return true
				}
			}
			return false
		}
		var edge, bare, stray int
		for n := range len(before.Pix) / 4 {
			p := image.Pt(n%before.Rect.Dx(), n/before.Rect.Dx())
			c := after.RGBAAt(p.X, p.Y)
			green := int(c.G) > int(c.R)+64
			if nearEdge(p, 1) {
				if edge++; !green {
					bare++
				}
			} else if green && p.In(before.Rect.Inset(4)) && !nearEdge(p, 4) {
				stray++
			}
		}
		if edge < 200 || bare > 4 || stray > 0 {
			t.Errorf("%s: %d of the patch's %d edge pixels have no outline, and %d of the outline's lie elsewhere", name, bare, edge, stray)
		}
	}
}

func TestOverlayTakesTheSameFramesResultsOrTheLatest(t *testing.T) {
	for _, c := range []struct {
		live bool
		join OverlayJoin
		own  bool
	}{{false, AutoJoin, true}, {true, AutoJoin, false}, {true, JoinSequence, true}} {
		synctest.Test(t, func(t *testing.T) {
			var got []rig.Picture
			g := &pipeline.Graph{Backend: pipeline.CPU}
			cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{flatRGBA(image.Pt(64, 16), color.Black)}, Frames: 20, Live: c.live})
			found := g.Add("find", spotter(func(f *frame.Frame) []frame.Detection {
				time.Sleep(80 * time.Millisecond)
				return []frame.Detection{{Class: int(f.Seq), Box: frame.Box{float64(3 * f.Seq), -9, 99, 99}}}
			}), cam)
			g.Add("sink", rig.Collect(&got), g.Add("draw", Overlay{Join: c.join, Time: new(false), Labels: new(false), LineWidth: 1}, cam, found))
			rig.Run(t, g)
			if all := len(got) == 20; all != (!c.live || !c.own) {
				t.Errorf("%+v: %d frames came", c, len(got))
			}
			for _, p := range got[4:] {
				of := p.Results.Detections[0].Class
				if (of == int(p.Seq)) != c.own || asImage(p).RGBAAt(3*of, 8).G == 0 {
					t.Errorf("%+v: frame %d has the results of %d, or they are not drawn", c, p.Seq, of)
				}
			}
		})
	}
}

func TestOverlayAndMosaicRefuseWhatTheyCannotDo(t *testing.T) {
	feed := func(source string, p frame.Pixel) pipeline.Feed {
		return pipeline.Feed{Source: source, Format: frame.Format{Pixel: p, Size: image.Pt(8, 8)}, View: &frame.View{}}
	}
	two := []pipeline.Feed{feed("left", frame.RGB), feed("right", frame.RGB)}
	for want, c := range map[string]struct {
		op pipeline.Operator
		in []pipeline.Feed
	}{
		"pixels of right, but the picture comes from left": {Overlay{Join: JoinLatest}, two},
		"not a picture":          {Overlay{}, []pipeline.Feed{feed("left", frame.Tensor)}},
		"not a picture; read":    {Mosaic{}, []pipeline.Feed{two[0], feed("right", frame.Tensor)}},
		"1 names for 2 inputs":   {Mosaic{Names: []string{"a"}}, two},
		"make it 32x16 at least": {Mosaic{Size: image.Pt(31, 99)}, two},
	} {
		if _, err := c.op.Plan(c.in, &pipeline.Machine{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", c.op, err, want)
		}
	}
}

func TestOverlayAndMosaicAllocateNothing(t *testing.T) {
	h := newHarness(t, pipeline.CPU)
	feed := pipeline.Feed{Format: noise(frame.NV12, image.Pt(64, 48), 0).Format, View: slanted, Live: true}
	for _, op := range []pipeline.Operator{Overlay{Text: "門"}, Mosaic{Size: image.Pt(64, 48), Labels: true}} {
		c := plan(t, op, feed)
		w, err := c.Work.Start(&h.env)
		h.must(err)
		in, out, ctx := []*frame.Frame{h.place(0, feed.Format, 0)}, h.place(1, c.Format, 0), t.Context()
		out.Results.Detections, out.Captured = unrulyFinds, time.Now()
		if n := testing.AllocsPerRun(20, func() { err = w.Process(ctx, in, out) }); n > 0 || err != nil {
			t.Errorf("%T allocates %v times a frame: %v", op, n, err)
		}
		h.must(w.Close())
	}
}
