package capture

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var notLive = new(false)

func ffmpeg(t testing.TB, args ...string) []byte {
	t.Helper()
	return testkit.Tool(t, "ffmpeg", append([]string{"-v", "error", "-y"}, args...)...)
}

// encode makes a file from one of ffmpeg's sources, with options separated by spaces.
func encode(t testing.TB, name, source, options string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	ffmpeg(t, slices.Concat([]string{"-f", "lavfi", "-i", source}, strings.Fields(options), []string{path})...)
	return path
}

// decode returns ffmpeg's frames of a file, one after another and without padding.
func decode(t testing.TB, path, pixel string) []byte {
	t.Helper()
	return ffmpeg(t, "-i", path, "-an", "-vsync", "passthrough", "-pix_fmt", pixel, "-f", "rawvideo", "-")
}

func load(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func save(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t testing.TB, s pipeline.Source) pipeline.Reader {
	t.Helper()
	r, err := s.Open(t.Context(), &pipeline.SourceEnv{Holds: 4})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// shot is a copy of a frame.
type shot struct {
	frame.Format
	pixels []byte // without padding
	pitch  int    // of the first plane, as it came
	time   time.Duration
}

func snap(f *frame.Frame) shot {
	s := shot{Format: f.Format, pitch: f.Planes[0].Pitch, time: f.Time}
	for plane := range f.Format.Pixel.Planes() {
		_, rows := f.Format.Plane(plane)
		for y := range rows {
			s.pixels = append(s.pixels, f.Row(plane, y)...)
		}
	}
	return s
}

func next(t testing.TB, r pipeline.Reader) shot {
	t.Helper()
	f, err := r.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer f.Release()
	return snap(f)
}

// showing is all that a source gave.
type showing struct {
	shots []shot
	info  pipeline.SourceInfo
	log   string
}

func (s showing) pixels() (all []byte) {
	for _, shot := range s.shots {
		all = append(all, shot.pixels...)
	}
	return all
}

// try plays a source to its end or its first error.
func try(t testing.TB, s pipeline.Source) (got showing, err error) {
	t.Helper()
	var log bytes.Buffer
	r, err := s.Open(t.Context(), &pipeline.SourceEnv{Holds: 4, Log: slog.New(slog.NewTextHandler(&log, nil))})
	if err != nil {
		return got, err
	}
	for {
		f, err := r.Read(t.Context())
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			err = errors.Join(err, r.Close())
			got.log = log.String()
			return got, err
		}
		if n := len(got.shots); n > 0 && f.Time <= got.shots[n-1].time {
			t.Errorf("frame %d is at %v, after one at %v", n, f.Time, got.shots[n-1].time)
		}
		got.shots, got.info = append(got.shots, snap(f)), r.Info()
		f.Release()
	}
}

func play(t testing.TB, s pipeline.Source) showing {
	t.Helper()
	got, err := try(t, s)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func wantBytes(t testing.TB, got, want []byte, within int) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d bytes, want %d", len(got), len(want))
	}
	if bytes.Equal(got, want) {
		return
	}
	for i := range got {
		if d := int(got[i]) - int(want[i]); max(d, -d) > within {
			t.Fatalf("byte %d of %d is %d, want %d within %d", i, len(got), got[i], want[i], within)
		}
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	t.Log(err)
	wantText(t, err.Error(), parts...)
}
