package calib

import (
	"errors"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// The names that ROS, OpenCV and Kalibr give to the intrinsics.
var intrinsicsKeys = []string{"camera_matrix", "K", "intrinsics"}

// pickCamera returns the root of a file with one camera, or one camera of a chain.
func pickCamera(root *node, name string) (*node, error) {
	wanted := name
	if name == "" {
		wanted = "cam0"
	}
	if _, ok := root.find(intrinsicsKeys...); ok {
		if own, ok := root.find("camera_name"); wanted == "cam0" || ok && own.text == name {
			return root, nil
		}
		return nil, fmt.Errorf("holds one camera, not a chain with %q; leave calibration_camera out", name)
	}
	chain := maps.Clone(root.fields)
	maps.DeleteFunc(chain, func(_ string, n *node) bool {
		_, ok := n.find(intrinsicsKeys...)
		return !ok
	})
	if len(chain) == 0 {
		return nil, errors.New("has no camera_matrix, K or intrinsics; give a calibration from ROS, OpenCV or Kalibr")
	}
	if camera, ok := chain[fold(wanted)]; ok {
		return camera, nil
	}
	return nil, fmt.Errorf("has no camera %q; set calibration_camera to one of %s",
		wanted, strings.Join(slices.Sorted(maps.Keys(chain)), ", "))
}

func readCamera(n *node) (*frame.Camera, error) {
	if model, ok := n.find("camera_model"); ok && fold(model.text) != "pinhole" {
		return nil, model.errorf("%.40q is not supported; calibrate as pinhole-radtan or pinhole-equi", model.text)
	}
	c := &frame.Camera{R: frame.Identity()}
	var err error
	intrinsics, _ := n.find(intrinsicsKeys...)
	if c.K, err = readIntrinsics(intrinsics); err != nil {
		return nil, err
	}
	if c.Size, err = readSize(n); err != nil {
		return nil, err
	}
	if c.Lens, c.D, err = readLens(n); err != nil {
		return nil, err
	}
	if c.Rectified, err = readRectified(n, c); err != nil {
		return nil, err
	}
	return c, nil
}

func readSize(n *node) (image.Point, error) {
	width, hasWidth := n.find("image_width", "width")
	height, hasHeight := n.find("image_height", "height")
	if pair, ok := n.find("resolution", "image_size"); ok && len(pair.list) == 2 {
		width, height = field{pair.list[0], pair.key}, field{pair.list[1], pair.key}
	} else if !hasWidth || !hasHeight {
		return image.Point{}, errors.New("does not say what frame size it is for; add image_width and image_height, or resolution: [width, height]")
	}
	for _, side := range []field{width, height} {
		if side.count() < 1 || side.count() > frame.MaxSide {
			return image.Point{}, side.errorf("%.40q is not a whole number from 1 to %d", side.text, frame.MaxSide)
		}
	}
	return image.Pt(width.count(), height.count()), nil
}

// readIntrinsics reads a 3x3 K, the left of a 3x4 P, or Kalibr's fu, fv, cu, cv.
func readIntrinsics(f field) (frame.Matrix, error) {
	v, err := f.numbers()
	if err != nil {
		return frame.Matrix{}, err
	}
	if f.key == "intrinsics" && len(v) == 4 {
		v = []float64{v[0], 0, v[2], 0, v[1], v[3], 0, 0, 1}
	}
	k, err := matrix(f, v)
	switch {
	case err != nil:
		return k, err
	case k[0][0] < 1e-3 || k[1][1] < 1e-3:
		return k, f.errorf("the focal lengths are %g and %g, but must be above 0; calibrate the camera first", k[0][0], k[1][1])
	case k[1][0] != 0 || k[2] != [3]float64{0, 0, 1}:
		return k, f.errorf("is not of the form fx, 0, cx, 0, fy, cy, 0, 0, 1; is it transposed?")
	}
	return k, nil
}

func matrix(f field, v []float64) (frame.Matrix, error) {
	if len(v) != 9 && len(v) != 12 {
		return frame.Matrix{}, f.errorf("has %d numbers, but needs 9 (12 for a projection, 4 for Kalibr's intrinsics)", len(v))
	}
	cols := len(v) / 3
	return frame.Matrix{[3]float64(v), [3]float64(v[cols:]), [3]float64(v[2*cols:])}, nil
}

// readRectified returns nil for a file with neither R nor P.
func readRectified(n *node, raw *frame.Camera) (*frame.Camera, error) {
	r, hasR := n.find("rectification_matrix", "R")
	p, hasP := n.find("projection_matrix", "P")
	if !hasR && !hasP {
		return nil, nil
	}
	c := &frame.Camera{Size: raw.Size, K: raw.K, R: raw.R}
	var err error
	if hasR {
		c.R, err = readRotation(r)
	}
	if hasP && err == nil {
		c.K, err = readIntrinsics(p)
	}
	return c, err
}

func readRotation(f field) (frame.Matrix, error) {
	v, err := f.numbers()
	if err != nil {
		return frame.Matrix{}, err
	}
	r, err := matrix(f, v)
	if err != nil {
		return r, err
	}
	if !isRotation(r) {
		return r, f.errorf("is not a rotation; for a single camera, write the identity or leave it out")
	}
	return r, nil
}

func isRotation(r frame.Matrix) bool {
	const tolerance = 0.02 // files round to as few as two decimals
	for i, row := range r {
		for j, dot := range r.Apply(row) {
			if math.Abs(dot-frame.Identity()[i][j]) > tolerance {
				return false
			}
		}
	}
	return true
}
