package cuda

import (
	"fmt"
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// chain plans operators one after another, and also joins their jobs if it can.
func chain(t testing.TB, in pipeline.Feed, ops ...pipeline.Operator) (apart []sampling, joined sampling, ok bool) {
	t.Helper()
	ok = true
	for i, op := range ops {
		c := plan(t, op, in)
		in.Format, in.View = c.Format, c.View
		apart = append(apart, c.Work.(sampling))
		if i == 0 {
			joined = apart[0]
		} else if ok {
			joined.job, ok = joined.job.Then(apart[i].job)
		}
	}
	return apart, joined, ok
}

// slope is a grey picture that rises evenly, so that resampling it twice changes nothing.
func slope(p frame.Pixel, size image.Point) rig.Picture {
	picture := noise(p, size, 0)
	for plane, data := range picture.Planes {
		rowBytes, _ := picture.Format.Plane(plane)
		for i := range data {
			data[i] = 128
			if plane == 0 {
				data[i] = byte(30 + i%rowBytes*size.X/rowBytes*2 + i/rowBytes)
			}
		}
	}
	return picture
}

func TestJoinedJobsKeepPositionsAndBorders(t *testing.T) {
	size, small := image.Pt(72, 48), image.Pt(30, 26)
	levels := Tensor{Scale: 1}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h := newHarness(t, b)
		for _, c := range []struct {
			borders bool // the lens shows black; then the chain must sample at whole pixels to match
			ops     []pipeline.Operator
		}{
			{false, []pipeline.Operator{Convert{frame.RGB}, Undistort{}, Resize{Size: small}, levels}},
			{false, []pipeline.Operator{Undistort{}, Resize{Size: small, Fit: Letterbox}, Convert{frame.BGRA}}},
			{false, []pipeline.Operator{Resize{Size: image.Pt(100, 90), Fit: CropToFit}, Resize{Size: small}, levels}},
			{true, []pipeline.Operator{Undistort{}, Resize{Size: size.Div(3)}, levels}},
			{true, []pipeline.Operator{Resize{Size: small, Fit: CropToFit}, Undistort{}, Convert{frame.RGB}}},
		} {
			for _, p := range []frame.Pixel{frame.NV12, frame.RGBA} {
				first := trial{in: slope(p, size), camera: lens(frame.PlumbBob, size, 0.05)}
				if !c.borders {
					first.camera.Rectified = nil
				}
				what := fmt.Sprintf("%+v of %s", c.ops, p)
				apart, joined, ok := chain(t, first.feed(), c.ops...)
				if !ok {
					t.Fatalf("%s was not joined", what)
				}
				want := first.in
				for _, work := range apart {
					want = h.work(what, work, want, aligned)
				}
				compare(t, what, h.work(what, joined, first.in, aligned), numbers(want), 1.6)
			}
		}
	})
}

func TestJobsStayApartWhereJoiningWouldShow(t *testing.T) {
	size := image.Pt(64, 48)
	half, large := Resize{Size: size.Div(2)}, Resize{Size: size.Mul(2)}
	for name, ops := range map[string][]pipeline.Operator{
		"area":               {Undistort{}, Resize{Size: half.Size, Filter: Area}},
		"a second shrink":    {half, Undistort{}, Resize{Size: size.Div(4)}},
		"detail thrown away": {half, large},
		"a second lens":      {Undistort{}, Undistort{}},
		"bars in between":    {Resize{Size: image.Pt(64, 64), Fit: Letterbox}, large},
		"grey in between":    {Convert{frame.Gray8}, Convert{frame.RGB}},
		"4:2:0 in between":   {Convert{frame.NV12}, large},
		"alpha thrown away":  {Convert{frame.RGB}, Convert{frame.RGBA}},
	} {
		in := trial{in: noise(frame.RGBA, size, 0), camera: lens(frame.PlumbBob, size, 0)}.feed()
		if _, _, ok := chain(t, in, ops...); ok {
			t.Errorf("joined despite %s", name)
		}
	}
	for from, lasts := range map[frame.Pixel][]pipeline.Operator{
		frame.NV12:   {Convert{frame.Gray8}, Convert{frame.Gray16}, Tensor{Order: OrderGray}},
		frame.Gray16: {Convert{frame.Gray16}},
	} {
		for _, last := range lasts {
			if _, _, ok := chain(t, trial{in: noise(from, size, 0)}.feed(), Convert{frame.RGB}, last); ok {
				t.Errorf("%s skipped RGB on its way to %+v", from, last)
			}
		}
	}
}

func BenchmarkCPUAt1080p(b *testing.B) {
	size, small := image.Pt(1920, 1080), image.Pt(640, 360)
	for _, c := range []struct {
		name string
		from frame.Pixel
		ops  []pipeline.Operator
	}{
		{"nv12-to-rgba", frame.NV12, []pipeline.Operator{Convert{frame.RGBA}}},
		{"yuy2-to-rgba", frame.YUY2, []pipeline.Operator{Convert{frame.RGBA}}},
		{"resize-nv12", frame.NV12, []pipeline.Operator{Resize{Size: small}}},
		{"area-nv12", frame.NV12, []pipeline.Operator{Resize{Size: small, Filter: Area}}},
		{"undistort-nv12", frame.NV12, []pipeline.Operator{Undistort{}}},
		{"undistort-rgba", frame.RGBA, []pipeline.Operator{Undistort{}}},
		{"undistort-yuy2", frame.YUY2, []pipeline.Operator{Undistort{}}},
		{"joined-reference-job", frame.NV12, []pipeline.Operator{Undistort{}, Tensor{Size: small}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			h := newHarness(b, pipeline.CPU)
			first := trial{in: noise(c.from, size, 0), camera: lens(frame.PlumbBob, size, 0)}
			first.camera.Rectified = nil
			_, work, _ := chain(b, first.feed(), c.ops...)
			w, err := work.Start(&h.env)
			h.must(err)
			in, out := []*frame.Frame{first.in.Frame()}, rig.NewPicture(work.job.To).Frame()
			for b.Loop() {
				h.must(w.Process(b.Context(), in, out))
			}
		})
	}
}
