package cuda

import (
	"fmt"
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// equalizeRival applies a Python function of a gray picture to the brightness of another.
func equalizeRival(op Equalize, in rig.Picture, function string, tolerance float64) rival {
	call := fmt.Sprintf("[%s(planes[0])] + planes[1:]", function)
	switch p := in.Format.Pixel; {
	case in.Format.Color.Range == frame.LimitedRange:
		call = fmt.Sprintf("[np.rint(%s(%s) * (219 / 255) + 16).astype(np.uint8)] + planes[1:]", function, grayInPython(in.Format))
	case packedLuma[p].bytes > 2:
		order := "RGB"
		if p.String()[0] == 'b' {
			order = "BGR"
		}
		call = fmt.Sprintf("(lambda gray: np.dstack([(picture[..., :3] + (%s(gray) * 1.0 - gray)[..., None]).clip(0, 255).astype(np.uint8), picture[..., 3:]]))"+
			"(cv2.cvtColor(picture[..., :3], cv2.COLOR_%s2GRAY))", function, order)
	}
	return rival{trial{op: op, in: in}, call, tolerance}
}

func equalizePictures() []rig.Picture {
	all := levelPictures()
	for i, p := range []frame.Pixel{frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.RGBX, frame.BGRX} {
		all = append(all, uneven(p, awkward[(i+3)%len(awkward)], i))
	}
	return all
}

func TestEqualize(t *testing.T) {
	// OpenCV has no equalizeHist for 16 bits. A pixel's result is the share of the others that are no brighter.
	const byRank = "(lambda p: (lambda n: p if n.min() == p.size else np.rint((n - n.min()) * 65535.0 / (p.size - n.min())).astype(np.uint16))" +
		"(np.searchsorted(np.sort(p.ravel()), p, 'right')))"
	var rivals []rival
	for _, in := range equalizePictures() {
		if in.Format.Pixel == frame.Gray16 {
			rivals = append(rivals, equalizeRival(Equalize{}, in, byRank, 1))
		} else {
			rivals = append(rivals, equalizeRival(Equalize{}, in, "cv2.equalizeHist", 0))
		}
	}
	suite(t, 0, rivals)
}

func TestCLAHE(t *testing.T) {
	var rivals []rival
	for i, in := range equalizePictures() {
		op := Equalize{Method: EqualizeCLAHE, ClipLimit: []float64{2, 40, 0.5, 3.5, 65536}[i%5], Tiles: []image.Point{{8, 8}, {1, 1}, {4, 3}, {16, 2}}[i%4]}
		if in.Format.Pixel == frame.Gray16 {
			op.Tiles = image.Pt(1+i%3, 2)
		}
		rivals = append(rivals, equalizeRival(op, in, fmt.Sprintf("cv2.createCLAHE(%g, %v).apply", op.ClipLimit, op.Tiles), 1))
	}
	suite(t, 0, append(rivals, equalizeRival(Equalize{Method: EqualizeCLAHE}, uneven(frame.Gray8, image.Pt(640, 360), 0), "cv2.createCLAHE(2, (8, 8)).apply", 1)))
}

func TestEqualizeKeepsTheColourOfOtherYUV(t *testing.T) {
	cpu := newHarness(t, pipeline.CPU)
	for _, p := range []frame.Pixel{frame.YUY2, frame.UYVY, frame.P010, frame.I420P10} {
		c := trial{op: Equalize{}, in: noise(p, image.Pt(38, 22), int(p))}
		want := cpu.run(trial{op: c.op, in: cpu.run(trial{op: Convert{frame.NV12}, in: c.in}, 0)}, 0)
		compare(t, c.String(), c.through(t, pipeline.CPU, frame.AutoMemory)[0], numbers(want), 0)
	}
}
