package cuda

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// rawNoise uses only the low bits of each sample.
func rawNoise(p frame.Pixel, bits int, size image.Point, seed int) rig.Picture {
	picture := noise(p, size, seed)
	for i := 1; numberBytes(picture.Format) == 2 && i < len(picture.Planes[0]); i += 2 {
		picture.Planes[0][i] &= byte(1<<(bits-8) - 1)
	}
	return picture
}

func TestDebayer(t *testing.T) {
	sizes := []image.Point{{3, 3}, {4, 4}, {17, 5}, {64, 48}, {321, 41}, {2049, 6}, {1030, 9}}
	var rivals []rival
	for pattern := frame.RGGB; pattern <= frame.GBRG; pattern++ {
		for i, size := range sizes {
			bits := 8 + (i+int(pattern))%5*2
			d, from := Debayer{Format: frame.RGB}, frame.Bayer(pattern, bits)
			if i%3 == 1 {
				d.Pattern, d.Bits, from = pattern, bits-bits/12, frame.Gray16
				bits = d.Bits
			}
			gains := []float64{1, 1, 1}
			if i%2 == 1 {
				gains = []float64{1.9, 0.9, 1.4}
				d.WhiteBalance, d.Gamma, d.BlackLevel = gains, []float64{2.2, 0.5}[i/2%2], 1<<bits/16
			}
			call := fmt.Sprintf("debayer(picture, %q, %d, %d, %s, %g)", pattern, bits, d.BlackLevel, literal(t, gains), cmp.Or(d.Gamma, 1))
			rivals = append(rivals, rival{trial{op: d, in: rawNoise(from, bits, size, i)}, call, 1})

			code := map[frame.BayerPattern]string{frame.RGGB: "BG", frame.BGGR: "RG", frame.GRBG: "GB", frame.GBRG: "GR"}[pattern]
			plain := trial{op: Debayer{Pattern: pattern}, in: noise(frame.Gray8, size, i)}
			rivals = append(rivals, rival{plain, "cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_Bayer" + code + "2RGB), cv2.COLOR_RGB2RGBA)", 0})
		}
	}
	suite(t, 1, rivals)
}

func TestGammaKeepsSixteenBits(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h := newHarness(t, b)
		for _, gamma := range []float64{0.1, 0.45, 2.2, 5} {
			for _, sample := range []int{0, 1, 77, 20000, 46341, 65000, 65535} {
				flat := rig.NewPicture(frame.Format{Pixel: frame.Bayer(frame.RGGB, 16), Size: image.Pt(3, 3)})
				for i := range flat.Planes[0] {
					flat.Planes[0][i] = byte(sample >> (i % 2 * 8))
				}
				got := numbers(h.run(trial{op: Debayer{Gamma: gamma, Format: frame.Gray16}, in: flat}, 0))[4]
				if want := 65535 * math.Pow(float64(sample)/65535, 1/gamma); math.Abs(got-want) > 4 {
					t.Errorf("%d at gamma %g is %g, want %.1f", sample, gamma, got, want)
				}
			}
		}
	})
}

func TestBayerGoesStraightIntoAnyStage(t *testing.T) {
	size := image.Pt(2049, 7)
	ops := []pipeline.Operator{
		Resize{Size: image.Pt(20, 20)}, Undistort{}, Crop{X: 1, Y: 1}, Rotate{Degrees: 90}, Warp{Matrix: shear},
		Tensor{Scale: 1}, Tensor{Size: image.Pt(16, 16), Scale: 1}, Mosaic{Size: image.Pt(64, 32)},
	}
	for _, p := range writable {
		if p != frame.Gray16 {
			ops = append(ops, Convert{p})
		}
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		cpu := newHarness(t, pipeline.CPU)
		for i, op := range ops {
			raw := trial{op: op, in: noise(frame.Bayer(frame.RGGB+frame.BayerPattern(i%4), 8), size, i), camera: lens(frame.PlumbBob, size, 0)}
			colored := raw
			colored.in = cpu.run(trial{op: Debayer{}, in: raw.in}, 0)
			compare(t, raw.String(), raw.through(t, b, frame.AutoMemory)[0], numbers(colored.through(t, b, frame.AutoMemory)[0]), 1)
		}
	})
}

func TestDebayerFusesOnlyWithConversions(t *testing.T) {
	gray, develop := feed(frame.Gray8, 64, 48), Debayer{Pattern: frame.GRBG, Gamma: 2.2, WhiteBalance: []float64{2, 1, 1.5}}
	for _, ops := range [][]pipeline.Operator{{Crop{X: 2}, develop}, {develop, Resize{Size: image.Pt(32, 24)}}, {develop, Convert{frame.Gray16}}} {
		if _, _, ok := chain(t, gray, ops...); ok {
			t.Errorf("%+v was joined", ops)
		}
	}
	h, picture := newHarness(t, pipeline.CPU), noise(frame.Gray8, gray.Format.Size, 0)
	apart, joined, ok := chain(t, gray, develop, Convert{frame.NV12})
	if !ok {
		t.Fatal("a conversion was not joined")
	}
	compare(t, "nv12", h.work("both", joined, picture, 0), numbers(h.work("convert", apart[1], h.work("debayer", apart[0], picture, 0), 0)), 1)
}
