package stages_test

import (
	"context"
	"image"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// pairing notes which frames of two cameras meet by time, and the vehicle's height at the first.
type pairing struct{ met *[][3]float64 }

func (pairing) Spec() pipeline.Spec { return pipeline.Spec{Type: "pairing", Sink: true, MaxInputs: 2} }

func (p pairing) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	note := func(_ context.Context, in []*frame.Frame, _ *frame.Frame) error {
		*p.met = append(*p.met, [3]float64{float64(in[0].Provenance().Seq), float64(in[1].Provenance().Seq), in[0].Vehicle.Height})
		return nil
	}
	return pipeline.Contract{Join: pipeline.ByTime, Tolerance: 5 * time.Millisecond, Work: pipeline.WorkerFunc(note)}, nil
}

func TestAReplayPairsCamerasByCaptureAndKnowsTheVehicle(t *testing.T) {
	const frames, late, period = 10, 3, 40 * time.Millisecond
	path := filepath.Join(t.TempDir(), "box.mcap")
	patient := func(stage string) pipeline.Edge {
		return pipeline.Edge{Stage: stage, OnFull: pipeline.WaitOnFull, Queue: frames}
	}
	g := pipeline.New()
	g.Add("left", pipeline.Inlet{Live: true})
	g.Add("right", pipeline.Inlet{Live: true})
	g.Add("box", blackbox.Blackbox{Path: path}, patient("left"), patient("right"))
	run, start := g.Start(t.Context(), pipeline.Options{}), time.Now()
	defer run.Stop()
	// The right camera starts late, so its own clock and its numbers are behind the left's.
	var want [][3]float64
	for n := range frames {
		at := start.Add(time.Duration(n) * period)
		run.Vehicle().SetHeight(at, float64(10+n))
		if n >= late {
			want = append(want, [3]float64{float64(n), float64(n - late), float64(10 + n)})
		}
	}
	for n := range frames {
		for name, first := range map[string]int{"left": 0, "right": late} {
			in, err := run.Pusher(name)
			if err == nil && n+first < frames {
				err = in.Push(t.Context(), image.NewGray(image.Rect(0, 0, 4, 4)), pipeline.Stamp{Captured: start.Add(time.Duration(n+first) * period)})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		// A live inlet keeps only its newest frame.
		for due := time.Now().Add(time.Minute); run.Stats().Stages["box"].Frames < uint64(n+1+min(n+1, frames-late)); time.Sleep(time.Millisecond) {
			if time.Now().After(due) {
				t.Fatalf("the box has stopped at %+v", run.Stats().Stages["box"])
			}
		}
	}
	if run.Stop(); run.Wait() != nil {
		t.Fatal(run.Wait())
	}

	var met [][3]float64
	g = pipeline.New()
	g.Add("both", pairing{&met}, g.Add("left", blackbox.Replay{Path: path, Topic: "left"}), g.Add("right", blackbox.Replay{Path: path, Topic: "right"}))
	if err := g.Run(t.Context()); err != nil || !slices.Equal(met, want) {
		t.Errorf("got %v, want %v: %v", met, want, err)
	}
}

func TestAReplayGivesTheFlightsPixelsOnEachBackend(t *testing.T) {
	format := frame.Format{Pixel: frame.NV12, Size: image.Pt(322, 242), Color: frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}}
	camera := rig.Source{Pictures: []rig.Picture{rig.Noise(format, 1), rig.Noise(format, 2), rig.Noise(format, 3)}, Frames: 12}
	same := func(a, b rig.Picture) bool {
		return a.Format == b.Format && a.Time == b.Time && reflect.DeepEqual(a.Planes, b.Planes)
	}
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		path := filepath.Join(t.TempDir(), "box.mcap")
		fly := func(source pipeline.Stage, record bool) (pictures []rig.Picture) {
			g := pipeline.New()
			g.Backend = backend
			cam := g.Add("cam", source)
			small := g.Add("small", cuda.Resize{Size: image.Pt(202, 150)}, g.Add("rgb", cuda.Convert{Format: frame.RGB}, cam))
			g.Add("end", rig.Collect(&pictures), small)
			if record {
				g.Add("box", blackbox.Blackbox{Path: path}, cam, small)
			}
			rig.Run(t, g)
			return pictures
		}
		flown := fly(camera, true)
		if len(flown) != camera.Frames || reflect.DeepEqual(flown[0].Planes, flown[1].Planes) {
			t.Fatalf("the flight has %d frames, or they do not differ", len(flown))
		}
		if !slices.EqualFunc(fly(blackbox.Replay{Path: path, Topic: "cam"}, false), flown, same) {
			t.Error("the camera's recording gives other pixels")
		}
		var recorded []rig.Picture
		g := pipeline.New()
		g.Add("end", rig.Collect(&recorded), g.Add("small", blackbox.Replay{Path: path, Topic: "small"}))
		if rig.Run(t, g); !slices.EqualFunc(recorded, flown, same) {
			t.Error("the recording of the last stage has other pixels")
		}
	})
}
