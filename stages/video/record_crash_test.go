package video_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/cli"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/video"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

const childFile, childLimit = "EGLPIPE_TEST_PIPELINE", "EGLPIPE_TEST_FILE_LIMIT"

// clock is a sink that prints each frame's time.
type clock struct{}

func (clock) Spec() pipeline.Spec { return pipeline.Spec{Type: "clock", Sink: true} }

func (clock) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		_, err := fmt.Println(f.Time)
		return err
	}).Plan(in, m)
}

// fading is a camera that falls silent after 20 cards.
type fading struct{}

func (fading) Spec() pipeline.Spec { return pipeline.Spec{Type: "fading"} }

func (fading) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := rig.Source{Pictures: cards(cardSize, 0, 19), FPS: 25, Live: true, Unpaced: true}.Open(ctx, env)
	return fadingReader{r}, err
}

type fadingReader struct{ pipeline.Reader }

func (r fadingReader) Read(ctx context.Context) (*frame.Frame, error) {
	if f, err := r.Reader.Read(ctx); err == nil {
		return f, nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

// asChild is pipectl in a process that [shelf.pipectl] has started, and returns in any other.
func asChild() {
	file := os.Getenv(childFile)
	if file == "" {
		return
	}
	if limit, err := strconv.ParseUint(os.Getenv(childLimit), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
	}
	os.Args = []string{"pipectl", "run", file}
	os.Exit(cli.Main(append(stages.All(), clock{}, fading{})))
}

// pipectl returns a command that records a source, and prints the times of its frames.
func (s shelf) pipectl(source, name, keys string) *exec.Cmd {
	file := filepath.Join(s.TempDir(), "pipeline.yaml")
	text := fmt.Sprintf("backend: cpu\nstages:\n  cam: {%s}\n  rec: {type: record, from: cam, path: %q, %s}\n"+
		"  clock: {type: clock, from: {stage: cam, queue: 30}}\n", source, s.path(name), keys)
	s.must(os.WriteFile(file, []byte(text), 0o600))
	cmd := testkit.Self(s.Context(), "-test.run=^TestASignalLeavesARecordingThatPlays$")
	cmd.Env, cmd.Stderr = append(os.Environ(), childFile+"="+file), new(strings.Builder)
	return cmd
}

// startChild returns the times that a child prints.
func (s shelf) startChild(cmd *exec.Cmd) func() (time.Duration, bool) {
	out, err := cmd.StdoutPipe()
	s.must(err, cmd.Start())
	lines := bufio.NewScanner(out)
	return func() (time.Duration, bool) {
		for lines.Scan() {
			if at, err := time.ParseDuration(lines.Text()); err == nil {
				return at, true
			}
		}
		return 0, false
	}
}

// playable counts the frames of a file that may be growing.
func (s shelf) playable(path string) int {
	var pictures []rig.Picture
	_ = recordGraph(capture.File{Path: path}, rig.Collect(&pictures)).Run(s.Context()) // it may be missing or cut off
	return len(pictures)
}

func TestASignalLeavesARecordingThatPlays(t *testing.T) {
	asChild()
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"int.mp4": syscall.SIGINT, "term.mkv": syscall.SIGTERM, "kill.mp4": syscall.SIGKILL, "kill.mkv": syscall.SIGKILL} {
		s := newShelf(t)
		cmd := s.pipectl("type: fading", name, "keyframe_interval: 1m")
		next := s.startChild(cmd)
		for range 20 {
			next()
		}
		if signal == syscall.SIGKILL {
			s.await("the last frame, with no more to push it out", func() bool { return s.playable(s.path(name)) == 20 })
		}
		s.must(cmd.Process.Signal(signal))
		if err := cmd.Wait(); (err == nil) == (signal == syscall.SIGKILL) {
			t.Fatalf("%s: %v\n%s", name, err, cmd.Stderr)
		}
		s.expectCards([2]int{0, 19})
		if signal == syscall.SIGKILL {
			if got := len(judge.Decode(t, "", s.path(name))[0]); got != 20 {
				t.Errorf("ffmpeg reads %d frames of %s", got, name)
			}
			continue
		}
		data, err := os.ReadFile(s.path(name))
		indexed := strings.Contains(string(data), "mfro") || strings.Count(string(data), "\x1c\x53\xbb\x6b") == 2
		if got := judge.Probe(t, s.path(name)).Format.Duration; err != nil || math.Abs(got-0.8) > 0.001 || !indexed {
			t.Errorf("%s lasts %v s; it has an index: %v", name, got, indexed)
		}
	}
}

func TestAFileThatCannotGrowIsFinishedAndTheRunFails(t *testing.T) {
	testkit.NeedNative(t)
	eachContainer(t, func(s shelf, ending string) {
		rig.Run(s, recordGraph(capture.Test{Frames: 1}, video.Record{Path: newShelf(s).path("a.mp4")})) // GStreamer saves its registry without the limit
		cmd := s.pipectl("type: test, size: 64x64, live: false", "a"+ending, "")
		cmd.Env = append(cmd.Env, childLimit+"=100000") // GStreamer needs a file of 64 KiB for its compiled code
		if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
			s.Fatalf("%v\n%s", cmd.ProcessState, cmd.Stderr)
		}
		s.expectError(errors.New(fmt.Sprint(cmd.Stderr)), "rec: cannot write", "file too large; set segment")
		if ours, theirs := s.play(s.path("a"+ending)), judge.Decode(s, "", s.files()...); len(theirs) != 1 || len(ours) != len(theirs[0]) || len(ours) < 8 {
			s.Errorf("we read %d frames, and ffmpeg %v", len(ours), theirs)
		}
	})
}

