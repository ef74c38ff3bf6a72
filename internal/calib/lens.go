package calib

import (
	"errors"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// lenses is keyed by folded name.
var lenses = map[string]frame.Lens{
	"none":               frame.Pinhole,
	"pinhole":            frame.Pinhole,
	"plumbbob":           frame.PlumbBob,
	"radtan":             frame.PlumbBob,
	"radialtangential":   frame.PlumbBob,
	"rational":           frame.Rational,
	"rationalpolynomial": frame.Rational,
	"equi":               frame.Fisheye,
	"equidistant":        frame.Fisheye,
	"fisheye":            frame.Fisheye,
}

// counts says how many coefficients a model takes. Further ones must be zero.
var counts = [...]struct{ least, most int }{
	frame.Pinhole:  {0, 0},
	frame.PlumbBob: {4, 5},
	frame.Rational: {8, 8},
	frame.Fisheye:  {4, 4},
}

func readLens(n *node) (lens frame.Lens, d [8]float64, err error) {
	f, listed := n.find("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "D")
	var v []float64
	if listed {
		if v, err = f.numbers(); err != nil {
			return lens, d, err
		}
	}
	if lens, err = readModel(n, f, v); err != nil {
		return lens, d, err
	}
	want := counts[lens]
	switch {
	case !listed && lens != frame.Pinhole:
		return lens, d, errors.New("has no distortion_coefficients; is the file cut off? For a lens without distortion, write distortion_model: none")
	case len(v) < want.least:
		return lens, d, f.errorf("has %d numbers, but %s needs %d", len(v), lens, want.least)
	case len(v) > want.most && slices.ContainsFunc(v[want.most:], func(k float64) bool { return k != 0 }):
		return lens, d, f.errorf("has %d numbers, but %s uses only %d; correct distortion_model, or calibrate with that model", len(v), lens, want.most)
	}
	copy(d[:], v)
	return lens, d, nil
}

// readModel goes by the number of coefficients where, as in OpenCV's files, no model is named.
func readModel(n *node, coefficients field, v []float64) (frame.Lens, error) {
	if name, ok := n.find("distortion_model"); ok {
		lens, known := lenses[fold(name.text)]
		if !known {
			return lens, name.errorf("%.40q is unknown; use plumb_bob (radtan), rational_polynomial, equidistant (fisheye) or none", name.text)
		}
		return lens, nil
	}
	fisheye, stated := n.find("fisheye_model")
	switch {
	case fisheye.count() == 1:
		return frame.Fisheye, nil
	case len(v) == 4 && !stated:
		return 0, coefficients.errorf("four numbers may be of either lens model; add distortion_model: plumb_bob or distortion_model: equidistant")
	case len(v) > 5:
		return frame.Rational, nil
	}
	return frame.PlumbBob, nil
}
