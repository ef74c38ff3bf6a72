package pipeline_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// priced is a kernel whose time, on synctest's clock, depends on what tuning can change.
type priced struct {
	gpu  *lazyGPU
	code string
	runs *[]launched
}

type launched struct {
	memory frame.Memory
	shape  frame.Shape
	pitch  int
}

func (p priced) Spec() pipeline.Spec { return relay{gpu: p.gpu}.Spec() }

func (p priced) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Access: pipeline.OnDevice, Format: in[0].Format, Work: p}, nil
}

func (p priced) Kernel() *frame.Kernel { return &frame.Kernel{Name: "priced", PTX: []byte(p.code)} }

func (p priced) Start(env *pipeline.Env) (pipeline.Worker, error) {
	return pricedWorker{p, env.Stream}, nil
}

type pricedWorker struct {
	priced
	stream frame.Stream
}

func (w pricedWorker) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	run := launched{memory: in[0].Memory, pitch: out.Planes[0].Pitch}
	if err := w.stream.Launch(&run.shape, frame.Shape{}, nil); err != nil {
		return err
	}
	if run.shape.Block.X*run.shape.Block.Y > 256 {
		return driver.ErrShape
	}
	cost := 100 * time.Microsecond
	for saving, earned := range map[int]bool{
		20: run.memory == frame.Managed, 10: run.shape.Block.Y == 2 && run.shape.Block.X == 64, 15: run.shape.Waves == 4,
		1: run.pitch == 512, // within the noise
	} {
		if earned {
			cost -= time.Duration(saving) * time.Microsecond
		}
	}
	time.Sleep(cost)
	*w.runs = append(*w.runs, run)
	return nil
}

func (pricedWorker) Close() error { return nil }

func TestTuningFindsKeepsAndUsesTheFastest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "tune.json")
	synctest.Test(t, func(t *testing.T) {
		var runs []launched
		var sunk []uint64
		build := func(name, code string) *pipeline.Graph {
			g, gpu := pipeline.New(), &lazyGPU{t: t, abilities: frame.Abilities{Name: name, CUDA: true, MapHost: true, Managed: true}}
			g.Add("end", relay{sink: true, seen: &sunk}, g.Add("work", priced{gpu, code, &runs}, g.Add("cam", markedSource(3))).In(pipeline.ZeroCopy))
			return g
		}
		g, refused := build("first", "v1"), 0
		err := g.Tune(t.Context(), func(trials []pipeline.Trial) {
			for _, trial := range trials {
				if trial.Time == 0 {
					refused++
				}
			}
		})
		if err != nil || len(sunk) > 0 || refused != 1 {
			t.Fatalf("%v; the real sink got %v, and %d options were refused", err, sunk, refused)
		}
		if err := g.Tuning.Save(path); err != nil {
			t.Fatal(err)
		}

		rules, tuned := launched{memory: frame.DeviceMemory, pitch: 128}, launched{memory: frame.Managed, pitch: 128}
		tuned.shape.Block.X, tuned.shape.Block.Y, tuned.shape.Waves = 64, 2, 4
		for g, want := range map[*pipeline.Graph]launched{build("first", "v1"): tuned, build("second", "v1"): rules, build("first", "v2"): rules} {
			if g.Tuning, err = pipeline.LoadTuning(path); err != nil {
				t.Fatal(err)
			}
			if err := g.Run(t.Context()); err != nil || runs[len(runs)-1] != want {
				t.Errorf("%v; got %+v, want %+v", err, runs[len(runs)-1], want)
			}
		}
	})
}

func TestATieInTuningAddsNoCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, gpu := pipeline.New(), &lazyGPU{t: t, abilities: frame.Abilities{CUDA: true, MapHost: true, Managed: true}}
		cam := g.Add("cam", markedSource(1))
		g.Add("end", cpuSink, g.Add("work", priced{gpu, "", new([]launched)}, cam))
		g.Add("save", cpuSink, cam)
		if err := g.Tune(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		if e := edgeOf(t, rig.Run(t, g), "cam", "save"); e.Copies != 0 || !strings.Contains(e.Note, "no other memory measured faster") {
			t.Errorf("%+v", e)
		}
	})
}

func TestADamagedTuningIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tune.json")
	if tuning, err := pipeline.LoadTuning(path); err != nil || tuning == nil {
		t.Errorf("a missing file gave %v", err)
	}
	for _, text := range []string{
		"", "\x00\x00", `{"version": 1, "choices": {"a": {"mem`, `{"version": 2}`, `{"version": 1}junk`, `[]`,
		`{"version": 1, "choices": {"a": {"memory": "tape"}}}`,
		`{"version": 1, "choices": {"a": {"row_align": 3}}}`,
		`{"version": 1, "choices": {"a": {"block": {"X": -32, "Y": 8}, "row_align": 128}}}`,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := pipeline.LoadTuning(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestTuningKeepsTheInputsOfAJoinInStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs []launched
		var met []string
		g, gpu := pipeline.New(), &lazyGPU{t: t, abilities: frame.Abilities{CUDA: true}}
		slow := g.Add("work", priced{gpu, "v1", &runs}, g.Add("a", liveSource(3, 30)))
		g.Add("end", relay{sink: true}, g.Add("join", meeting{tiled, &met}, g.Add("b", liveSource(3, 30)), slow))
		// The one launch that is refused may let the other's last frames through alone.
		if err := g.Tune(t.Context(), nil); err != nil || len(met) < len(runs) || len(met) > len(runs)+4 {
			t.Errorf("%d outputs of %d frames: %v", len(met), len(runs), err)
		}
	})
}
