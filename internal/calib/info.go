package calib

import (
	"image"
	"slices"
	"strconv"

	"github.com/eglpipe/eglpipe/frame"
)

// FromInfo makes a camera of the fields of ROS's CameraInfo message, by the rules for a file. Drivers
// leave what they do not know empty or zero, and a zero K, which is no calibration at all, gives nil.
func FromInfo(size image.Point, model string, d, k, r, p []float64) (*frame.Camera, error) {
	n := &node{}
	given := func(v []float64) bool { return slices.ContainsFunc(v, func(x float64) bool { return x != 0 }) }
	if !given(k) {
		return nil, nil
	}
	for key, numbers := range map[string][]float64{"D": d, "K": k, "R": r, "P": p} {
		if !given(numbers) {
			continue
		}
		list := &node{}
		for _, v := range numbers {
			list.list = append(list.list, &node{text: strconv.FormatFloat(v, 'g', -1, 64)})
		}
		n.set(key, list)
	}
	if !given(d) {
		if lenses[fold(model)] == frame.Fisheye { // which bends rays even so
			n.set("D", &node{list: slices.Repeat([]*node{{text: "0"}}, counts[frame.Fisheye].least)})
		} else {
			model = "none"
		}
	}
	if model != "" {
		n.set("distortion_model", &node{text: model})
	}
	n.set("width", &node{text: strconv.Itoa(size.X)})
	n.set("height", &node{text: strconv.Itoa(size.Y)})
	return readCamera(n)
}
