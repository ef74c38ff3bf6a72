package cuda

import (
	"bytes"
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// edgeTrials reads every format, writes every writable one, and has the awkward sizes.
func edgeTrials() []trial {
	odd := image.Pt(37, 23)
	all := []trial{
		{op: Convert{frame.NV12}, in: noise(frame.RGB, image.Pt(322, 9), 1)},
		{op: Resize{Size: image.Pt(322, 5)}, in: noise(frame.Gray8, image.Pt(322, 9), 2)},
		{op: Convert{frame.RGB}, in: noise(frame.I420, image.Pt(404, 10), 3)},
		{op: Convert{frame.I420}, in: noise(frame.NV12, image.Pt(321, 241), 4)},
		{op: Convert{frame.RGBA}, in: noise(frame.NV12, odd, 5)},
		{op: Resize{Size: image.Pt(19, 11)}, in: noise(frame.NV12, odd, 6)},
		{op: Resize{Size: image.Pt(50, 50), Filter: Bicubic, Fit: Letterbox}, in: noise(frame.Gray16, odd, 7)},
		{op: Resize{Size: image.Pt(9, 9), Filter: Area}, in: noise(frame.BGR, odd, 8)},
		{op: Undistort{}, in: noise(frame.I420, odd, 9), camera: lens(frame.PlumbBob, odd, 0.05)},
		{op: Undistort{}, in: noise(frame.BGRA, odd, 10), camera: lens(frame.Fisheye, odd, 0.05)},
		{op: Resize{Size: image.Pt(1, 1), Filter: Nearest}, in: noise(frame.RGBA, odd, 11)},
		{op: imageNet, in: noise(frame.NV12, odd, 12)},
		{op: Crop{X: 2, Y: 4, Size: image.Pt(33, 17)}, in: noise(frame.NV12, odd, 13)},
		{op: Rotate{Degrees: 90}, in: noise(frame.RGBA, odd, 14)},
		{op: Warp{Matrix: keystone}, in: noise(frame.Gray8, odd, 15)},
		{op: Debayer{Gamma: 2.2}, in: noise(frame.Bayer(frame.GRBG, 16), odd, 16)},
		{op: Blur{Radius: 2}, in: noise(frame.NV12, image.Pt(48, 34), 13)},
		{op: Sobel{}, in: noise(frame.Gray8, odd, 14)},
		{op: Morphology{Op: MorphGradient}, in: noise(frame.RGBA, odd, 15)},
	}
	for p := frame.NV21; p < frame.Tensor; p++ {
		all = append(all, trial{op: Convert{writable[int(p)%len(writable)]}, in: noise(p, odd, int(p))})
	}
	return all
}

// route is a trial in a graph, with two pictures so that a stale buffer shows.
type route struct {
	trial
	pictures, want []rig.Picture
}

// TestOperatorsOnEveryEdge puts each memory and hand-over in front of an operator, and also
// between it and a second, which copies.
func TestOperatorsOnEveryEdge(t *testing.T) {
	cpu := newHarness(t, pipeline.CPU)
	var routes []route
	for i, c := range edgeTrials() {
		r := route{trial: c, pictures: []rig.Picture{c.in, noise(c.in.Format.Pixel, c.in.Format.Size, 100+i)}}
		r.pictures[1].Format = c.in.Format
		for n, picture := range r.pictures {
			c.in = picture
			r.want = append(r.want, cpu.run(c, 0))
			switch c.op.(type) {
			case Convert, Resize, Undistort, Tensor: // the suite compares the others with OpenCV
				c.check(t, r.want[n])
			}
		}
		routes = append(routes, r)
	}
	edges := []pipeline.Edge{{Via: frame.EGLStream}, {Via: frame.EGLImage}, {Via: frame.EGLStream, Memory: frame.ZeroCopy}}
	for _, m := range rig.Memories {
		edges = append(edges, pipeline.Edge{Via: frame.Direct, Memory: m})
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, e := range edges {
			t.Run(fmt.Sprintf("%s,%s", e.Via, e.Memory), func(t *testing.T) { runOnEdge(t, b, e, routes) })
		}
	})
}

func runOnEdge(t *testing.T, b pipeline.Backend, edge pipeline.Edge, routes []route) {
	const frames = 7 // enough to use a pool's buffers again
	g := pipeline.New()
	g.Backend = b
	got := make([][]rig.Picture, 2*len(routes))
	tested := map[string]bool{} // by reader
	for i := range got {
		r, between := routes[i/2], i%2 == 1
		name := func(role string) string { return fmt.Sprint(role, i) }
		to := r.want[0].Format.Pixel
		last := g.Add(name("source"), rig.Source{Pictures: r.pictures, Frames: frames, Pad: i % 5, View: *r.feed().View})
		if between && to != frame.Tensor {
			g.Add(name("op"), r.op, last)
			edge.Stage, tested[name("copy")] = name("op"), true
			last = g.Add(name("copy"), Convert{to}, edge)
		} else {
			arrays := to != frame.Tensor && plan(t, r.op, r.feed()).Arrays
			edge.Stage, tested[name("op")] = name("source"), arrays || edge.Via != frame.EGLImage
			last = g.Add(name("op"), r.op, edge)
		}
		g.Add(name("sink"), rig.Collect(&got[i]), last)
	}
	for _, e := range rig.Run(t, g).Edges {
		wrongMemory := edge.Memory != frame.AutoMemory && e.Memory != edge.Memory
		if b == pipeline.CUDA && tested[e.To] && (e.Via != edge.Via || wrongMemory) {
			t.Errorf("%s to %s (%s) went by %s in %s memory: %s", e.From, e.To, e.Format, e.Via, e.Memory, e.Note)
		}
	}
	for i, pictures := range got {
		r, where := routes[i/2], [...]string{"before", "after"}[i%2]
		if len(pictures) != frames {
			t.Errorf("%s, with the edge %s it: %d frames, want %d", r, where, len(pictures), frames)
		}
		for n, picture := range pictures {
			if want := r.want[n%2]; !slices.EqualFunc(picture.Planes, want.Planes, bytes.Equal) {
				compare(t, fmt.Sprintf("%s, with the edge %s it, frame %d", r, where, n), picture, numbers(want), oneLevel(want.Format))
			}
		}
	}
}
