package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
)

func TestInitWritesAPipelineThatRunsAndItsSchema(t *testing.T) {
	w := newWorkspace(t)
	w.write("camera.yaml", "") // as after "pipectl init > camera.yaml"
	out, log := w.pipectl(0, "init")
	w.expect(log, "Next: pipectl run camera.yaml --duration 3s")
	named := regexp.MustCompile(`^# yaml-language-server: \$schema=(.*)\n`).FindStringSubmatch(w.read("camera.yaml"))
	if schema, _ := w.pipectl(0, "schema"); out != "" || named == nil || w.read(named[1]) != schema {
		t.Fatalf("it printed %q, and names the schema %q", out, named)
	}
	if printed, _ := w.pipectl(0, "init", "-"); printed != w.read("camera.yaml") {
		t.Errorf("it prints another pipeline:\n%s", printed)
	}
	if w.pipectl(0, "validate", "camera.yaml"); !strings.Contains(log, "a test picture") {
		return // running it would open a real camera
	}
	w.pipectl(0, "run", "camera.yaml", "--frames", "3")
	if size := testkit.ReadPNG(t, filepath.Join(w.dir, "out", "camera.png")).Rect.Size(); size.X != 960 || size.Y != 540 {
		t.Errorf("the picture is %v", size)
	}
}

func TestInitReplacesNothing(t *testing.T) {
	w := newWorkspace(t)
	w.write("sub/"+schemaFile, "{}")
	w.must(os.Symlink("p.yaml", filepath.Join(w.dir, "link.yaml")))
	w.must(os.Symlink("gone.yaml", filepath.Join(w.dir, "dangling.yaml")))
	w.must(syscall.Mkfifo(filepath.Join(w.dir, "pipe"), 0o600))
	for name, want := range map[string]string{
		"p.yaml": "p.yaml exists", "link.yaml": "link.yaml exists", "sub": "no file's name", "new/": "no file's name",
		"": "no file's name", schemaFile: "the schema's name", "p.yaml/a.yaml": "not a directory",
		"dangling.yaml": "dangling.yaml exists", "pipe": "no file's name", "new/.": "no file's name", "new/..": "no file's name",
	} {
		_, log := w.pipectl(2, "init", name)
		w.expect(log, want)
	}
	_, log := w.pipectl(0, "init", "sub/a.yaml")
	if w.expect(log, "another program's or version's"); w.read("p.yaml") != smallFile || w.read("sub/"+schemaFile) != "{}" || w.count("*") != 5+w.count("cache") {
		t.Error("a file has changed, or one has been left")
	}
}

func TestInitsNextCommandCanBePastedIntoAShell(t *testing.T) {
	w := newWorkspace(t)
	for name, want := range map[string]string{"my cam.yaml": "my cam.yaml", "it's $HOME.yaml": "it's $HOME.yaml", "-a.yaml": "./-a.yaml"} {
		_, log := w.pipectl(0, "init", "--", name)
		_, next, _ := strings.Cut(log, "Next: ")
		got, err := exec.CommandContext(t.Context(), "sh", "-c", `pipectl() { printf %s "$2"; }; `+next).Output()
		if err != nil || string(got) != want {
			t.Errorf("a shell finds the file %q in %q, want %q: %v", got, next, want, err)
		}
	}
}

func TestInitSuitsEachMachine(t *testing.T) {
	usb := capture.CameraInfo{Device: "/dev/video0", Name: "Cam\nstages: 1\u2028#", Keys: map[string]string{"focus": "0 to 9\nx"}, Modes: []capture.Mode{
		{Format: "H264", Width: 3840, Height: 2160},
		{Format: "mjpeg", Usable: true, Width: 1920, Height: 1080, FPS: []float64{30000.0 / 1001, 15}},
	}}
	csi := capture.CameraInfo{Device: "csi:1", Modes: []capture.Mode{{Format: "nv12", Usable: true, Width: 3280, Height: 2464}}}
	locked := capture.CameraInfo{Device: "/dev/video4", Problem: "permission\ndenied"}
	thermal := capture.CameraInfo{Device: "/dev/video6", Modes: usb.Modes[:1]}
	orin, _ := pipeline.Board("orin")
	mesa := pipeline.Screen{Renderer: "Mesa", Lacks: map[frame.Via]string{frame.EGLStream: "no"}}
	none := pipeline.Screen{Absent: "no\nGL"}

	for name, c := range map[string]struct {
		machine *pipeline.Machine
		cameras []capture.CameraInfo
		stages  string
		says    []string
	}{
		"one camera": {orin, []capture.CameraInfo{locked, usb}, "cam=/dev/video0 view screen",
			[]string{"# size: 1920x1080\n    # fps: 29.97\n", "/dev/video4 is left out", "host, device, zero-copy, managed;", "auto, eglstream, eglimage\n"}},
		"several": {orin, []capture.CameraInfo{usb, thermal, csi, {Device: "libcamera"}}, "cam=/dev/video0 cam2=csi:1 cam3=libcamera view screen",
			[]string{"from: [cam, cam2, cam3]", "/dev/video6 is left out"}},
		"a lesser GPU": {&pipeline.Machine{GPU: &frame.Abilities{Name: "Old"}, Window: none, Offscreen: mesa}, []capture.CameraInfo{locked}, "cam= view screen",
			[]string{"fallback: test", "or host, device;", "auto, eglimage\n", "snapshot: out/"}},
		"no GL": {&pipeline.Machine{NoGPU: "no\ndriver", Window: none, Offscreen: none}, nil, "cam= view save", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			text, err := newStarter(c.machine, c.cameras).yaml()
			w.must(err)
			w.write("a.yaml", string(text))
			g, err := pipeline.Load(filepath.Join(w.dir, "a.yaml"), stages.All())
			w.must(err)
			var names []string
			for name := range g.Stages() {
				if camera, ok := g.Stage(name).(capture.Camera); ok {
					name += "=" + camera.Device
				}
				names = append(names, name)
			}
			if got := strings.Join(names, " "); got != c.stages {
				t.Errorf("got the stages %s, want %s", got, c.stages)
			}
			for _, want := range c.says {
				if !strings.Contains(string(text), want) {
					t.Errorf("%q is not in:\n%s", want, text)
				}
			}

			// Every line that it offers must work once its # is gone.
			w.write("calibration.yaml", w.page("../configs/calibration/landing.yaml"))
			offered := regexp.MustCompile(`(?m)^( +)# ([a-z]+: .*)$`)
			w.write("a.yaml", offered.ReplaceAllString(string(text), "$1$2"))
			g, err = pipeline.Load(filepath.Join(w.dir, "a.yaml"), stages.All())
			if w.must(err); g.Stage("rect") == nil || g.Stage("rec") == nil || g.Stage("link") == nil {
				t.Error("the offered stages are missing")
			}
		})
	}
}

func TestShellsCompleteFilesBackendsBoardsAndTypes(t *testing.T) {
	w := newWorkspace(t)
	for line, want := range map[string]string{"run ": "yaml yml", "run --backend ": "auto cuda cpu", "run --log ": "text json", "plan --target ": "orin", "stages ": "undistort"} {
		out, _ := w.pipectl(0, append([]string{"__complete"}, strings.Split(line, " ")...)...)
		w.expect(out, want)
	}
}
