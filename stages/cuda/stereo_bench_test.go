package cuda

import (
	"image"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

const timeSGBM = `
import cv2, sys, time
cv2.setNumThreads(1)
pair = [cv2.resize(cv2.imread(path, 0), (960, 540)) for path in sys.argv[1:]]
matcher = cv2.StereoSGBM_create(0, 128, 5, 200, 800, disp12MaxDiff=1, uniquenessRatio=10)
matcher.compute(*pair)
start = time.process_time()
for _ in range(5):
    matcher.compute(*pair)
print((time.process_time() - start) / 5 * 1000)
`

// BenchmarkStereo goes from the call to the end of the work, at 960x540 with 128 disparities and the
// frames on the device. With -cpu 1, cpu-ms compares with OpenCV's.
func BenchmarkStereo(b *testing.B) {
	size, both := image.Pt(960, 540), motorcycle(b)
	for i, p := range both {
		both[i] = ranging{backend: pipeline.CPU, pictures: []rig.Picture{p}, stages: rowOf(Convert{frame.Gray8}, Resize{Size: size})}.run(b).Picture
	}
	for _, backend := range []pipeline.Backend{pipeline.CPU, pipeline.CUDA} {
		b.Run(backend.String(), func(b *testing.B) {
			memory := frame.Host
			if backend == pipeline.CUDA {
				rig.NeedGPU(b)
				memory = frame.DeviceMemory
			}
			h := newHarness(b, backend)
			alloc := func(f frame.Format) *frame.Frame {
				buffer, err := frame.NewBuffer(f, memory, 128, h.env.Device.Alloc)
				h.must(err)
				b.Cleanup(func() { h.must(buffer.Owner.Free()) })
				return &frame.Frame{Format: f, Buffer: buffer}
			}
			var in []*frame.Frame
			var feeds []pipeline.Feed
			for i, p := range both {
				in, feeds = append(in, alloc(p.Format)), append(feeds, trial{in: p}.feed())
				h.must(h.stream.Copy(in[i], p.Frame()))
			}
			for _, op := range []pipeline.Operator{Stereo{}, Depth{FocalLength: 1289, Baseline: 0.193}, Obstacles{Level: true}} {
				c, err := op.Plan(feeds, nil)
				h.must(err)
				w, err := c.Work.Start(&h.env)
				h.must(err)
				out := alloc(frame.Floats(size))
				b.Run(op.Spec().Type, func(b *testing.B) {
					defer lockedTo(h)()
					b.ReportAllocs()
					start := processMilliseconds()
					for b.Loop() {
						h.must(w.Process(b.Context(), in, out))
						h.must(h.wait())
					}
					b.ReportMetric((processMilliseconds()-start)/float64(b.N), "cpu-ms/op")
				})
				h.must(w.Close())
				in, feeds = []*frame.Frame{out}, []pipeline.Feed{{Format: out.Format, View: c.View}}
			}
		})
	}
	b.Run("opencv", func(b *testing.B) {
		text := testkit.Tool(b, "/usr/bin/python3", "-c", timeSGBM, testkit.Shared(b, "stereo/motorcycle_left.png"), testkit.Shared(b, "stereo/motorcycle_right.png"))
		took, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took, "cpu-ms/op")
	})
}

// lockedTo gives a sub-benchmark's goroutine the device, until the result is called.
func lockedTo(h *harness) (unlock func()) {
	runtime.LockOSThread()
	h.must(h.stream.Bind())
	return runtime.UnlockOSThread
}

func processMilliseconds() float64 {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it fails only for a wrong argument
	return float64(used.Utime.Nano()+used.Stime.Nano()) / 1e6
}
