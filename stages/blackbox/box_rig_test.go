package blackbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"image"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// hangar is a folder of recordings.
type hangar struct {
	testing.TB
	folder string
}

func newHangar(t testing.TB) hangar { return hangar{t, t.TempDir()} }

func (h hangar) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h hangar) path(name string) string { return filepath.Join(h.folder, name) }

func (h hangar) names() (names []string) {
	entries, err := os.ReadDir(h.folder)
	h.must(err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func (h hangar) await(what string, done func() bool) {
	h.Helper()
	for limit := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			h.Fatalf("there is still no sign of %s", what)
		}
	}
}

func (h hangar) expectError(err error, parts ...string) {
	h.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			h.Errorf("the error is %v, want one with %q", err, part)
		}
	}
}

// judgedFile is what Foxglove's libraries find in a file.
type judgedFile struct {
	Profile  string
	Finished bool
	Chunks   []string // the compression of each
	Metadata []struct {
		Name   string
		Values map[string]string
	}
	Attachments []struct{ Name, Text string }
	Messages    []judgedMessage
}

type judgedMessage struct {
	Topic, Stage, Type string
	Seq, Chunk         int
	Time               int64
	Value              json.RawMessage
}

type judgedImage struct {
	Width, Height, Step int
	Encoding, Format    string
	Data                []byte
}

// judge reads every file in the folder.
func (h hangar) judge() (files []judgedFile) {
	h.Helper()
	folder := os.Getenv("EGLPIPE_NODE_MCAP")
	if folder == "" {
		testkit.Skip(h, "tool", "EGLPIPE_NODE_MCAP is not set; scripts/test installs @mcap/core and sets it")
	}
	args := []string{"NODE_PATH=" + filepath.Join(folder, "node_modules"), "node", "testdata/box_judge.js"}
	for _, name := range h.names() {
		args = append(args, h.path(name))
	}
	h.must(json.Unmarshal(testkit.Tool(h, "env", args...), &files))
	return files
}

func (f judgedFile) on(topic string) []judgedMessage {
	return slices.DeleteFunc(slices.Clone(f.Messages), func(m judgedMessage) bool { return m.Topic != topic })
}

func (f judgedFile) seqs(topic string) (seqs []int) {
	for _, m := range f.on(topic) {
		seqs = append(seqs, m.Seq)
	}
	return seqs
}

func (h hangar) image(m judgedMessage) (img judgedImage) {
	h.must(json.Unmarshal(m.Value, &img))
	return img
}

// through lists the numbers from each even argument to the next, with both.
func through(ends ...int) (list []int) {
	for pair := range slices.Chunk(ends, 2) {
		for n := pair[0]; n <= pair[1]; n++ {
			list = append(list, n)
		}
	}
	return list
}

func boxFormat(p frame.Pixel, width, height int) frame.Format {
	f := frame.Format{Pixel: p, Size: image.Pt(width, height)}
	if p.IsYUV() {
		f.Color = frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}
	}
	return f
}

// grayFilm is a file of noise at 10 frames a second.
func grayFilm(frames, side int) rig.Source {
	f := boxFormat(frame.Gray8, side, side)
	return rig.Source{Pictures: []rig.Picture{rig.Noise(f, 1), rig.Noise(f, 2), rig.Noise(f, 3)}, Frames: frames, FPS: 10}
}

// grayCamera is live, at 100 frames a second.
func grayCamera(frames int) rig.Source {
	s := grayFilm(frames, 16)
	s.Live, s.FPS = true, 100
	return s
}

// dying is a camera that falls silent after its frames.
type dying struct{ rig.Source }

type dyingReader struct{ pipeline.Reader }

func (d dying) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := d.Source.Open(ctx, env)
	return dyingReader{r}, err
}

func (r dyingReader) Read(ctx context.Context) (*frame.Frame, error) {
	f, err := r.Reader.Read(ctx)
	if errors.Is(err, io.EOF) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return f, err
}

// spotter passes its input on, with what a function adds.
type spotter func(out *frame.Frame)

func (spotter) Spec() pipeline.Spec { return pipeline.Spec{Type: "spotter"} }

func (s spotter) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	work := pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error { s(out); return nil })
	return pipeline.Contract{Passes: true, Work: pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) { return work, nil })}, nil
}

// spotsAt finds something in the frames with these numbers.
func spotsAt(seqs ...int) spotter {
	return func(out *frame.Frame) {
		if slices.Contains(seqs, int(out.Seq)) {
			out.Results.Detections = append(out.Results.Detections, frame.Detection{Label: "bird"})
		}
	}
}

// boxGraph records the stage cam in the stage box.
func boxGraph(source, box pipeline.Stage) *pipeline.Graph {
	g := pipeline.New()
	g.Add("box", box, g.Add("cam", source))
	return g
}

// patient is an edge that drops none of a camera's frames, however busy the machine is.
func patient(stage string) pipeline.Edge {
	return pipeline.Edge{Stage: stage, OnFull: pipeline.WaitOnFull}
}

// logbook is a log that can be read during a run. With a gate, it stops the box's writer as a stuck disk
// would, because that logs each file's first chunk.
type logbook struct {
	gate chan struct{}
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) has(part string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), part)
}

func (l *logbook) options() pipeline.Options {
	return pipeline.Options{Log: slog.New(gatedLog{slog.NewTextHandler(l, nil), l.gate})}
}

type gatedLog struct {
	slog.Handler
	gate chan struct{}
}

func (g gatedLog) WithAttrs([]slog.Attr) slog.Handler { return g }

func (g gatedLog) Handle(ctx context.Context, r slog.Record) error {
	err := g.Handler.Handle(ctx, r)
	if g.gate != nil && r.Message == "recording" {
		<-g.gate
	}
	return err
}

// isFinished reports whether a file ends as it starts, with the magic bytes.
func (h hangar) isFinished(name string) bool {
	data, _ := os.ReadFile(h.path(name)) // it may not be there yet
	return len(data) > 16 && slices.Equal(data[:8], data[len(data)-8:])
}
