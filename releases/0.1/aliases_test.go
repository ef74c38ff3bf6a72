package release_test

import (
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/blackbox"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/link"
)

type choice interface {
	~uint8
	Choices() []string
	String() string
}

func isChoice[T choice](...T) bool { return true }

// This file only has to compile.
var (
	common = capture.Common{
		Calibration:       *new(string),
		CalibrationCamera: *new(string),
		TimeOffset:        time.Second,
		Mount:             capture.Mount{Facing: capture.Down, Rotation: [3]float64{}, Position: [3]float64{}},
		ColorMatrix:       frame.ColorMatrix(0),
		ColorRange:        frame.ColorRange(0),
	}

	_ interface{ Validate() error } = common

	_ = common == blackbox.Common{}
	_ = common.Mount == blackbox.Mount{}
	_ = isChoice[blackbox.Facing](capture.Forward, capture.Down, blackbox.Forward, blackbox.Down)
	_ = isChoice[capture.Access](link.AccessOwner, link.AccessGroup, link.AccessEveryone)
	_ = isChoice[link.Access](capture.AccessOwner, capture.AccessGroup, capture.AccessEveryone)
)
