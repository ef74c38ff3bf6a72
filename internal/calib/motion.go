package calib

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// motion takes a point from one set of axes to another: it turns it, and then shifts it.
type motion struct {
	turn  frame.Matrix
	shift [3]float64
}

func (m motion) after(first motion) motion {
	s := m.turn.Apply(first.shift)
	return motion{m.turn.Mul(first.turn), [3]float64{s[0] + m.shift[0], s[1] + m.shift[1], s[2] + m.shift[2]}}
}

func (m motion) inverse() motion {
	s := m.turn.Transposed().Apply(m.shift)
	return motion{m.turn.Transposed(), [3]float64{-s[0], -s[1], -s[2]}}
}

// motionBetween leads from the first camera's axes to the second's: along the chain, or else through the IMU.
func motionBetween(root *node, cameras [2]*node, names [2]string) (motion, error) {
	if m, ok, err := alongChain(root, names); ok || err != nil {
		return m, err
	}
	var fromIMU [2]motion
	for i, n := range cameras {
		f, ok := n.find("T_cam_imu", "T_imu_cam")
		if !ok {
			return motion{}, fmt.Errorf("does not say where %s is from %s; it needs T_cn_cnm1, or T_cam_imu for both", names[1], names[0])
		}
		var err error
		if fromIMU[i], err = readMotion(f); err != nil {
			return motion{}, err
		}
		if f.key == "T_imu_cam" {
			fromIMU[i] = fromIMU[i].inverse()
		}
	}
	return fromIMU[1].after(fromIMU[0].inverse()), nil
}

func alongChain(root *node, names [2]string) (m motion, ok bool, err error) {
	var numbers [2]int
	for i, name := range names {
		if numbers[i], err = strconv.Atoi(strings.TrimPrefix(fold(name), "cam")); err != nil {
			return m, false, nil
		}
	}
	m.turn = frame.Identity()
	for n := min(numbers[0], numbers[1]); n < max(numbers[0], numbers[1]); n++ {
		f, ok := root.find(fmt.Sprint("cam", n+1))
		if ok {
			f, ok = f.find("T_cn_cnm1")
		}
		if !ok {
			return m, false, nil
		}
		link, err := readMotion(f)
		if err != nil {
			return m, false, err
		}
		m = link.after(m)
	}
	if numbers[0] > numbers[1] {
		m = m.inverse()
	}
	return m, true, nil
}

func readMotion(f field) (m motion, err error) {
	v, err := f.numbers()
	if err != nil {
		return m, err
	}
	if len(v) != 16 || [4]float64(v[12:]) != [4]float64{3: 1} {
		return m, f.errorf("must be four rows of four numbers, of which the last is 0, 0, 0, 1")
	}
	m.turn, _ = matrix(f, v[:12])
	if m.shift = [3]float64{v[3], v[7], v[11]}; !isRotation(m.turn) {
		return m, f.errorf("does not start with a rotation; copy it again from Kalibr's file")
	}
	return m, nil
}
