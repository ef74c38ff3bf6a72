package cuda

import (
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// histogramGoal is Goal of histogram.h.
type histogramGoal int32

const (
	goalOtsu histogramGoal = iota
	goalMedian
	goalSpread
	goalCLAHE
)

type histogramArgs struct {
	from                                 ops.Rows
	counts, result                       uint64
	tileWidth, tileHeight, columns, rows int32
	teamRows, limited                    int32
	goal                                 histogramGoal
	clip                                 uint32
}

// histogram counts the levels of a plane's tiles, and leaves its conclusion on the device.
type histogram struct {
	*ops.Call[histogramArgs]
	shape frame.Shape
}

// histogram takes the size of a tile, and how many there are each way.
func (p *passes) histogram(goal histogramGoal, l levels, tile, tiles image.Point) histogram {
	count := l.white() + 1
	resultBytes := [...]int{
		goalOtsu:   4,
		goalMedian: 4 * tiles.X * tiles.Y,
		goalSpread: count * l.bytes,
		goalCLAHE:  count * l.bytes * 4 * (tiles.X + 1) * (tiles.Y + 1),
	}[goal]
	// A block takes enough pixels to pay for its own counts, and fewer where a large GPU would idle.
	teamPixels := min(max(tile.X*tile.Y*tiles.X*tiles.Y/256, 4<<10), 32<<10)
	teamRows := (teamPixels + tile.X - 1) / tile.X
	return histogram{
		loadPass(p, "histogram", l.kernel("histogram"), histogramArgs{
			counts: p.zeros(4*(count+32), tiles.X*tiles.Y).Address, result: p.zeros(resultBytes, 1).Address,
			tileWidth: int32(tile.X), tileHeight: int32(tile.Y), columns: int32(tiles.X), rows: int32(tiles.Y),
			teamRows: int32(teamRows), limited: l.limited, goal: goal,
		}),
		frame.Shape{
			Work:  image.Pt(tile.X*tiles.X, tile.Y*tiles.Y),
			Block: image.Pt(ops.TeamSide, ops.TeamSide),
			Grid:  image.Pt((tile.Y+teamRows-1)/teamRows, tiles.X*tiles.Y),
		},
	}
}

func (h histogram) count(plane ops.Rows) error {
	h.Args.from = plane
	return h.Launch(h.shape)
}
