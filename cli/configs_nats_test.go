package cli

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
)

func TestTheGroundConfigPrintsTheTagsThatWorkersFindForTheVehicle(t *testing.T) {
	tagscene.Need(t)
	w, server := newWorkspace(t), natsd.Start(t, "")
	camera := tagscene.NewCamera(&frame.Camera{Size: image.Pt(320, 240), K: frame.Matrix{{300, 0, 160}, {0, 300, 120}, {0, 0, 1}}})
	var picture bytes.Buffer
	w.must(png.Encode(&picture, camera.Render(frame.Identity(), [3]float64{0, 0, 1}, tagscene.Print(t, "tag36h11", 7, 0.3, 0, 0))))
	w.write("tag.png", picture.String())

	var processes []*exec.Cmd
	for _, args := range [][]string{{"ground.yaml", "--set", "log.path=ground.jsonl"}, {"worker.yaml"}, {"worker.yaml"}, {"vehicle.yaml", "--set", "found.deadline=3s"}} {
		config, err := os.ReadFile(filepath.Join(testkit.Root(w), "configs", args[0]))
		w.must(err)
		text := regexp.MustCompile(`nats://\S+`).ReplaceAllLiteralString(string(config), server.URL)
		w.write(args[0], regexp.MustCompile(`type: camera\n.*\n.*`).ReplaceAllLiteralString(text, "type: file\n    path: tag.png\n    loop: true\n    realtime: true"))
		cmd := w.command(append([]string{"run"}, args...)...)
		w.must(cmd.Start())
		processes = append(processes, cmd)
	}
	w.await("tags on the ground", func() bool {
		return w.count("ground.jsonl") == 1 && strings.Count(w.read("ground.jsonl"), "tag36h11") > 5
	})
	for _, cmd := range processes {
		w.must(cmd.Process.Signal(os.Interrupt))
	}
	for _, cmd := range processes {
		w.must(cmd.Wait())
	}

	last := -1
	for text := range strings.Lines(w.read("ground.jsonl")) {
		var line struct {
			Source string
			Seq    int
			Tags   []struct {
				ID      int
				Corners [4][2]float64
			}
		}
		if w.decode(text, &line); line.Source != "cam" || line.Seq <= last {
			t.Fatalf("after frame %d: %s", last, text)
		}
		last = line.Seq
		// The tag is 90 pixels wide, and its first corner is the bottom left.
		for _, tag := range line.Tags {
			if tag.ID != 7 || math.Hypot(tag.Corners[0][0]-115, tag.Corners[0][1]-165) > 1.5 {
				t.Fatal(text)
			}
		}
	}
}
