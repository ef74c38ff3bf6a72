package blackbox

import "github.com/eglpipe/eglpipe/internal/sourcekeys"

// These are the types of the same names in stages/capture, for a program that links no GStreamer.
type (
	// Common holds the keys of every source: Calibration, CalibrationCamera, TimeOffset, Mount,
	// ColorMatrix and ColorRange.
	Common = sourcekeys.Common
	// Mount is how a camera sits on a vehicle: its Facing, Rotation and Position.
	Mount = sourcekeys.Mount
	// Facing is the direction in which a camera looks.
	Facing = sourcekeys.Facing
)

// The directions.
const (
	Forward = sourcekeys.Forward
	Down    = sourcekeys.Down // with the top of the image forward
)