func TestAFullDiskIsRetriedWithoutLitterUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	if err := syscall.Mount("none", s.folder, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("needs the right to mount a small disk: %v", err)
	}
	t.Cleanup(func() { s.must(syscall.Unmount(s.folder, syscall.MNT_DETACH)) })
	s.must(os.WriteFile(s.path("z"), make([]byte, 960<<10), 0o600))
	format := cards(image.Pt(128, 96), 0, 0)[0].Format
	source := rig.Source{Pictures: []rig.Picture{rig.Noise(format, 1), rig.Noise(format, 2), rig.Noise(format, 3)}, Frames: 1e6, Live: true}
	run := recordGraph(source, video.Record{Path: s.path("a.mp4"), Overwrite: true}).Start(t.Context(), pipeline.Options{})
	defer run.Stop()
	s.await("an error", func() bool { return run.Stats().Stages["rec"].Errors > 0 })
	s.expectError(errors.New(run.Stats().Stages["rec"].Error), "cannot write", "no space left on device; free some room")
	first, err := os.ReadFile(s.path("a.mp4"))
	s.must(err)
	s.await("more errors", func() bool { return run.Stats().Stages["rec"].Errors > 3 })
	s.must(os.Remove(s.path("z")))
	count := len(s.files())
	s.await("another file", func() bool { return len(s.files()) > count && s.playable(s.files()[count]) > 0 })
	run.Stop()
	s.must(run.Wait())
	again, err := os.ReadFile(s.path("a.mp4"))
	if s.must(err); !slices.Equal(first, again) || len(s.files()) > 3 {
		t.Errorf("the first file has gone from %d to %d bytes, and there are %v", len(first), len(again), s.files())
	}
	for i, pictures := range judge.Decode(t, "", s.files()...) {
		if len(pictures) == 0 {
			t.Errorf("%s is empty", s.files()[i])
		}
	}
}

// BenchmarkKill kills a recording of 360p30 b.N times, at random moments from its first frame to
// three seconds later. The loss is from the last frame that ffmpeg decodes to the camera's last.
func BenchmarkKill(b *testing.B) {
	for _, ending := range judge.Endings {
		b.Run(ending[1:], func(b *testing.B) {
			random, unborn := rand.New(rand.NewPCG(21, 6)), 0
			var losses []time.Duration
			for b.Loop() {
				s := newShelf(b)
				cmd := s.pipectl("type: test, size: 640x360, fps: 30", "a"+ending, "keyframe_interval: 10s")
				next := s.startChild(cmd)
				last, _ := next()
				time.AfterFunc(time.Duration(random.Int64N(int64(3*time.Second))), func() { _ = cmd.Process.Kill() }) // Wait tells
				for at, more := next(); more; at, more = next() {
					last = at
				}
				s.expectError(cmd.Wait(), "killed")
				kept := -time.Second / 30
				if files := s.files(); len(files) == 0 {
					unborn++
				} else if pictures, _ := judge.Salvage(b, "", files...); len(pictures[0]) == 0 {
					b.Errorf("%s does not play", files)
				} else {
					kept = pictures[0][len(pictures[0])-1].Time
				}
				if losses = append(losses, last-kept); last-kept > time.Second {
					b.Errorf("the camera got to %v, and the file to %v", last, kept)
				}
			}
			slices.Sort(losses)
			b.ReportMetric(losses[len(losses)/2].Seconds()*1e3, "ms-lost-p50")
			b.ReportMetric(losses[len(losses)-1].Seconds()*1e3, "ms-lost-max")
			b.ReportMetric(float64(unborn), "killed-before-first-write")
		})
	}
}
