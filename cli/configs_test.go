package cli

import (
	"image"
	_ "image/jpeg"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// runConfig runs a copy of a file of configs/, as on a machine that has none of its cameras.
func (w workspace) runConfig(name string, cameras []string, args ...string) {
	w.Helper()
	config, err := os.ReadFile(filepath.Join(testkit.Root(w), "configs", name))
	w.must(err)
	w.write("configs/"+name, string(config))
	for _, cam := range cameras {
		args = append(args, "--set", cam+".device=/dev/video-absent-"+cam, "--set", cam+".size=320x180")
	}
	w.pipectl(0, append([]string{"run", "configs/" + name, "--stats", "s.json"}, args...)...)
}

// share is the part of a rectangle of a saved picture whose 8-bit colours pass a test.
func (w workspace) share(name string, r image.Rectangle, passes func(r, g, b uint32) bool) float64 {
	w.Helper()
	picture, _, err := image.Decode(strings.NewReader(w.read(name)))
	w.must(err)
	count := 0
	for n := range r.Dx() * r.Dy() {
		if red, green, blue, _ := picture.At(r.Min.X+n%r.Dx(), r.Min.Y+n/r.Dx()).RGBA(); passes(red>>8, green>>8, blue>>8) {
			count++
		}
	}
	return float64(count) / float64(r.Dx()*r.Dy())
}

func TestTheEdgesConfigOutlinesTheTestPicturesBars(t *testing.T) {
	w := newWorkspace(t)
	w.runConfig("edges.yaml", []string{"cam"}, "--frames", "3")
	bars := image.Rect(0, 20, 320, 100)
	white := w.share("out/edges.png", bars, func(r, _, _ uint32) bool { return r == 255 })
	if black := w.share("out/edges.png", bars, func(r, _, _ uint32) bool { return r == 0 }); white < 0.02 || white > 0.2 || white+black < 0.999 {
		t.Errorf("%.3f of the picture is white, and %.3f black", white, black)
	}
}

func TestTheMotionConfigSavesOnlyWhileSomethingMoves(t *testing.T) {
	w := newWorkspace(t)
	config, err := os.ReadFile(filepath.Join(testkit.Root(w), "configs", "motion.yaml"))
	w.must(err)
	// Nothing has moved in frame 0, so max_fps picks about 1, 31 and 61.
	for pattern, want := range map[string]int{"bars": 0, "ball": 3} {
		file := strings.NewReplacer("type: camera", "type: test", "fallback: test", "pattern: "+pattern).Replace(string(config))
		w.write(pattern+"/configs/motion.yaml", file)
		w.pipectl(0, "run", pattern+"/configs/motion.yaml", "--frames", "80", "--set", "cam.live=false", "--set", "cam.size=320x180")
		if got := w.count(pattern + "/out/motion/*.jpg"); got != want {
			t.Fatalf("%s gave %d pictures, want %d", pattern, got, want)
		}
	}
	// The ball is white on black, so only a box is green.
	if w.share("ball/out/motion/00001.jpg", image.Rect(0, 0, 320, 180), func(r, g, _ uint32) bool { return g > r+100 }) == 0 {
		t.Error("the ball has no box")
	}
	w.runConfig("motion.yaml", []string{"cam"}, "--frames", "3")
}

func TestTheWallConfigShowsFourCameras(t *testing.T) {
	w := newWorkspace(t)
	w.runConfig("wall.yaml", []string{"front", "back", "left", "right"}, "--frames", "3", "--set", "wall.timeout=1m")
	for i := range 4 {
		tile := image.Rect(0, 0, 640, 360).Add(image.Pt(i%2*640, i/2*360))
		if cyan := w.share("out/wall.png", tile, func(r, g, b uint32) bool { return r < 30 && g > 225 && b > 225 }); cyan < 0.05 {
			t.Errorf("tile %d lacks the test picture's cyan bar", i)
		}
	}
}

func TestTheShaderConfigDrawsEdgesInItsInk(t *testing.T) {
	w := newWorkspace(t)
	w.runConfig("shader.yaml", []string{"cam"}, "--frames", "2", "--set", "edges.params.ink=[1, 0.5, 0]")
	orange := func(r, g, b uint32) bool { return r > 200 && g > 100 && g < 135 && b < 10 }
	if got := w.share("out/shader.png", image.Rect(0, 40, 960, 300), orange); got < 0.005 || got > 0.2 {
		t.Errorf("%.3f of the bars are inked", got)
	}
}

func TestTheSubscribeConfigShowsWhatThePublishConfigShares(t *testing.T) {
	w := newWorkspace(t)
	w.write("publish.yaml", w.page("../configs/publish.yaml"))
	publisher := w.command("run", "publish.yaml", "--set", "cam.device=/dev/video-absent", "--set", "cam.size=320x180", "--set", "out.socket=a.sock")
	w.must(publisher.Start())
	w.runConfig("subscribe.yaml", nil, "--frames", "3", "--set", "cam.socket=a.sock", "--set", "screen.snapshot=last.png")
	w.must(publisher.Process.Signal(os.Interrupt))
	w.must(publisher.Wait())
	if cyan := w.share("last.png", image.Rect(0, 0, 320, 180), func(r, g, b uint32) bool { return r < 30 && g > 225 && b > 225 }); cyan < 0.05 {
		t.Error("the test picture's cyan bar is missing")
	}
}

// That they all validate is a test of package stages.
func TestEveryConfigIsRunByATest(t *testing.T) {
	w := newWorkspace(t)
	tests, _ := filepath.Glob(filepath.Join(testkit.Root(t), "cli", "*_test.go"))
	var source strings.Builder
	for _, test := range tests {
		source.WriteString(w.page("../cli/" + filepath.Base(test)))
	}
	configs, _ := filepath.Glob(filepath.Join(testkit.Root(t), "configs", "*.yaml"))
	for _, config := range configs {
		if name := filepath.Base(config); !regexp.MustCompile(`["/]` + regexp.QuoteMeta(name) + `"`).MatchString(source.String()) {
			t.Errorf("no test names %s", name)
		}
	}
}
