package cuda

import (
	"fmt"
	"image"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/kernels"
)

// loadLog notes which kernels a device is asked for.
type loadLog struct {
	frame.Device
	names map[string]bool
}

func (d loadLog) Load(k *frame.Kernel) (frame.Function, error) {
	d.names[k.Name] = true
	return d.Device.Load(k)
}

// tunedChains gives each kind of geometry with each target that has tuned code.
func tunedChains(size image.Point) (all [][]pipeline.Operator) {
	small, square := size.Mul(2).Div(5).Add(image.Pt(1, 1)), image.Pt(83, 83)
	for _, geometry := range [][]pipeline.Operator{
		{Resize{Size: size}},
		{Resize{Size: small}},
		{Resize{Size: square, Fit: Letterbox}},
		{Resize{Size: image.Pt(41, 150), Fit: CropToFit}},
		{Undistort{}},
		{Undistort{}, Resize{Size: square, Fit: Letterbox}},
		{Undistort{}, Resize{Size: square, Fit: CropToFit}},
		{Resize{Size: square, Fit: CropToFit}, Undistort{}},
		{Rotate{Degrees: 90}, Crop{X: 1, Y: 1}, Resize{Size: square}},
		{Undistort{}, Rotate{Degrees: 7}},
		{Rotate{Degrees: 1}, Warp{Matrix: keystone}},
	} {
		all = append(all, geometry)
		for _, last := range []pipeline.Operator{Convert{frame.RGBA}, Convert{frame.BGRA}, Convert{frame.BGR}, Tensor{Order: OrderBGR, Mean: imageNet.Mean}} {
			all = append(all, append(slices.Clone(geometry), last))
		}
	}
	return all
}

// A GPU runs tuned code where every row starts on a whole word, and the plain source elsewhere.
func TestTunedGPUCodeIsWithinALevelOfThePlainSource(t *testing.T) {
	rig.NeedGPU(t)
	h := newHarness(t, pipeline.CUDA)
	loaded := loadLog{h.env.Device, map[string]bool{}}
	h.env.Device = loaded
	sources := []frame.Pixel{frame.NV12, frame.I420, frame.YUY2, frame.UYVY, frame.RGB, frame.RGBA, frame.BGRA, frame.Gray8}
	for i, size := range []image.Point{{64, 48}, {101, 67}, {2, 2}, {3840, 24}, {24, 2160}} {
		h.stream.narrowed = i == 1
		for seed, p := range sources {
			first := trial{in: noise(p, size, i+seed)}
			for n, ops := range tunedChains(size) {
				first.camera = lens(lenses[(i+seed)%len(lenses)], size, []float64{0, 0.05, 1.1}[(i+n)%3])
				what := fmt.Sprintf("%+v of %s through %s", ops, first.in.Format, first.camera.Lens)
				_, joined, ok := chain(t, first.feed(), ops...)
				if !ok {
					t.Fatalf("%s was not joined", what)
				}
				rowBytes, _ := first.in.Format.Plane(0)
				plain := h.work(what, joined, first.in, 1+rowBytes%2)
				compare(t, what, h.work(what, joined, first.in, aligned), numbers(plain), oneLevel(plain.Format))
			}
		}
	}
	for i := range 4 * len(writable) {
		bits, size := 8+i%3*2, []image.Point{{64, 48}, {101, 67}, {4, 4}}[i%5%3]
		d := Debayer{Format: writable[i/4], Gamma: 1 + float64(i%2), WhiteBalance: []float64{1.5, 1, 0.8}}
		c := trial{op: d, in: rawNoise(frame.Bayer(frame.RGGB+frame.BayerPattern(i%4), bits), bits, size, i)}
		rowBytes, _ := c.in.Format.Plane(0)
		compare(t, c.String(), h.run(c, aligned), numbers(h.run(c, 1+rowBytes%2)), 1)
	}
	modules, err := fs.Glob(kernels.Files, "ptx/*.ptx")
	h.must(err)
	for _, module := range modules {
		if name := strings.TrimSuffix(path.Base(module), ".ptx"); !loaded.names[name] && !strings.HasPrefix(name, "any_") {
			t.Errorf("no chain ran %s", name)
		}
	}
}
