package cuda

import (
	"bytes"
	"encoding/binary"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

// grayInPython is the brightness of a picture with a plane of it.
func grayInPython(f frame.Format) string {
	if f.Color.Range == frame.LimitedRange {
		return "np.rint((planes[0].clip(16, 235) - 16.0) * 255 / 219).astype(np.uint8)"
	}
	return "planes[0]"
}

// uneven is noise whose first plane has a lopsided histogram, which varies from place to place.
// Its gray16 has the narrow range of a thermal camera.
func uneven(p frame.Pixel, size image.Point, seed int) rig.Picture {
	picture, random := noise(p, size, seed), rand.New(rand.NewPCG(uint64(seed), 1))
	rowBytes, _ := picture.Format.Plane(0)
	for i := 0; i < len(picture.Planes[0]); i += numberBytes(picture.Format) {
		light := 0.6 + 0.4*math.Sin(float64(i%rowBytes)/41+float64(i/rowBytes)/23+float64(seed))
		if v := light * random.Float64() * random.Float64(); p == frame.Gray16 {
			binary.LittleEndian.PutUint16(picture.Planes[0][i:], uint16(7000+2000*v))
		} else {
			picture.Planes[0][i] = byte(9 + 246*v)
		}
	}
	return picture
}

// levelPictures has each kind of plane at each awkward size, and the extremes of a histogram.
func levelPictures() []rig.Picture {
	flat := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(40, 24)})
	for i := range flat.Planes[0] {
		flat.Planes[0][i] = 77
	}
	all := []rig.Picture{flat, rig.NewPicture(flat.Format), noise(frame.Gray16, image.Pt(96, 40), 1), noise(frame.NV12, image.Pt(128, 64), 0)}
	for i, size := range awkward {
		yuv := []frame.Pixel{frame.I444, frame.NV21, frame.I422, frame.I420, frame.NV12, frame.I420}[i%6]
		all = append(all, uneven(frame.Gray16, size, i), uneven(yuv, size, 2*i), uneven(frame.Gray8, size, i))
	}
	return all
}

func TestLevelsOfEveryFormatAreThoseOfItsGray(t *testing.T) {
	cpu := newHarness(t, pipeline.CPU)
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for p := frame.RGB; p < frame.Tensor; p++ {
			in := noise(p, image.Pt(38, 22), int(p))
			if p == frame.Gray16 {
				continue
			}
			gray := cpu.run(trial{op: Convert{frame.Gray8}, in: in}, 0)
			if _, inPlace := levelsOf(in.Format); !inPlace { // the GPU's conversion may round otherwise
				gray = trial{op: Convert{frame.Gray8}, in: in}.through(t, b, frame.AutoMemory)[0]
			}
			for _, op := range []pipeline.Operator{Threshold{Method: ThresholdOtsu}, Colormap{}} {
				c := trial{op: op, in: in}
				compare(t, c.String(), c.through(t, b, frame.AutoMemory)[0], numbers(cpu.run(trial{op: op, in: gray}, 0)), 0)
			}
		}
	})
}

// What a worker keeps on the device, such as counts and extremes, must not reach the next frame.
func TestLevelsOfOneFrameLeaveNoTrace(t *testing.T) {
	cpu, size := newHarness(t, pipeline.CPU), image.Pt(200, 96)
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, p := range []frame.Pixel{frame.Gray8, frame.Gray16} {
			pictures := []rig.Picture{noise(p, size, 1), uneven(p, size, 2)}
			ops := []pipeline.Operator{Threshold{Method: ThresholdOtsu}, Threshold{Method: ThresholdAdaptive}, Equalize{}, Equalize{Method: EqualizeCLAHE, Tiles: image.Pt(2, 3)}, Colormap{}}
			g, got := &pipeline.Graph{Backend: b}, make([][]rig.Picture, len(ops))
			source := g.Add("cam", rig.Source{Pictures: pictures, Frames: 4})
			for i, op := range ops {
				name := string(rune('a' + i))
				g.Add(name+"-sink", rig.Collect(&got[i]), g.Add(name, op, source))
			}
			rig.Run(t, g)
			for i, op := range ops {
				for n := range 4 {
					c := trial{op: op, in: pictures[n%2]}
					compare(t, c.String(), got[i][n], numbers(cpu.run(c, 0)), 0)
				}
			}
		}
	})
}

