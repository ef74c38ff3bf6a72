package calib

import (
	"errors"
	"fmt"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/vector"
)

// Pair is a stereo rig. In the pictures of its cameras' Rectified, a point lies on the same row.
type Pair struct {
	Cameras  [2]*frame.Camera // left and right
	Baseline float64          // in metres
}

// LoadROSPair reads the two files that ROS's stereo calibration writes.
func LoadROSPair(paths [2]string) (p Pair, err error) {
	var shifts [2]float64
	for i, path := range paths {
		var n *node
		if p.Cameras[i], n, err = load(path, ""); err == nil {
			shifts[i], err = readShift(n)
		}
		if err != nil {
			return p, inFile(path, err)
		}
	}
	switch p.Baseline = shifts[1] - shifts[0]; {
	case p.Baseline == 0:
		return p, fmt.Errorf("%s and %s put both cameras in one place, by the fourth number of projection_matrix; calibrate them together, as a stereo pair", paths[0], paths[1])
	case p.Baseline < 0:
		return p, fmt.Errorf("%s is of a camera %.4g m to the right of that of %s; give the left one first, here and in from", paths[0], -p.Baseline, paths[1])
	}
	return p, p.checkSizes()
}

// readShift returns how far to the right a projection puts its camera.
func readShift(n *node) (float64, error) {
	f, ok := n.find("projection_matrix", "P")
	if !ok {
		return 0, errors.New("has no projection_matrix, which holds the baseline; give the two files of ROS's stereo calibration, or one Kalibr chain")
	}
	v, err := f.numbers()
	switch {
	case err != nil:
		return 0, err
	case len(v) != 12:
		return 0, f.errorf("has %d numbers, but needs 12, of which the fourth holds the baseline", len(v))
	case math.Abs(v[7]) > math.Abs(v[3]):
		return 0, f.errorf("puts one camera above the other; stereo needs them side by side")
	}
	return -v[3] / v[0], nil
}

func (p Pair) checkSizes() error {
	if l, r := p.Cameras[0].Size, p.Cameras[1].Size; l != r {
		return fmt.Errorf("the left camera is calibrated at %dx%d and the right at %dx%d; calibrate both at one size", l.X, l.Y, r.X, r.Y)
	}
	return nil
}

// LoadChain reads two cameras of a Kalibr chain, and works out how to rectify them.
func LoadChain(path string, names [2]string) (Pair, error) {
	p, err := loadChain(path, names)
	return p, inFile(path, err)
}

func loadChain(path string, names [2]string) (p Pair, err error) {
	root, err := parseFile(path)
	if err != nil {
		return p, err
	}
	if _, single := root.find(intrinsicsKeys...); single {
		return p, errors.New("holds one camera; give the files of both, as [left.yaml, right.yaml], or a Kalibr chain")
	}
	var nodes [2]*node
	for i, name := range names {
		if nodes[i], err = pickCamera(root, name); err == nil {
			p.Cameras[i], err = readCamera(nodes[i])
		}
		if err != nil {
			return p, err
		}
	}
	between, err := motionBetween(root, nodes, names)
	if err != nil {
		return p, err
	}
	right := between.inverse().shift
	switch p.Baseline = vector.Norm(right); {
	case p.Baseline == 0:
		return p, fmt.Errorf("puts %s and %s in one place; name two cameras that were calibrated together", names[0], names[1])
	case right[0] < -p.Baseline*math.Sqrt2/2:
		return p, fmt.Errorf("has %s %.4g m to the right of %s; set calibration_camera to [%[3]s, %[1]s], and read the left camera first", names[0], p.Baseline, names[1])
	case right[0] < p.Baseline*math.Sqrt2/2 || between.turn[2][2] < 0.5:
		return p, fmt.Errorf("has %s at %.3g m from %s (right, down, forward), and looking %.0f degrees away; stereo needs them side by side, and looking the same way",
			names[1], right, names[0], math.Acos(min(between.turn[2][2], 1))*180/math.Pi)
	}
	p.rectify(between.turn, right)
	return p, p.checkSizes()
}

// rectify turns both cameras so that x runs along the baseline, and z as near as it can to where
// they look. They share their mean focal length, and keep the middle of their view.
func (p Pair) rectify(leftToRight frame.Matrix, right [3]float64) {
	ahead := leftToRight[2]
	ahead[2]++
	x := vector.Unit(right)
	y := vector.Unit(vector.Cross(ahead, x))
	turn := frame.Matrix{x, y, vector.Cross(x, y)}
	l, r := p.Cameras[0].K, p.Cameras[1].K
	focal, middle := (l[0][0]+l[1][1]+r[0][0]+r[1][1])/4, turn.Apply(ahead)
	k := frame.Matrix{{focal, 0, (l[0][2]+r[0][2])/2 - focal*middle[0]/middle[2]}, {0, focal, (l[1][2] + r[1][2]) / 2}, {0, 0, 1}}
	for i, turn := range [...]frame.Matrix{turn, turn.Mul(leftToRight.Transposed())} {
		p.Cameras[i].Rectified = &frame.Camera{Size: p.Cameras[i].Size, K: k, R: turn}
	}
}
