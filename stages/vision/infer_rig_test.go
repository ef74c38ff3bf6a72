package vision_test

import (
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/vision"
)

// The library must load before a test starts GStreamer.
func init() {
	onnxtest.Find()
	_ = onnx.Load() // the tests that need it say why it failed
}

// The tiny models take 64x32, over which strides of 8, 16 and 32 lay 42 cells.
const tinyCells = 42

var tinyTensor = cuda.Tensor{Size: image.Pt(64, 32)}

func tinyModel() *onnxtest.Graph {
	return new(onnxtest.Graph).Input("images", onnxtest.Float32, 1, 3, 32, 64)
}

func noiseOf(sizes ...image.Point) (s rig.Source) {
	for _, size := range sizes {
		s.Pictures = append(s.Pictures, rig.Noise(frame.Format{Pixel: frame.RGB, Size: size}, 1))
	}
	return s
}

// inferGraph leads a source through a stage and a model into got.
func inferGraph(source, tensor pipeline.Stage, net vision.Infer, got *[]rig.Picture) *pipeline.Graph {
	g := pipeline.New()
	g.Add("got", rig.Collect(got), g.Add("net", net, g.Add("input", tensor, g.Add("cam", source))))
	return g
}

func inferOnce(t *testing.T, source pipeline.Stage, tensor cuda.Tensor, net vision.Infer) frame.Results {
	t.Helper()
	var got []rig.Picture
	rig.Run(t, inferGraph(source, tensor, net, &got))
	return got[0].Results
}

// edged returns a detection of "net" from the edges of pixels, which lie half a pixel before their centres.
func edged(class int, label string, score, x0, y0, x1, y1 float64) frame.Detection {
	return frame.Detection{Stage: "net", Class: class, Label: label, Score: score, Box: frame.Box{x0 - 0.5, y0 - 0.5, x1 - 0.5, y1 - 0.5}}
}

func expectDetections(t *testing.T, got, want []frame.Detection, score, pixels float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b frame.Detection) bool {
		near := slices.EqualFunc(a.Box[:], b.Box[:], func(a, b float64) bool { return math.Abs(a-b) <= pixels })
		return near && math.Abs(a.Score-b.Score) <= score && a.Class == b.Class && a.Label == b.Label && a.Stage == b.Stage
	}) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func fileOf(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// columnsOf lays rows out as the first of so many columns.
func columnsOf(cells int, rows ...[]float32) []float32 {
	data := make([]float32, cells*len(rows[0]))
	for i, row := range rows {
		for j, x := range row {
			data[j*cells+i] = x
		}
	}
	return data
}
