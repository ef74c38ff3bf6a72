package output_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/output"
)

func TestDepthIsSavedWithTwoAxes(t *testing.T) {
	depths, dir := rig.Noise(frame.Floats(oddSize), 1), t.TempDir()
	save := func(path string) error {
		g := pipeline.New()
		g.Add("save", output.Images{Path: path}, g.Add("cam", rig.Source{Pictures: []rig.Picture{depths}, View: frame.View{Depth: &frame.Depth{}}}))
		return g.Run(t.Context())
	}
	if err := save(dir + "/a.png"); err == nil || !strings.Contains(err.Error(), "colormap") {
		t.Errorf("a PNG gave %v", err)
	}
	if err := save(dir + "/a.npy"); err != nil {
		t.Fatal(err)
	}
	got := testkit.Tool(t, "/usr/bin/python3", "-c", "import numpy, sys; a = numpy.load(sys.argv[1]); print(a.dtype, a.shape, a.tobytes().hex())", dir+"/a.npy")
	if want := fmt.Sprintf("float32 (7, 33) %x\n", depths.Planes[0]); string(got) != want {
		t.Errorf("got %.50s, want %.50s", got, want)
	}
}
