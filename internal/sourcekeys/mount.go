package sourcekeys

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
)

// Mount is how a camera sits on a vehicle, whose axes are forward, right and down.
// The zero value means that this is unknown.
type Mount struct {
	Facing   Facing     `key:"facing" default:"forward" doc:"Where the camera looks. Facing down, the top of the image is forward."`
	Rotation [3]float64 `key:"rotation" doc:"Roll, pitch and yaw in degrees about the vehicle's axes, applied after facing."`
	Position [3]float64 `key:"position" doc:"Metres forward, right and down from the vehicle's origin."`
}

// Facing is the direction in which a camera looks.
type Facing uint8

// The directions.
const (
	Forward Facing = iota + 1
	Down           // with the top of the image forward
)

// Choices lists the names that a file may use, indexed by value.
func (Facing) Choices() []string { return []string{"", "forward", "down"} }

func (f Facing) String() string { return enum.Name(f) }

// Resolve returns nil for a mount that is unknown.
func Resolve(m Mount) *frame.Mount {
	if m == (Mount{}) {
		return nil
	}
	r := frame.Matrix{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}
	if m.Facing == Down {
		r = frame.Matrix{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}
	}
	for axis, degrees := range m.Rotation {
		r = about(axis, degrees).Mul(r)
	}
	return &frame.Mount{Rotation: r, Position: m.Position}
}

// about is the right-handed rotation about one axis.
func about(axis int, degrees float64) frame.Matrix {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	i, j := (axis+1)%3, (axis+2)%3
	r := frame.Identity()
	r[i][i], r[i][j], r[j][i], r[j][j] = cos, -sin, sin, cos
	return r
}
