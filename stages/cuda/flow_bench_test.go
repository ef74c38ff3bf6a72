package cuda

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// BenchmarkFlow times a 640x480 frame from the call to the result, through a lens, beside OpenCV's
// tracker on the same points. $PYTHON names another interpreter than the system's.
func BenchmarkFlow(b *testing.B) {
	size, photo := image.Pt(640, 480), testkit.ReadPNG(b, testkit.Shared(b, "photos/astronaut.png"))
	var film [2]rig.Picture
	for i := range film {
		film[i] = painted(size, rand.New(rand.NewPCG(1, uint64(i))), 2, func(x, y int) float64 { return float64(photo.RGBAAt((x+7*i)%512, y+4*i).G) })
	}
	camera := &frame.Camera{Size: size, K: frame.Matrix{{500, 0, 320}, {0, 500, 240}, {0, 0, 1}}, R: frame.Identity(), Lens: frame.PlumbBob, D: [8]float64{-0.1}}
	for backend, memory := range map[pipeline.Backend]frame.Memory{pipeline.CPU: frame.Host, pipeline.CUDA: frame.DeviceMemory} {
		b.Run(fmt.Sprint(backend), func(b *testing.B) {
			if backend == pipeline.CUDA {
				rig.NeedGPU(b)
			}
			h, in, out := newHarness(b, backend), []*frame.Frame{{}, {}}, new(frame.Frame)
			for i, f := range in {
				buffer, err := frame.NewBuffer(film[i].Format, memory, 128, h.env.Device.Alloc)
				h.must(err)
				b.Cleanup(func() { h.must(buffer.Owner.Free()) })
				f.Format, f.Buffer = film[i].Format, buffer
				h.must(h.stream.Copy(f, film[i].Frame()))
			}
			w, err := plan(b, Flow{}, trial{in: film[0], camera: camera}.feed()).Work.Start(&h.env)
			h.must(err)
			h.must(w.Process(b.Context(), in[:1], out))
			for b.Loop() {
				in[0], in[1] = in[1], in[0]
				in[0].Time = in[1].Time + time.Second
				if err := w.Process(b.Context(), in[:1], out); err != nil {
					b.Fatal(err)
				}
			}
			if f := out.Results.Flow; math.Abs(math.Abs(f.Shift[0])-7) > 0.1 || f.Quality < 0.5 {
				b.Errorf("a shift of (7, 4) gives %+v", f)
			}
			h.must(w.Close())
		})
	}
	b.Run("opencv", func(b *testing.B) {
		path, g := filepath.Join(b.TempDir(), "frames"), flowGridOf(size)
		if err := os.WriteFile(path, slices.Concat(film[0].Planes[0], film[1].Planes[0]), 0o600); err != nil {
			b.Fatal(err)
		}
		numbers := strings.Fields(fmt.Sprint(size.X, size.Y, g.points.X, g.points.Y, g.levels, b.N))
		said := testkit.Tool(b, cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"), append([]string{"-c", flowScript, "race", path}, numbers...)...)
		took, err := strconv.ParseFloat(strings.TrimSpace(string(said)), 64)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(took, "ns/op")
	})
}