func TestLevelsOfLargeFramesAreTheSameOnBothBackends(t *testing.T) {
	rig.NeedGPU(t)
	cpu, gpu := newHarness(t, pipeline.CPU), newHarness(t, pipeline.CUDA)
	for i, p := range []frame.Pixel{frame.NV12, frame.Gray16} {
		in := uneven(p, image.Pt(1920-7*i, 1080), i)
		for _, op := range []pipeline.Operator{Threshold{Method: ThresholdOtsu}, Threshold{Method: ThresholdAdaptive}, Equalize{}, Equalize{Method: EqualizeCLAHE}} {
			c := trial{op: op, in: in}
			if got, want := gpu.run(c, pooled), cpu.run(c, 0); !slices.EqualFunc(got.Planes, want.Planes, bytes.Equal) {
				compare(t, c.String(), got, numbers(want), 0)
			}
		}
	}
}

func TestLevelsKeepTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^Test(LevelsOfOneFrameLeaveNoTrace|MotionPassesItsInputOn)$/cuda" })
}

func TestLevelsRefuseWhatTheyCannotDo(t *testing.T) {
	for _, c := range []struct {
		op   pipeline.Operator
		in   frame.Pixel
		want string
	}{
		{Threshold{Value: new(256)}, frame.NV12, "levels end at 255"},
		{Threshold{Method: ThresholdOtsu, Value: new(0)}, frame.Gray8, "set method to fixed"},
		{Threshold{Radius: 3}, frame.Gray8, "set method to adaptive"},
		{Threshold{Method: ThresholdAdaptive, Radius: 128}, frame.Gray8, "127"},
		{Equalize{ClipLimit: 3}, frame.Gray8, "set method to clahe"},
		{Equalize{Method: EqualizeCLAHE, Tiles: image.Pt(65, 2)}, frame.Gray8, "at most 64x64"},
		{Equalize{Method: EqualizeCLAHE, Tiles: image.Pt(2, 17)}, frame.Gray16, "at most 16x16"},
		{Colormap{Min: new(9.0), Max: new(9.0)}, frame.Gray8, "max must be above min"},
		{Colormap{Max: new(4000.0)}, frame.Gray8, "levels end at 255"},
		{Colormap{Min: new(0.5)}, frame.Gray8, "whole numbers from 0"},
		{Colormap{Unknown: []int{0}}, frame.Gray8, "red, green and blue"},
		{Motion{Threshold: 300}, frame.RGB, "levels end at 255"},
		{Threshold{}, frame.Tensor, "not a picture"},
		{Equalize{}, frame.Tensor, "not a picture"},
		{Colormap{}, frame.Tensor, "not a picture"},
		{Motion{}, frame.Tensor, "not a picture"},
	} {
		g := &pipeline.Graph{Backend: pipeline.CPU}
		from := g.Add("cam", rig.Source{Pictures: []rig.Picture{noise(min(c.in, frame.NV12), image.Pt(8, 8), 0)}})
		if c.in == frame.Tensor {
			from = g.Add("tensor", Tensor{}, from)
		}
		g.Add("sink", rig.Collect(new([]rig.Picture)), g.Add("op", c.op, from))
		if err := g.Run(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%T%+[1]v of %s gave %v, want %q", c.op, c.in, err, c.want)
		}
	}
}

func TestLevelsTakeBayer(t *testing.T) {
	in := noise(frame.Tensor+1, image.Pt(38, 22), 0)
	for op, between := range map[pipeline.Operator]frame.Pixel{Threshold{}: frame.Gray8, Equalize{}: frame.RGBA, Motion{}: frame.RGBA} {
		converted := trial{op: Convert{between}, in: in}.through(t, pipeline.CPU, frame.AutoMemory)[0]
		want := trial{op: op, in: converted}.through(t, pipeline.CPU, frame.AutoMemory)[0]
		c := trial{op: op, in: in}
		compare(t, c.String(), c.through(t, pipeline.CPU, frame.AutoMemory)[0], numbers(want), 0)
	}
}
