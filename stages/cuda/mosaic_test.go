package cuda

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

func tileOf(whole rig.Picture, r image.Rectangle) rig.Picture {
	part, from := rig.NewPicture(frame.Format{Pixel: whole.Format.Pixel, Size: r.Size(), Color: whole.Format.Color}), whole.Frame()
	for i := range part.Planes {
		left, above := frame.Format{Pixel: whole.Format.Pixel, Size: r.Min}.Plane(i)
		rowBytes, rows := part.Format.Plane(i)
		for y := range rows {
			copy(part.Planes[i][y*rowBytes:][:rowBytes], from.Row(i, above+y)[left:])
		}
	}
	return part
}

// The inputs have every format, and each tile is held to the reference's resize of its input.
func TestMosaicScalesEachInputIntoItsTile(t *testing.T) {
	const inputs, frames = 17, 5
	side := image.Pt(48, 26)
	edges := []pipeline.Edge{{Via: frame.EGLStream}}
	for _, m := range rig.Memories {
		edges = append(edges, pipeline.Edge{Memory: m})
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for n, format := range writable {
			m := Mosaic{Size: image.Pt(5*side.X+n%2, 4*side.Y+n%2), Format: format, Fit: new(Fit(n % 3))}
			var in []rig.Picture
			var from []pipeline.Input
			g := &pipeline.Graph{Backend: b}
			for i := range inputs {
				in = append(in, noise(frame.Pixel(1+i), []image.Point{{64, 48}, side, {21, 77}, {1, 1}, {130, 20}}[(i+n)%5], i))
				edge := edges[(i+n)%len(edges)]
				edge.Stage = fmt.Sprint("cam", i)
				g.Add(edge.Stage, rig.Source{Pictures: in[i:], Frames: frames, Pad: i % 3})
				from = append(from, edge)
			}
			var got []rig.Picture
			g.Add("sink", rig.Collect(&got), g.Add("wall", m, from...).In(readable(rig.Memories[n%len(rig.Memories)])))
			if rig.Run(t, g); len(got) != frames || got[0].Source != "wall" {
				t.Fatalf("%d frames came, not %d of a new source", len(got), frames)
			}
			for i := range 20 {
				r := image.Rectangle{Max: side}.Add(image.Pt(i%5*side.X, i/5*side.Y))
				r.Max = r.Max.Add(image.Pt(i%5/4, i/15).Mul(n % 2))
				want := flatRGBA(r.Size(), color.Black)
				if i < inputs {
					want = in[i]
				}
				tile, tolerance := tileOf(got[frames-1], r), 0.6
				if format == frame.Gray16 {
					tolerance = 26
				}
				scaled := decode(want).resize(Resize{Size: r.Size(), Fit: *m.Fit})
				compare(t, fmt.Sprintf("tile %d, of %s", i, want.Format), tile, encode(scaled, tile.Format, want.Format.Color.Matrix), tolerance)
			}
		}
	})
}

func TestMosaicMarksTheTileOfALostCamera(t *testing.T) {
	blue := color.RGBA{B: 255, A: 255}
	pictures := []rig.Picture{flatRGBA(image.Pt(32, 24), blue)}
	synctest.Test(t, func(t *testing.T) {
		var got []rig.Picture
		g := &pipeline.Graph{Backend: pipeline.CPU}
		steady := g.Add("steady", rig.Source{Pictures: pictures, Frames: 30, FPS: 10, Live: true})
		brief := g.Add("brief", rig.Source{Pictures: pictures, Frames: 5, FPS: 10, Live: true})
		g.Add("sink", rig.Collect(&got), g.Add("wall", Mosaic{Size: image.Pt(320, 120), Timeout: 500 * time.Millisecond}, steady, brief))
		rig.Run(t, g)
		for _, p := range got {
			count := map[bool]map[color.RGBA]int{false: {}, true: {}}
			for n := range 320 * 120 {
				count[n%320 >= 160][asImage(p).RGBAAt(n%320, n/320)]++
			}
			left, right := count[false], count[true]
			marked := right[blue] == 0 && right[color.RGBA(lostMark)] > 500
			if left[blue] != 160*120 || p.Time < 850*time.Millisecond && right[blue] != 160*120 || p.Time > 950*time.Millisecond && !marked {
				t.Errorf("at %v the tiles have %d and %d pixels of their cameras", p.Time, left[blue], right[blue])
			}
		}
		if len(got) < 30 {
			t.Errorf("%d frames came", len(got))
		}
	})
}

// One input has yet to come, and the other is lost and comes back.
func TestMosaicsMarksComeAndGo(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		in := noise(frame.NV12, image.Pt(64, 48), 0)
		c, err := Mosaic{Size: image.Pt(301, 99), Format: frame.I420, Labels: true}.Plan([]pipeline.Feed{trial{in: in}.feed(), {}}, nil)
		run := func(b pipeline.Backend) (got [][]float64) {
			h := newHarness(t, b)
			h.must(err)
			w, err := c.Work.Start(&h.env)
			h.must(err)
			f := h.place(0, in.Format, pooled)
			frame.CopyPixels(f, in.Frame())
			for _, f := range []*frame.Frame{f, nil, f} {
				out := h.place(1, c.Format, pooled)
				h.must(w.Process(t.Context(), []*frame.Frame{f, nil}, out))
				h.must(h.wait())
				got = append(got, numbers(rig.Snapshot(out)))
			}
			h.must(w.Close())
			return got
		}
		got, want := run(b), run(pipeline.CPU)
		near := func(a, b float64) bool { return max(a-b, b-a) <= 1 }
		if !slices.Equal(got[0], got[2]) || slices.Equal(got[0], got[1]) || !slices.EqualFunc(slices.Concat(got...), slices.Concat(want...), near) {
			t.Error("the mark does not come and go as on the CPU")
		}
	})
}

func TestMosaicMatchesTimesWithinATolerance(t *testing.T) {
	var got []rig.Picture
	g := &pipeline.Graph{Backend: pipeline.CPU}
	var shades []rig.Picture
	for i := range 6 {
		shades = append(shades, flatRGBA(image.Pt(16, 16), color.Gray{Y: uint8(i)}))
	}
	fast, slow := g.Add("fast", rig.Source{Pictures: shades, FPS: 30}), g.Add("slow", rig.Source{Pictures: shades[:3], FPS: 15})
	g.Add("sink", rig.Collect(&got), g.Add("wall", Mosaic{Size: image.Pt(32, 16), Tolerance: time.Millisecond}, fast, slow))
	rig.Run(t, g)
	var met []uint8
	for _, p := range got {
		met = append(met, asImage(p).RGBAAt(8, 8).R, asImage(p).RGBAAt(24, 8).R)
	}
	if !slices.Equal(met, []uint8{0, 0, 2, 1, 4, 2}) {
		t.Errorf("the frames met as %v", met)
	}
}

func TestMosaicAndOverlayKeepTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string {
		return "^Test(MosaicScalesEachInputIntoItsTile|OverlayOnEveryBackendAndMemory)$/cuda/(auto|managed|zero-copy|device)"
	})
}
