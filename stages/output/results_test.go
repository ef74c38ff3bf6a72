package output_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/output"
)

// finder passes its input on, with what a function adds.
type finder func(f *frame.Frame)

func (finder) Spec() pipeline.Spec { return pipeline.Spec{Type: "finder"} }

func (find finder) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Passes: true, Work: pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) {
		return pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
			find(out)
			return nil
		}), nil
	})}, nil
}

func frames(n int) rig.Source { return rig.Source{Pictures: []rig.Picture{green()}, Frames: n} }

func logging(s output.Results, source rig.Source, find finder) *pipeline.Graph {
	g := pipeline.New()
	from := g.Add("cam", source)
	if find != nil {
		from = g.Add("find", find, from)
	}
	g.Add("log", s, from)
	return g
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readLines(t *testing.T, path string) (lines []map[string]any) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		var fields map[string]any
		if err := json.Unmarshal([]byte(line), &fields); err != nil || !strings.HasSuffix(line, "\n") {
			t.Fatalf("%q is no whole line: %v", line, err)
		}
		lines = append(lines, fields)
	}
	return lines
}

func TestALineHasEveryResult(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", `it's "é" 50%d#.jsonl`)
	pose := frame.Pose{Valid: true, Position: [3]float64{0.1, -0.2, 3}, Rotation: frame.Quaternion{0.8, 0, 0.6, 0}}
	rig.Run(t, logging(output.Results{Path: path}, frames(2), func(f *frame.Frame) {
		if f.Captured = time.Unix(1800000000, 123456400); f.Seq == 0 {
			return
		}
		f.Results = frame.Results{
			Tags:       []frame.Tag{{Family: "tag36h11", ID: 7, Corners: [4][2]float64{{1, 2}, {3, 4}, {5, 6}, {7, 8}}, Pose: pose}, {}},
			Detections: []frame.Detection{{Label: "car", Class: 2, Score: 0.5, Box: frame.Box{-0.5, 1, 7679.125, 4}, Track: 9}, {Score: math.NaN()}},
			Target:     frame.Target{Valid: true, ID: 7, Direction: [3]float64{0.6, 0, 0.8}, Size: 0.25, Pose: pose},
			Obstacles:  frame.Obstacles{Valid: true, Min: 0.5, Max: 20, Distances: [72]float32{2.3, float32(math.NaN()), float32(math.Inf(1))}},
			Flow:       frame.Flow{Valid: true, Interval: 40 * time.Millisecond, Shift: [2]float64{1.5, -2}, Angle: [2]float64{3e-9, -0.004}, Calibrated: true, Quality: 1},
		}
	}))
	const head, placed = `{"source": "cam", "from": "find", "unix_time": 1800000000.123456, `, `"position": [0.1, -0.2, 3], "rotation": [0.8, 0, 0.6, 0]}`
	var want []map[string]any
	must(t, json.Unmarshal([]byte(`[`+head+`"seq": 0, "time": 0, "tags": [], "detections": [], "target": null, "obstacles": null, "flow": null},
		`+head+`"seq": 1, "time": 0.033333,
		"tags": [{"stage": "find", "id": 7, "family": "tag36h11", "corners": [[1, 2], [3, 4], [5, 6], [7, 8]], `+placed+`,
			{"stage": "find", "id": 0, "family": "", "corners": [[0, 0], [0, 0], [0, 0], [0, 0]], "position": null, "rotation": null}],
		"detections": [{"stage": "find", "label": "car", "class": 2, "score": 0.5, "box": [-0.5, 1, 7679.125, 4], "track": 9},
			{"stage": "find", "label": "", "class": 0, "score": null, "box": [0, 0, 0, 0], "track": null}],
		"target": {"id": 7, "direction": [0.6, 0, 0.8], "size": 0.25, `+placed+`,
		"obstacles": {"min": 0.5, "max": 20, "distances": [2.3, null, "clear"`+strings.Repeat(", 0", 69)+`]},
		"flow": {"interval": 0.04, "shift": [1.5, -2], "angle": [3e-9, -0.004], "quality": 1}}]`), &want))
	if got := readLines(t, path); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestAnyTextAndNumberGivesValidJSON(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "r.jsonl"), rand.New(rand.NewPCG(1, 2))
	given := []frame.Detection{{Label: "\"\\\r\n\x00\u2028\u0085é🚁", Score: math.Inf(-1)}, {Score: math.Inf(1)}}
	for range 300 {
		given = append(given, frame.Detection{Label: string(rig.Noise(green().Format, byte(random.Uint32())).Planes[1]), Score: math.Float64frombits(random.Uint64())})
	}
	rig.Run(t, logging(output.Results{Path: path}, frames(len(given)), func(f *frame.Frame) {
		f.Results.Detections = append(f.Results.Detections, given[f.Seq])
	}))
	lines := readLines(t, path)
	for i, want := range given {
		got := lines[i]["detections"].([]any)[0].(map[string]any)
		score, finite := got["score"].(float64)
		if got["label"] != string([]rune(want.Label)) || finite != (math.Abs(want.Score) <= math.MaxFloat64) || finite && math.Abs(score/want.Score-1) > 1e-6 {
			t.Fatalf("%+v was written as %v", want, got)
		}
	}
}

