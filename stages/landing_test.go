package stages_test

import (
	"context"
	"image"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/vision"
)

const landingTolerance = 0.05 // metres

var (
	landingLens = &frame.Camera{
		Size: image.Pt(320, 240), K: frame.Matrix{{240, 0, 163}, {0, 241, 117}, {0, 0, 1}}, Lens: frame.PlumbBob, D: [8]float64{-0.25, 0.07},
	}
	// The camera looks down and 10 degrees to the vehicle's left, with the image's top to its right.
	landingMount = capture.Mount{Facing: capture.Down, Rotation: [3]float64{0, -10, 90}, Position: [3]float64{0.07, 0.05, 0.03}}
	landingAxes  = tagscene.Turn(0, 10*math.Pi/180).Mul(frame.Matrix{{-1, 0, 0}, {0, -1, 0}, {0, 0, 1}})
)

// flight is one landing with configs/landing.yaml.
type flight struct {
	autopilot string
	// unsized leaves out the tags' sizes, so that only angles are sent. The camera is then at the vehicle's origin.
	unsized bool
	// The faults, if any.
	misstate func(*capture.Mount)
	garble   func(*landingTarget)
}

func TestASimulatedVehicleLandsOnThePad(t *testing.T) {
	for _, autopilot := range []string{"ardupilot", "px4"} {
		for name, f := range map[string]flight{"position": {}, "angles": {unsized: true}} {
			t.Run(autopilot+"/"+name, func(t *testing.T) {
				f.autopilot = autopilot
				if miss, landed := f.fly(t); !landed || !(miss < landingTolerance) {
					t.Error("it has not landed within 5 cm")
				}
			})
		}
	}
}

func TestAWrongSignOrMountingMissesThePad(t *testing.T) {
	for _, autopilot := range []string{"ardupilot", "px4"} {
		for name, f := range map[string]flight{
			"sign":     {unsized: true, garble: func(m *landingTarget) { m.angleY = -m.angleY }},
			"yaw":      {misstate: func(m *capture.Mount) { m.Rotation[2] = -90 }},
			"position": {misstate: func(m *capture.Mount) { m.Position = [3]float64{} }},
		} {
			t.Run(autopilot+"/"+name, func(t *testing.T) {
				f.autopilot = autopilot
				if miss, _ := f.fly(t); !(miss > landingTolerance) {
					t.Error("the fault has gone unnoticed")
				}
			})
		}
	}
}

// fly returns how far from the landing point it ends. The vehicle stands still until each frame's
// message has come, so the machine's speed changes nothing.
func (f flight) fly(t *testing.T) (miss float64, landed bool) {
	pad := []tagscene.Tag{tagscene.Print(t, "tagCustom48h12", 0, 0.6, 0, 0), tagscene.Print(t, "tagCustom48h12", 1, 0.096, 0, 0)}
	mount := landingMount
	if f.unsized {
		mount.Position = [3]float64{}
	}
	lever, camera, link := mount.Position, tagscene.NewCamera(landingLens), newSimLink(t)
	if f.misstate != nil {
		f.misstate(&mount)
	}
	c := f.start(t, link, mount)

	q := &quadrotor{autopilot: f.autopilot, position: [3]float64{-0.9, 0.8, -5}, euler: [3]float64{0, 0, 0.7}}
	frames, messages, lean := 0, 0, 0.0
	for blind := 0; q.height() > legs && blind < 8 && frames < 100; frames++ {
		toCamera := q.attitude().Mul(landingAxes).Transposed()
		eye := plus(q.position, 1, q.attitude().Apply(lever))
		picture := camera.Render(toCamera.Mul(tagscene.Turn(2, 2)), toCamera.Apply(plus([3]float64{}, -1, eye)), pad...)
		if blind++; c.show(picture, c.share(link, q)) {
			m := receive(c, link.targets)
			if f.garble != nil {
				f.garble(&m)
			}
			if !q.read(m) || m.positionValid == f.unsized {
				t.Fatalf("%s cannot use %+v", f.autopilot, m)
			}
			blind, messages = 0, messages+1
		}
		q.fly()
		lean = max(lean, math.Acos(q.attitude()[2][2])*180/math.Pi)
	}
	if messages == 0 || len(link.targets) > 0 {
		t.Fatalf("%d messages were due, and %d more have come", messages, len(link.targets))
	}
	miss = math.Hypot(q.position[0], q.position[1])
	t.Logf("%.1f cm off and %.2f m up, after %d frames and %d messages, leaning up to %.0f degrees", 100*miss, max(q.height()-legs, 0), frames, messages, lean)
	return miss, q.height() <= legs
}

