package cuda

import (
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
	"github.com/eglpipe/eglpipe/pipeline"
)

// load returns nil if there is no calibration.
func (s Stereo) load() (_ *calib.Pair, err error) {
	var pair calib.Pair
	switch files, names := s.Calibration, s.CalibrationCamera; {
	case names != nil && (len(files) != 1 || len(names) != 2):
		return nil, pipeline.KeyErrorf("calibration_camera", "calibration_camera names two cameras, such as [cam0, cam1], of the one Kalibr chain in calibration")
	case len(files) == 0:
		return nil, nil
	case len(files) > 2:
		return nil, pipeline.KeyErrorf("calibration", "there are %d files; give one Kalibr chain, or [left, right]", len(files))
	case len(files) == 2:
		pair, err = calib.LoadROSPair([2]string(files))
	case names == nil:
		pair, err = calib.LoadChain(files[0], [2]string{"cam0", "cam1"})
	default:
		pair, err = calib.LoadChain(files[0], [2]string(names))
	}
	if err != nil {
		return nil, &pipeline.KeyError{Key: "calibration", Err: err}
	}
	return &pair, nil
}

// geometry tells the eyes how to rectify, and returns the output's view.
func (s Stereo) geometry(in []pipeline.Feed, m *matching) (*frame.View, []string, error) {
	pair, err := s.load()
	if err != nil {
		return nil, nil, err
	}
	if pair == nil {
		view, note := asRectified(in, m)
		return view, []string{note}, nil
	}
	var ideal [2]*frame.Camera
	var notes []string
	for i := range m.eyes {
		raw, note, err := s.fit(pair.Cameras[i], in[m.eyes[i].input], m.size)
		if err != nil {
			return nil, nil, err
		}
		if ideal[i] = raw.Rectified; note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
		toRay, _ := ideal[i].K.Mul(ideal[i].R).Inverse()
		m.eyes[i].back = &frame.Step{Matrix: raw.R.Mul(toRay), Lens: raw}
	}
	l, r := ideal[0].K, ideal[1].K
	if !upright(l) || !upright(r) {
		return nil, nil, pipeline.KeyErrorf("from", "the pictures have been turned, flipped or warped since they were calibrated; read them as they come, and give the source a mount")
	}
	if math.Abs(l[0][0]/r[0][0]-1)+math.Abs(l[1][1]/r[1][1]-1) > 1e-4 || math.Abs(l[1][2]-r[1][2]) > 0.05 {
		return nil, nil, pipeline.KeyErrorf("calibration", "the rows of the rectified pictures would not meet: fx, fy and cy are %.6g, %.6g and %.6g on the left, but %.6g, %.6g and %.6g on the right; use the files of one calibration, and crop and resize both pictures alike",
			l[0][0], l[1][1], l[1][2], r[0][0], r[1][1], r[1][2])
	}
	view := in[0].View.After(*m.eyes[0].back, ideal[0])
	view.Depth = &frame.Depth{Disparities: m.count, Baseline: pair.Baseline, Offset: r[0][2] - l[0][2]}
	return view, append(notes, fmt.Sprintf("rectifies both pictures, to a focal length of %.1f pixels and a baseline of %.4g m", l[0][0], pair.Baseline)), nil
}

// upright reports whether a camera's rows and columns still run along its axes.
func upright(k frame.Matrix) bool {
	return k[0][0] > 0 && k[1][1] > 0 && math.Abs(k[1][0])+math.Abs(k[2][0])+math.Abs(k[2][1]) < 1e-9
}

func asRectified(in []pipeline.Feed, m *matching) (*frame.View, string) {
	left, right := in[0].View.Camera, in[len(in)-1].View.Camera
	view := in[0].View.After(frame.Step{Matrix: frame.Identity()}, left.Moved(frame.Identity(), m.size))
	view.Depth = &frame.Depth{Disparities: m.count}
	if left != nil && right != nil {
		view.Depth.Offset = right.K[0][2] - left.K[0][2]
	}
	if left != nil && (left.D != [8]float64{} || left.Lens == frame.Fisheye) {
		return view, "takes the pictures as rectified, although their source has a lens that distorts; set calibration here to rectify them"
	}
	return view, "takes the pictures as rectified"
}

// fit carries one camera's calibration to its picture, through the stages before.
func (s Stereo) fit(c *frame.Camera, in pipeline.Feed, size image.Point) (*frame.Camera, string, error) {
	if slices.ContainsFunc(in.View.Steps, func(s frame.Step) bool { return s.Lens != nil }) {
		return nil, "", pipeline.KeyErrorf("calibration", "%s has been undistorted already; read the pictures before that, or remove calibration", in.Stage)
	}
	if s.Layout == StereoSideBySide {
		if !showsAll(in) {
			return nil, "", pipeline.KeyErrorf("from", "%s has been cropped or turned, so its halves are not the calibrated pictures; only resize it, or crop each picture out and read both", in.Stage)
		}
	} else if moved, ok := followSteps(c, in); ok {
		return moved, "calibration carried from the source through the stages before", nil
	}
	fitted, note, err := calib.Fit(c, size)
	if err != nil {
		return nil, "", &pipeline.KeyError{Key: "calibration", Err: err}
	}
	return fitted, note, nil
}

// showsAll reports whether a frame has its source's corners.
func showsAll(in pipeline.Feed) bool {
	x0, y0 := in.View.ToSource(-0.5, -0.5)
	x1, y1 := in.View.ToSource(float64(in.Format.Size.X)-0.5, float64(in.Format.Size.Y)-0.5)
	whole := in.View.SourceSize
	return math.Hypot(x0+0.5, y0+0.5)+math.Hypot(x1+0.5-float64(whole.X), y1+0.5-float64(whole.Y)) < 0.01
}

// insideOf marks the rectified pixels whose census window lies within what the camera saw. It
// returns nil if all do.
func insideOf(back frame.Step, size image.Point) []byte {
	const reachX, reachY = 4, 3 // as in stereo.cpp
	view := frame.View{Steps: []frame.Step{back}}
	seen := make([]byte, size.X*size.Y)
	for i := range seen {
		if x, y := view.ToSource(float64(i%size.X), float64(i/size.X)); x >= 0 && y >= 0 && x <= float64(size.X-1) && y <= float64(size.Y-1) {
			seen[i] = 1
		}
	}
	if !slices.Contains(seen, 0) {
		return nil
	}
	inside := make([]byte, len(seen))
	for i := range inside {
		x, y := i%size.X, i/size.X
		left, right, top, bottom := max(x-reachX, 0), min(x+reachX, size.X-1), max(y-reachY, 0)*size.X, min(y+reachY, size.Y-1)*size.X
		inside[i] = seen[top+left] & seen[top+right] & seen[bottom+left] & seen[bottom+right]
	}
	return inside
}
