package capture

import (
	"cmp"
	"errors"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

// onStandIns reports whether this process has the stand-ins of testdata/jetson, of the kind
// soft or gpu. If not, it runs the test again in one that has. EGLPIPE_STAND_INS may name a
// folder where they are already built.
func onStandIns(t *testing.T, kind string) bool {
	if os.Getenv("JETSON_LOG") != "" {
		gst.DivertPrintf() // as pipectl does
		return true
	}
	if os.Getenv("EGLPIPE_EMULATOR") != "" {
		testkit.Skip(t, "tool", "the stand-ins are built for the machine that emulates")
	}
	dir := t.TempDir()
	link := func(target, name string) {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	if kind == "gpu" {
		rig.NeedGPU(t)
		link(string(regexp.MustCompile(`(?m)/\S*/libcuda\.so\S*$`).Find(load(t, "/proc/self/maps"))), "libcuda-real.so")
	}
	built := os.Getenv("EGLPIPE_STAND_INS")
	if built == "" {
		built = t.TempDir()
		testkit.Tool(t, "testdata/jetson/build", built)
	}
	link(filepath.Join(built, "libgstjetson.so"), "libgstjetson.so")
	plugins := os.Getenv("GST_PLUGIN_SYSTEM_PATH")
	if plugins == "" {
		plugins = strings.TrimSpace(string(testkit.Tool(t, "pkg-config", "--variable=pluginsdir", "gstreamer-1.0")))
	}
	for _, name := range strings.Fields(`coreelements app playback typefindfunctions videoparsersbad openh264 x264
		videotestsrc videoconvert videoconvertscale videofilter debug video4linux2`) { // scanning them all takes seconds
		link(filepath.Join(plugins, "libgst"+name+".so"), "libgst"+name+".so")
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=100s", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "JETSON_LOG="+filepath.Join(dir, "log"), "GST_PLUGIN_SYSTEM_PATH="+dir, "GST_REGISTRY="+filepath.Join(dir, "registry"),
		"LD_LIBRARY_PATH="+filepath.Join(built, kind)+":"+dir+":"+cmp.Or(os.Getenv("LD_LIBRARY_PATH"), dir))
	var complaints strings.Builder
	child.Stderr = &complaints
	out, err := child.Output()
	t.Logf("%s%s", out, strings.ReplaceAll(complaints.String(), "GST_ARGUS: a report\n", ""))
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("on the stand-ins, the test did not pass: %v", err)
	}
	if strings.Contains(string(out), "GST_ARGUS") {
		t.Error("Argus's reports are on standard output")
	}
	return false
}

// events is what the stand-ins have logged during a test.
type events struct{ t *testing.T }

// watch starts a log, and checks at the test's end that everything was given back.
func watch(t *testing.T) events {
	t.Setenv("JETSON_LOG", save(t, filepath.Join(t.TempDir(), "log"), nil))
	e := events{t}
	t.Cleanup(func() {
		if e.count("create") != e.count("destroy") || e.count("register") != e.count("unregister") {
			t.Errorf("something is left: %q", e.lines())
		}
	})
	return e
}

func (e events) lines() []string {
	return strings.Split(string(load(e.t, os.Getenv("JETSON_LOG"))), "\n")
}

func (e events) count(line string) int {
	return len(slices.DeleteFunc(e.lines(), func(l string) bool { return l != line }))
}

func (e events) want(count int, lines ...string) {
	e.t.Helper()
	for _, line := range lines {
		if got := e.count(line); got != count {
			e.t.Errorf("%q came %d times, want %d, in %q", line, got, count, e.lines())
		}
	}
}

// drawn is the NV12 picture that the stand-ins give that number.
func drawn(size image.Point, number int) (pixels []byte) {
	for plane := range 2 {
		for y := range (size.Y + plane) >> plane {
			for x := range (size.X + plane) >> plane << plane {
				pixels = append(pixels, byte(number+3*x+7*y+50*plane))
			}
		}
	}
	return pixels
}

// download returns the pixels that CUDA sees in a frame, or the CPU if CUDA cannot.
func download(t *testing.T, f *frame.Frame) []byte {
	t.Helper()
	if f.Memory == frame.Host {
		return snap(f).pixels
	}
	from, into := f.Buffer, rig.NewPicture(f.Format)
	from.Memory = frame.DeviceMemory
	stream, err := cuda.NewStream()
	if err == nil {
		err = errors.Join(stream.Copy(&into.Frame().Buffer, &from, f.Format), stream.Sync(), stream.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(into.Planes...)
}