// companion is the computer that runs the pipeline.
type companion struct {
	t      *testing.T
	ctx    context.Context // ends a test that hangs
	run    *pipeline.Run
	pusher *pipeline.Pusher
	due    chan bool // for each frame, whether a message will follow
}

func (f flight) start(t *testing.T, link *simLink, mount capture.Mount) *companion {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// The frames have half the size of the file's, so they are not decimated.
	g, err := pipeline.Load(filepath.Join(testkit.Root(t), "configs", "landing.yaml"), stages.All(), "tags.decimate=1",
		"autopilot.autopilot="+f.autopilot, "autopilot.to=udp://"+link.conn.LocalAddr().String(), "autopilot.max_age=1m")
	must(err)
	must(g.Replace("cam", pipeline.Inlet{Camera: landingLens, Mount: resolveMount(t, mount)}))
	if f.unsized {
		must(g.Replace("tags", vision.AprilTag{Family: vision.TagCustom48h12, Decimate: 1, Tags: map[int]vision.PadTag{0: {}, 1: {}}}))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	c := &companion{t: t, ctx: ctx, due: make(chan bool, 1)}
	g.Add("due", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		c.due <- f.Results.Target.Valid
		return nil
	}), pipeline.Edge{Stage: "tags"})
	c.run = g.Start(ctx, pipeline.Options{})
	t.Cleanup(func() {
		cancel()
		<-c.run.Done()
	})
	c.pusher, err = c.run.Pusher("cam")
	must(err)
	c.show(image.NewGray(image.Rectangle{Max: landingLens.Size}), time.Now()) // the link opens with the first frame
	return c
}

// resolveMount has a source say what its key mount means.
func resolveMount(t *testing.T, m capture.Mount) (resolved *frame.Mount) {
	source := capture.Test{Size: image.Pt(16, 16), Frames: 1, Live: new(false)}
	source.Mount = m
	g := pipeline.New()
	g.Add("read", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		resolved = f.View.Mount
		return nil
	}), g.Add("cam", source))
	rig.Run(t, g)
	return resolved
}

// share sends the vehicle's state until the pipeline has it, and returns a time for which it does.
func (c *companion) share(link *simLink, q *quadrotor) time.Time {
	near := func(a, b [3]float64) bool { return math.Hypot(math.Hypot(a[0]-b[0], a[1]-b[1]), a[2]-b[2]) < 1e-5 }
	for {
		synced := link.report(q.autopilot, q.euler, q.estimate())
		receive(c, time.After(2*time.Millisecond))
		now := time.Now()
		attitude, _ := c.run.Vehicle().Attitude(now)
		position, _ := c.run.Vehicle().Position(now)
		if got, want := attitude.Matrix(), q.attitude(); synced && near(position, q.estimate()) && near(got[0], want[0]) && near(got[1], want[1]) {
			return now
		}
	}
}

func (c *companion) show(picture *image.Gray, captured time.Time) (due bool) {
	if err := c.pusher.Push(c.ctx, picture, pipeline.Stamp{Captured: captured}); err != nil {
		c.t.Fatal(err)
	}
	return receive(c, c.due)
}

func receive[T any](c *companion, from <-chan T) (v T) {
	c.t.Helper()
	select {
	case v = <-from:
	case <-c.run.Done():
		c.t.Fatalf("the pipeline has ended: %v", c.run.Wait())
	}
	return v
}
