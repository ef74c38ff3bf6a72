package capture

import "github.com/eglpipe/eglpipe/internal/sourcekeys"

// Common holds the keys of every source: Calibration, CalibrationCamera, TimeOffset, Mount,
// ColorMatrix and ColorRange.
type Common = sourcekeys.Common

// Mount is how a camera sits on a vehicle, whose axes are forward, right and down: its Facing, its
// Rotation as roll, pitch and yaw in degrees, and its Position in metres. The zero value means that
// this is unknown.
type Mount = sourcekeys.Mount

// Facing is the direction in which a camera looks.
type Facing = sourcekeys.Facing

// The directions.
const (
	Forward = sourcekeys.Forward
	Down    = sourcekeys.Down // with the top of the image forward
)
