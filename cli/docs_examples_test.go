package cli

import (
	"cmp"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/output"
)

// wholeFile makes a pipeline of an example that shows only a part of one.
func (w workspace) wholeFile(example string) string {
	indented := regexp.MustCompile(`(?m)^`).ReplaceAllString(example, "  ")
	last := regexp.MustCompile(`(?m)^(\w+):`).FindAllStringSubmatch(example, -1)
	end := "\n  end: {type: discard, from: " + last[len(last)-1][1] + "}\n"
	switch first := last[0][1]; {
	case strings.Contains("\n"+example, "\nstages:"):
		return example
	case first == "width": // a calibration
		w.write("lens.yaml", example)
		return "stages:\n  cam: {type: test, size: 768x432}\n  rect: {type: undistort, from: cam, calibration: lens.yaml}\n  end: {type: discard, from: rect}\n"
	case first == "tags": // a key of apriltag
		return "stages:\n  cam: {type: test, calibration: front.yaml}\n  tags:\n    type: apriltag\n    from: cam\n" + regexp.MustCompile(`(?m)^`).ReplaceAllString(indented, "  ") + end
	case first == "cam":
		return "stages:\n" + indented + end
	}
	return "stages:\n  cam: {type: test}\n" + indented + end
}

// Each is validated as it stands. It then runs with a test picture for its sources, and without the
// stages that reach outside. embedding.md's needs its own program, and has its own test.
func TestTheManualsPipelinesRun(t *testing.T) {
	const lens = "width: 1920\nheight: 1080\nK: [1400, 0, 959.5, 0, 1400, 539.5, 0, 0, 1]\ndistortion_model: plumb_bob\nD: [-0.1, 0, 0, 0, 0]\n"
	const rig = "cam0: {camera_model: pinhole, intrinsics: [1400, 1400, 959.5, 539.5], distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0], resolution: [1920, 1080]}\n"
	for name, page := range newWorkspace(t).manual() {
		for i, example := range blocks(page, "yaml") {
			if name == "docs/embedding.md" {
				continue
			}
			t.Run(fmt.Sprint(filepath.Base(name), i), func(t *testing.T) {
				w := newWorkspace(t)
				for file, text := range map[string]string{"front.yaml": lens, "belly.yaml": lens, "rig.yaml": rig, "box.mcap": w.page("../stages/blackbox/testdata/version1.mcap"), "motorcycle_left.png": "-", "motorcycle_right.png": "-"} {
					w.write(file, text)
				}
				infers := strings.Contains(example, "yolo11n.onnx")
				if infers { // another detector, with its own keys
					for file, shared := range map[string]string{"yolo11n.onnx": "FastestDet.onnx", "coco.names": "FastestDet_coco.names"} {
						w.must(os.Symlink(testkit.Shared(t, "models/"+shared), filepath.Join(w.dir, file)))
					}
					onnxtest.NeedInChild(t)
					example = strings.NewReplacer("640x640", "352x352", "labels:", "decoder: fastestdet, labels:").Replace(example)
				}
				if strings.Contains(example, "apriltag") || strings.HasPrefix(example, "tags:") {
					tagscene.Need(t)
				}
				variables := strings.NewReplacer("${WIDTH}", "64", "${HEIGHT}", "48", "${HOME}", w.dir, "${CAMERA_PASSWORD}", "a", "${DOWNLINK_PASSWORD}", "b")
				w.write("example.yaml", variables.Replace(w.wholeFile(example)))
				w.pipectl(0, "validate", "example.yaml")
				if infers { // other tests may have given this process too old a libstdc++ for ONNX Runtime
					w.pipectl(0, "run", "example.yaml", "--set", "cam.type=test", "--frames", "2")
				} else {
					w.runAtADesk("example.yaml")
				}
			})
		}
	}
}

func (w workspace) runAtADesk(file string) {
	g, err := pipeline.Loader{Types: stages.All(), Set: []string{"backend=cpu"}, Swap: func(_ string, s pipeline.Stage) pipeline.Stage {
		switch s := s.(type) {
		case capture.Test:
			return nil
		case capture.Camera:
			format := frame.Pixel(max(slices.Index(frame.RGB.Choices(), s.Format.String()), 0))
			return capture.Test{Size: cmp.Or(s.Size, image.Pt(640, 360)), Format: format, Common: s.Common}
		case pipeline.Source:
			return capture.Test{Size: image.Pt(640, 360)}
		case display.Display:
			s.Window = display.Never
			return s
		}
		if kind := s.Spec().Type; kind == "mavlink" || kind == "stream" {
			return output.Discard{}
		}
		return nil
	}}.Load(filepath.Join(w.dir, file))
	w.must(err)
	run := g.Start(w.Context(), pipeline.Options{Frames: 2})
	w.must(run.Wait())
	if len(run.Stats().Edges) == 0 || run.Stats().Edges[0].Frames == 0 {
		w.Errorf("no frame crossed the first edge: %+v", run.Stats())
	}
}
