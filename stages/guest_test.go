package stages_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/output"
)

// guestFolder makes this binary the host program, which works in that folder.
const guestFolder = "EGLPIPE_TEST_GUEST"

// notOurs has the line of libpng that the embedding page admits, and that of go test -cover.
var notOurs = regexp.MustCompile(`(?m)^(libpng error|coverage): .*\n`)

// The Go runtime catches every signal, so a handler from Go shows only in what is imported, and
// one from C only in its address.
func TestTheLibraryCatchesNoSignalPrintsNothingAndNeverExits(t *testing.T) {
	if dir := os.Getenv(guestFolder); dir != "" {
		t.Chdir(dir)
		hostPipelines(t)
		return
	}
	const module = "github.com/eglpipe/eglpipe"
	for line := range strings.Lines(string(testkit.Tool(t, "go", "list", "-deps", "-f", "{{.ImportPath}} {{.Imports}}", module+"/stages", module+"/egl"))) {
		if strings.Contains(line, "os/signal") {
			t.Error(line)
		}
	}

	testkit.NeedNative(t)
	dir := t.TempDir()
	for _, name := range []string{"clip.mp4", "clip.avi", "still.png", "still.jpg"} {
		path, frames := filepath.Join(dir, name), map[bool]string{true: "10", false: "1"}[strings.HasPrefix(name, "clip")]
		testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=160x120", "-frames:v", frames, path)
		data, err := os.ReadFile(path)
		for i := len(data) * 4 / 10; i < len(data)*6/10; i += 3 {
			data[i] = 0xff
		}
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "broken-"+name), data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, screen := range []string{"", startXServer(t)} {
		cmd := testkit.Self(t.Context(), "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
		cmd.Env = append(os.Environ(), guestFolder+"="+dir, "DISPLAY="+screen, "WAYLAND_DISPLAY=", "GORACE=atexit_sleep_ms=0")
		out, err := cmd.CombinedOutput()
		if err != nil || string(notOurs.ReplaceAll(out, nil)) != "PASS\n" {
			t.Errorf("with DISPLAY=%s: %v\n%s", screen, err, out)
		}
	}
}

func startXServer(t *testing.T) (display string) {
	server := exec.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset")
	numbers, err := server.StdoutPipe()
	if err := errors.Join(err, server.Start()); err != nil {
		testkit.Skip(t, "window", err.Error())
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	number, err := bufio.NewReader(numbers).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return ":" + strings.TrimSpace(number)
}

// signalHandlers leaves out the two signals that glibc keeps for itself.
func signalHandlers(t *testing.T) (handlers [65]uintptr) {
	for n := 1; n < len(handlers); n++ {
		var action [4]uintptr // the kernel's, which starts with the handler
		if _, _, err := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(n), 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0); err != 0 {
			t.Error(err)
		}
		if n != 32 && n != 33 {
			handlers[n] = action[0]
		}
	}
	return handlers
}

// hostPipelines runs good and bad graphs, all at once.
func hostPipelines(t *testing.T) {
	const works, fails, either = "works", "fails", "either"
	type trial struct {
		outcome string
		stages  []pipeline.Stage
	}
	pattern, end := capture.Test{Size: image.Pt(64, 48), Frames: 5, Live: new(false)}, output.Discard{}
	trials := []trial{
		{works, []pipeline.Stage{pattern, cuda.Resize{Size: image.Pt(32, 24)}, display.Display{}}},
		{works, []pipeline.Stage{capture.File{Path: "clip.mp4"}, display.Display{}}},
		{works, []pipeline.Stage{capture.File{Path: "still.jpg"}, display.Display{Window: display.Never}}},
		{works, []pipeline.Stage{capture.File{Path: "still.png"}, output.Images{Path: "out/%d.jpg"}}},
		{fails, []pipeline.Stage{pattern, display.Shader{Source: "#version 300 es\nvoid main() { wrong; }"}, end}},
		{fails, []pipeline.Stage{pattern, pipeline.Sink(func(context.Context, *frame.Frame) error { panic("mine") })}},
		{fails, []pipeline.Stage{capture.GStreamer{Launch: "videotestsrc pattern=wrong"}, end}},
		{fails, []pipeline.Stage{capture.GStreamer{Launch: "videotestsrc ! identity error-after=3"}, end}},
		{fails, []pipeline.Stage{capture.Camera{Device: "absent"}, end}},
	}
	for _, name := range []string{"clip.mp4", "clip.avi", "still.png", "still.jpg"} {
		trials = append(trials, trial{either, []pipeline.Stage{capture.File{Path: "broken-" + name}, end}})
	}

	before := signalHandlers(t)
	compare := func(context.Context, *frame.Frame) error {
		for n, handler := range signalHandlers(t) {
			if handler != before[n] {
				t.Errorf("the handler of %q is now %#x", syscall.Signal(n), handler)
			}
		}
		return nil
	}
	var running sync.WaitGroup
	for _, trial := range trials {
		g := pipeline.New()
		last := g.Add("s0", trial.stages[0])
		for i, s := range trial.stages[1:] {
			last = g.Add(fmt.Sprint("s", i+1), s, last)
		}
		g.Add("meanwhile", pipeline.Sink(compare), pipeline.Edge{Stage: "s0"})
		running.Go(func() {
			if err := g.Run(t.Context()); trial.outcome != either && (err == nil) != (trial.outcome == works) {
				t.Errorf("%+v: %v", trial, err)
			}
		})
	}
	running.Wait()
	pipeline.Probe(stages.All())
	_ = compare(t.Context(), nil) // it never fails
}

func TestOneGraphRunsSeveralTimesAtOnce(t *testing.T) {
	type countKey struct{}
	g := pipeline.New()
	small := g.Add("small", cuda.Resize{Size: image.Pt(8, 8)}, g.Add("in", pipeline.Inlet{}))
	g.Add("end", pipeline.Sink(func(ctx context.Context, f *frame.Frame) error {
		if want := ctx.Value(countKey{}).(byte) + byte(f.Seq); f.Row(0, 7)[7] != want || want == 5 {
			return fmt.Errorf("got %d, want %d", f.Row(0, 7)[7], want)
		}
		return nil
	}), small)
	var running sync.WaitGroup
	for _, first := range []byte{0, 50, 100, 150} { // the first run fails, and no other
		running.Go(func() {
			r := g.Start(context.WithValue(t.Context(), countKey{}, first), pipeline.Options{})
			in, err := r.Pusher("in")
			if err != nil {
				t.Error(err)
				return
			}
			img := image.NewGray(image.Rect(0, 0, 32, 32))
			for i := byte(0); i < 40 && err == nil; i++ {
				for j := range img.Pix {
					img.Pix[j] = first + i
				}
				err = in.Push(t.Context(), img, pipeline.Stamp{})
			}
			in.Close()
			if err := errors.Join(err, r.Wait()); (err != nil) != (first == 0) || first > 0 && r.Stats().Stages["end"].Frames != 40 {
				t.Errorf("the run from %d: %v, %+v", first, err, r.Stats().Stages["end"])
			}
		})
	}
	running.Wait()
}
