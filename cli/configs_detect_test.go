package cli

import (
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestTheDetectConfigDrawsWhatItsModelFinds(t *testing.T) {
	onnxtest.NeedInChild(t)
	w := newWorkspace(t)
	copyIn := func(name, from string) string {
		text, err := os.ReadFile(from)
		w.must(err)
		w.write(name, string(text))
		return string(text)
	}
	config := copyIn("configs/detect.yaml", filepath.Join(testkit.Root(w), "configs", "detect.yaml"))
	_, said := w.pipectl(2, "run", "configs/detect.yaml")
	w.expect(said, "detect.yaml:16:", "FastestDet.onnx does not exist", "coco.names")

	copyIn("models/FastestDet.onnx", testkit.Shared(t, "models/FastestDet.onnx"))
	copyIn("models/coco.names", testkit.Shared(t, "models/FastestDet_coco.names"))
	w.runConfig("detect.yaml", []string{"cam"}, "--frames", "2")

	copyIn("configs/photo.png", testkit.Shared(t, "photos/astronaut.png"))
	w.write("configs/photo.yaml", strings.NewReplacer("type: camera", "type: file", "fallback: test", "path: photo.png").Replace(config))
	w.pipectl(0, "run", "configs/photo.yaml")
	// The person's box ends at column 391, where the photo is grey.
	vivid := func(r, g, b uint32) bool { return max(r, g, b)-min(r, g, b) > 100 }
	edge := image.Rect(386, 40, 396, 90)
	if before, after := w.share("configs/photo.png", edge, vivid), w.share("out/detect.png", edge, vivid); after < before+0.15 {
		t.Errorf("%.2f of the box's edge was vivid, and %.2f is", before, after)
	}

	// For a target, the source opens before any stage surveys, and brings the system's libstdc++.
	plan, _ := w.pipectl(0, "plan", "configs/photo.yaml", "--target", "orin")
	w.expect(plan, "cuda provider")
}

func TestAMissingONNXRuntimeComesWithItsRemedy(t *testing.T) {
	w := newWorkspace(t)
	w.write("p.yaml", "stages:\n  cam: {type: test}\n  net: {type: infer, from: cam, model: p.yaml}\n  end: {type: discard, from: net}\n")
	for _, args := range [][]string{{"probe", "--json"}, {"run", "p.yaml"}} {
		cmd := w.command(args...)
		cmd.Env = append(cmd.Env, onnx.Variable+"=/absent/libonnxruntime.so")
		said, _ := cmd.CombinedOutput()
		w.expect(string(said), "run scripts/onnxruntime", map[string]string{"probe": `"what": "ONNX Runtime"`, "run": "p.yaml:3:"}[args[0]])
	}
}