func TestALineAllocatesNothing(t *testing.T) {
	c, err := output.Results{Path: os.DevNull}.Plan(nil, nil)
	must(t, err)
	var allocations float64
	g := pipeline.New()
	g.Add("log", wrapped(func(env *pipeline.Env) (pipeline.Worker, error) {
		w, err := c.Work.Start(env)
		in := []*frame.Frame{{Results: frame.Results{Tags: make([]frame.Tag, 2), Detections: make([]frame.Detection, 2), Obstacles: frame.Obstacles{Valid: true}}}}
		allocations = testing.AllocsPerRun(200, func() { err = errors.Join(err, w.Process(t.Context(), in, nil)) })
		return w, err
	}), g.Add("cam", frames(1)))
	if rig.Run(t, g); allocations != 0 {
		t.Errorf("a line takes %v allocations", allocations)
	}
}

type wrapped pipeline.WorkFunc

func (wrapped) Spec() pipeline.Spec { return pipeline.Spec{Type: "wrapped", Sink: true} }

func (w wrapped) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Work: pipeline.WorkFunc(w)}, nil
}

func TestResultsTakeEachInputOnItsOwnAcrossPlans(t *testing.T) {
	path, g := filepath.Join(t.TempDir(), "r.jsonl"), pipeline.New()
	changing := rig.Source{Pictures: []rig.Picture{green(), rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(8, 8)})}, Frames: 5}
	g.Add("log", output.Results{Path: path}, g.Add("a", changing), g.Add("b", frames(20)))
	rig.Run(t, g)
	next := map[any]float64{}
	for _, line := range readLines(t, path) {
		if line["seq"] != next[line["source"]] {
			t.Fatalf("%v follows %v", line, next)
		}
		next[line["source"]]++
	}
	if next["a"] != 5 || next["b"] != 20 {
		t.Errorf("the sources have %v lines", next)
	}
}

