package stages_test

import (
	"bytes"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/output"
)

func TestWhereFusionStops(t *testing.T) {
	size := image.Pt(320, 180)
	rect, err := bench.Undistort(t.TempDir(), size)
	if err != nil {
		t.Fatal(err)
	}
	half, quarter := cuda.Resize{Size: size.Div(2)}, cuda.Resize{Size: size.Div(4)}
	for name, c := range map[string]struct {
		first, second  pipeline.Stage
		edge           pipeline.Edge
		tapped, noFuse bool
		why            string // empty if they fuse
	}{
		"undistort and resize": {first: rect, second: half},
		"resize and tensor":    {first: half, second: cuda.Tensor{}},
		"convert and resize":   {first: cuda.Convert{Format: frame.RGB}, second: half},
		"max_fps":              {first: rect, second: half, edge: pipeline.Edge{MaxFPS: 5}},
		"area":                 {first: rect, second: cuda.Resize{Size: size.Div(2), Filter: cuda.Area}, why: "another picture"},
		"a second downscale":   {first: half, second: quarter, why: "another picture"},
		"a lossy format":       {first: cuda.Convert{Format: frame.Gray8}, second: cuda.Convert{Format: frame.RGB}, why: "another picture"},
		"a second reader":      {first: rect, second: half, tapped: true, why: "first has other readers"},
		"memory":               {first: rect, second: half, edge: pipeline.Edge{Memory: pipeline.DeviceMemory}, why: "names its memory"},
		"via":                  {first: rect, second: half, edge: pipeline.Edge{Via: frame.Direct}, why: "names its memory"},
		"a queue":              {first: rect, second: half, edge: pipeline.Edge{Queue: 2}, why: "frames wait"},
		"fuse: false":          {first: rect, second: half, noFuse: true, why: "fuse is false"},
	} {
		g := &pipeline.Graph{NoFuse: c.noFuse}
		first := g.Add("first", c.first, g.Add("cam", rig.Source{Pictures: []rig.Picture{rig.NewPicture(bench.NV12(size))}}))
		c.edge.Stage = "first"
		if g.Add("second", c.second, c.edge); c.tapped {
			g.Add("tap", output.Discard{}, first)
		}
		orin, _ := pipeline.Board("orin")
		p, err := g.Plan(t.Context(), orin)
		if err != nil {
			t.Fatal(err)
		}
		if e := p.Edges[1]; e.Fused != (c.why == "") || !strings.Contains(e.Note, c.why) || len(p.Stages) != len(p.Edges)+1 {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestADisplaysConversionJoinsTheLaunchBeforeIt(t *testing.T) {
	g := pipeline.New()
	g.Add("small", cuda.Resize{Size: image.Pt(64, 32)}, g.Add("cam", rig.Source{Pictures: []rig.Picture{rig.NewPicture(bench.NV12(image.Pt(128, 64)))}}))
	g.Add("screen", display.Display{}, pipeline.Edge{Stage: "small", Via: frame.EGLStream, Queue: 3})
	orin, _ := pipeline.Board("orin")
	p, err := g.Plan(t.Context(), orin)
	if err != nil {
		t.Fatal(err)
	}
	// Four NV12 inputs on the GPU and six RGBA outputs, with no small NV12 frames between.
	if e := p.Edges[1]; e.Copies != 0 || e.Queue != 3 || e.Format != "rgba 64x32" || p.PoolBytes != 4*128*96+6*256*32 {
		t.Errorf("%+v", p)
	}
}

func referenceJob(t *testing.T, g *pipeline.Graph, source rig.Source, edge pipeline.Edge) (got []rig.Picture, stats pipeline.Stats) {
	job, err := bench.Reference(t.TempDir(), source.Pictures[0].Format.Size, image.Pt(160, 90))
	if err != nil {
		t.Fatal(err)
	}
	job.Stages[3] = cuda.Tensor{DType: frame.Uint8}
	edge.Stage = "cam"
	g.Add("cam", source)
	for i, stage := range job.Stages {
		g.Add(fmt.Sprint("stage", i), stage, edge)
		edge.Stage = fmt.Sprint("stage", i)
	}
	g.Add("end", rig.Collect(&got), pipeline.Edge{Stage: edge.Stage})
	stats = rig.Run(t, g)
	return got, stats
}

func TestFusedStagesKeepThePictureTheViewAndTheirCounts(t *testing.T) {
	smooth := rig.NewPicture(bench.NV12(image.Pt(480, 270)))
	pixels := bench.Smooth(smooth.Format)
	copy(smooth.Planes[1], pixels[copy(smooth.Planes[0], pixels):])
	source := rig.Source{Pictures: []rig.Picture{smooth}, Frames: 5}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		apart, _ := referenceJob(t, &pipeline.Graph{Backend: b, NoFuse: true}, source, pipeline.Edge{})
		fused, stats := referenceJob(t, &pipeline.Graph{Backend: b}, source, pipeline.Edge{})
		for i, level := range apart[4].Planes[0] {
			if d := int(level) - int(fused[4].Planes[0][i]); d*d > 4 {
				t.Fatalf("number %d is %d apart and %d fused", i, level, fused[4].Planes[0][i])
			}
		}
		if *apart[4].View.Camera != *fused[4].View.Camera || len(apart[4].View.Steps) != len(fused[4].View.Steps) {
			t.Errorf("the view is %+v apart and %+v fused", apart[4].View, fused[4].View)
		}
		for i, e := range stats.Edges {
			if e.Fused != (i >= 1 && i <= 3) || e.Frames != 5 || stats.Stages[e.To].Frames != 5 || e.CopiedBytes != uint64(5*e.Copies*len(pixels)) {
				t.Errorf("%+v", e)
			}
		}
	})
}

// A queue between all stages rules a graph out, and the frames differ, so a graph that was
// replayed with the wrong buffers or too early would show.
func TestACUDAGraphGivesWhatItsLaunchesDo(t *testing.T) {
	rig.NeedGPU(t)
	source := rig.Source{Frames: 200}
	for i := range 7 {
		source.Pictures = append(source.Pictures, rig.Noise(bench.NV12(image.Pt(1280, 720)), byte(i)))
	}
	want, _ := referenceJob(t, &pipeline.Graph{Backend: pipeline.CUDA}, source, pipeline.Edge{Queue: 1})
	g := &pipeline.Graph{Backend: pipeline.CUDA, NoFuse: true}
	got, _ := referenceJob(t, g, source, pipeline.Edge{})
	for i := range want {
		if !bytes.Equal(got[i].Planes[0], want[i].Planes[0]) {
			t.Fatalf("frame %d differs", i)
		}
	}
	orin, _ := pipeline.Board("orin")
	p, err := g.Plan(t.Context(), orin)
	if err != nil || !slices.Contains(p.Stages[1].Notes, "one CUDA graph launches stage0, stage1, stage2, stage3") {
		t.Errorf("%v: %+v", err, p)
	}
}
