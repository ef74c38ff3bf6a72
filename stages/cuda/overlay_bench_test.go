package cuda

import (
	"fmt"
	"image"
	"runtime"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// BenchmarkDrawing times an overlay and a mosaic at 4K, beside the device's own copy of such a
// frame. Frames take turns, so that a cache does not hold them.
func BenchmarkDrawing(b *testing.B) {
	const turns = 6
	size := image.Pt(3840, 2160)
	var found []frame.Detection
	for i := range 100 {
		x, y := float64(i*733%3400), float64(100+i*397%1600)
		found = append(found, frame.Detection{Label: "person", Class: i, Score: 0.87, Box: frame.Box{x, y, x + 300, y + 400}})
	}
	for _, backend := range []pipeline.Backend{pipeline.CPU, pipeline.CUDA} {
		for _, p := range []frame.Pixel{frame.NV12, frame.RGBA} {
			b.Run(fmt.Sprintf("%s/%s", backend, p), func(b *testing.B) {
				memory := frame.Host
				if backend == pipeline.CUDA {
					rig.NeedGPU(b)
					memory = frame.DeviceMemory
				}
				h, picture := newHarness(b, backend), noise(p, size, 1)
				var frames [turns]frame.Frame
				for i := range frames {
					buffer, err := frame.NewBuffer(picture.Format, memory, 128, h.env.Device.Alloc)
					h.must(err)
					b.Cleanup(func() { h.must(buffer.Owner.Free()) })
					frames[i].Format, frames[i].Buffer = picture.Format, buffer
					h.must(h.stream.Copy(&frames[i], picture.Frame()))
				}
				measure := func(name string, work func(to, from *frame.Frame) error) {
					b.Run(name, func(b *testing.B) {
						runtime.LockOSThread()
						defer runtime.UnlockOSThread()
						h.must(h.stream.Bind())
						for i := range b.N {
							h.must(work(&frames[(2*i+1)%turns], &frames[2*i%turns]))
						}
						h.must(h.wait())
					})
				}
				stage := func(name string, op pipeline.Operator, inputs, boxes int) {
					c, err := op.Plan(slices.Repeat([]pipeline.Feed{trial{in: picture}.feed()}, inputs), nil)
					h.must(err)
					w, err := c.Work.Start(&h.env)
					h.must(err)
					in := make([]*frame.Frame, inputs)
					measure(name, func(to, from *frame.Frame) error {
						for i := range in {
							in[i] = from
						}
						to.Results.Detections = found[:boxes]
						return w.Process(b.Context(), in, to)
					})
					h.must(w.Close())
				}
				measure("copy", h.stream.Copy)
				for _, boxes := range []int{0, 10, 100} {
					stage(fmt.Sprint("overlay-", boxes), Overlay{}, 1, boxes)
				}
				stage("mosaic-4", Mosaic{Size: size, Format: p, Labels: true}, 4, 0)
				stage("mosaic-16", Mosaic{Size: size, Format: p, Labels: true}, 16, 0)
			})
		}
	}
}
