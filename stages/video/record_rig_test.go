package video_test

import (
	"context"
	"errors"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

// shelf is a test with a folder for its recordings.
type shelf struct {
	testing.TB
	folder string
}

func newShelf(t testing.TB) shelf { return shelf{t, t.TempDir()} }

func eachContainer(t *testing.T, test func(s shelf, ending string)) {
	for _, ending := range judge.Endings {
		t.Run(ending[1:], func(t *testing.T) {
			t.Parallel()
			test(newShelf(t), ending)
		})
	}
}

func (s shelf) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

func (s shelf) path(name string) string { return filepath.Join(s.folder, name) }

// files lists the folder's paths, hidden ones too.
func (s shelf) files() (paths []string) {
	entries, err := os.ReadDir(s.folder)
	s.must(err)
	for _, e := range entries {
		paths = append(paths, s.path(e.Name()))
	}
	return paths
}

// await polls until something is so.
func (s shelf) await(what string, is func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !is(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

func recordGraph(source, record pipeline.Stage) *pipeline.Graph {
	g := &pipeline.Graph{Backend: pipeline.CPU}
	g.Add("rec", record, g.Add("cam", source))
	return g
}

// play reads a file with the file source, through any stages.
func (s shelf) play(path string, through ...pipeline.Stage) (pictures []rig.Picture) {
	s.Helper()
	g := &pipeline.Graph{Backend: pipeline.CPU}
	last := g.Add("file", capture.File{Path: path})
	for _, stage := range through {
		last = g.Add(stage.Spec().Type, stage, last)
	}
	g.Add("sink", rig.Collect(&pictures), last)
	rig.Run(s, g)
	return pictures
}

// cards returns pictures whose brightness tells their number, up to 70.
func cards(size image.Point, from, to int) (pictures []rig.Picture) {
	for n := from; n <= to; n++ {
		p := rig.NewPicture(frame.Format{Pixel: frame.I420, Size: size, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}})
		for i, value := range []byte{byte(20 + 3*n), 128, 128} {
			p.Planes[i] = slices.Repeat([]byte{value}, len(p.Planes[i]))
		}
		pictures = append(pictures, p)
	}
	return pictures
}

var cardSize = image.Pt(64, 64)

// cardsIn reads the numbers of a file's cards.
func (s shelf) cardsIn(path string) (numbers []int) {
	s.Helper()
	for _, p := range s.play(path) {
		numbers = append(numbers, (int(p.Planes[0][0])-19)/3)
	}
	return numbers
}

// expectCards checks that the folder has one file for each pair of a first and a last card.
func (s shelf) expectCards(spans ...[2]int) {
	s.Helper()
	files := s.files()
	if len(files) != len(spans) {
		s.Fatalf("the files are %v, want %v", files, spans)
	}
	for i, span := range spans {
		var want []int
		for n := span[0]; n <= span[1]; n++ {
			want = append(want, n)
		}
		if got := s.cardsIn(files[i]); !slices.Equal(got, want) {
			s.Errorf("%s holds %v, want %v", files[i], got, span)
		}
	}
}

func (s shelf) expectError(err error, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			s.Fatalf("want %q, got %v", part, err)
		}
	}
}

// spotter has results in the frames for which it returns true.
type spotter func(seq int) bool

func (spotter) Spec() pipeline.Spec { return pipeline.Spec{Type: "spotter"} }

func (s spotter) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	work := pipeline.WorkerFunc(func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		if s(int(in[0].Seq)) {
			out.Results.Detections = append(out.Results.Detections, frame.Detection{Label: "it"})
		}
		return nil
	})
	start := func(*pipeline.Env) (pipeline.Worker, error) { return work, nil }
	return pipeline.Contract{Passes: true, Work: pipeline.WorkFunc(start)}, nil
}