func TestARunReplacesTheFileUnlessItAppends(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r.jsonl")
	for _, c := range []struct {
		before string
		keep   bool
		want   string
	}{{"old\n", false, ""}, {"old\n", true, "old\n"}, {`{"torn`, true, "{\"torn\n"}, {"", true, ""}} {
		must(t, os.WriteFile(path, []byte(c.before), 0o600))
		rig.Run(t, logging(output.Results{Path: path, Append: c.keep}, frames(1), nil))
		if got, _ := os.ReadFile(path); !strings.HasPrefix(string(got), c.want+`{"source"`) {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func awaitLines(t *testing.T, path string, n int) {
	t.Helper()
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
		if text, _ := os.ReadFile(path); strings.Count(string(text), "\n") >= n {
			return
		}
	}
	t.Fatalf("%s never has %d lines", path, n)
}

func TestAReloadThatReopensTheFileKeepsItsLines(t *testing.T) {
	path, cam := filepath.Join(t.TempDir(), "r.jsonl"), frames(math.MaxInt)
	cam.Live, cam.FPS = true, 200
	r := logging(output.Results{Path: path, Append: true}, cam, nil).Start(t.Context(), pipeline.Options{})
	awaitLines(t, path, 3)
	must(t, r.Reload(logging(output.Results{Path: path}, cam, nil)))
	before := int(r.Stats().Stages["log"].Frames)
	renamed := pipeline.New()
	renamed.Add("renamed", output.Results{Path: path}, renamed.Add("cam", cam))
	must(t, r.Reload(renamed))
	awaitLines(t, path, before+1)
	r.Stop()
	must(t, r.Wait())
	if got, want := len(readLines(t, path)), before+int(r.Stats().Stages["renamed"].Frames); got < want {
		t.Errorf("%d frames left %d lines", want, got)
	}
}

func TestResultsBehindAFinderCostACameraNoCopy(t *testing.T) {
	cam := frames(3)
	cam.Live, cam.Scarce, cam.FPS = true, true, 200
	for _, e := range rig.Run(t, logging(output.Results{Path: os.DevNull}, cam, func(*frame.Frame) {})).Edges {
		if e.Frames == 0 || e.Copied != 0 {
			t.Errorf("%s gave %d frames with %d copies", e.From, e.Frames, e.Copied)
		}
	}
}

// A limit on a file's size cuts a write short, as a full disk does.
func TestAFullDiskAndAKillLeaveWholeLines(t *testing.T) {
	if path := os.Getenv("RESULTS_PATH"); path != "" {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: 1000}))
		fmt.Println(logging(output.Results{Path: path + ".full"}, frames(100), nil).Run(t.Context()))
		rig.Run(t, logging(output.Results{Path: path}, frames(4), func(f *frame.Frame) {
			if f.Seq == 3 {
				awaitLines(t, path, 3)
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}))
	}
	path := filepath.Join(t.TempDir(), "r.jsonl")
	child := testkit.Self(t.Context(), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "RESULTS_PATH="+path)
	said, err := child.Output()
	if full, killed := len(readLines(t, path+".full")), len(readLines(t, path)); full < 5 || killed != 3 ||
		!strings.Contains(string(said), ".full: file too large") || fmt.Sprint(err) != "signal: killed" {
		t.Errorf("%d and %d lines, after %q and %v", full, killed, said, err)
	}
}

func TestAPipesReaderMayBeLateOrStall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	r := logging(output.Results{Path: path}, frames(math.MaxInt), func(f *frame.Frame) {
		f.Results.Detections = append(f.Results.Detections, frame.Detection{Label: strings.Repeat("long", 1<<15)})
	}).Start(t.Context(), pipeline.Options{})
	time.Sleep(50 * time.Millisecond)
	pipe, err := os.Open(path)
	must(t, err)
	defer func() { must(t, pipe.Close()) }()
	lines := bufio.NewReader(pipe)
	if line, err := lines.ReadBytes('\n'); !json.Valid(line) || !strings.Contains(string(line), `"seq":0,`) {
		t.Errorf("the pipe starts with %.80q: %v", line, err)
	}
	_, err = lines.Peek(1) // the second line is under way, and does not fit
	must(t, err)
	if r.Stop(); !strings.Contains(fmt.Sprint(r.Wait()), "nothing reads it") {
		t.Errorf("the run ended with %v", r.Wait())
	}
}

func TestResultsNameAPathThatCannotBeWritten(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{dir: "is a directory", os.DevNull + "/r.jsonl": "not a directory", "/dev/full": "no space left on device"} {
		if err := logging(output.Results{Path: path}, frames(1), nil).Run(t.Context()); fmt.Sprint(err) != "log: cannot write "+path+": "+want {
			t.Errorf("%s gives %v", path, err)
		}
	}
}
