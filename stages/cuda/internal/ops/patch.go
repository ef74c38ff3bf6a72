package ops

import (
	"image"

	"github.com/eglpipe/eglpipe/frame"
)

// TeamSide is the width and height of a team of team.h.
const TeamSide = 16

// Teams is the shape of a launch in which each thread of a team does a part of the work.
func Teams(work, part image.Point) frame.Shape {
	block := part.Mul(TeamSide)
	return frame.Shape{
		Work:  work,
		Block: image.Pt(TeamSide, TeamSide),
		Grid:  image.Pt((work.X+block.X-1)/block.X, (work.Y+block.Y-1)/block.Y),
	}
}

// Patches is the shape for map_pixels of patch.h, whose wider side has so many bytes in a pixel.
func Patches(size image.Point, bytes int) frame.Shape {
	return Teams(size, image.Pt([...]int{1: 16, 2: 8, 3: 4, 4: 4}[bytes], 4))
}
