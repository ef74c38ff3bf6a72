package cuda

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Mosaic tiles its inputs, row by row.
type Mosaic struct {
	Size      image.Point   `key:"size" default:"1920x1080" doc:"The size of the output."`
	Columns   int           `key:"columns" min:"1" max:"64" default:"those of the smallest square grid" doc:"How many tiles stand side by side."`
	Fit       *Fit          `key:"fit" default:"letterbox" doc:"What happens to an input of another shape than its tile: stretch, add black bars, or cut the edges off."`
	Filter    Filter        `key:"filter" doc:"How colours between pixels are found. Only area smooths when it shrinks."`
	Format    frame.Pixel   `key:"format" default:"rgba" enum:"rgb,bgr,rgba,bgra,gray8,gray16,nv12,i420" doc:"The pixel format to write."`
	Labels    bool          `key:"labels" doc:"Writes the name of its source on each tile."`
	Names     []string      `key:"names" doc:"A label for each input, in place of its source's name."`
	Timeout   time.Duration `key:"timeout" min:"1ms" default:"1s" doc:"How long a live input may be silent before its tile is marked. It is given three of its frames' time at least."`
	Tolerance time.Duration `key:"tolerance" min:"1us" doc:"Tiles only frames that were captured this close together. Without it, each tile shows its input's latest frame."`
}

const (
	maxTiles    = 64
	minTileSide = 16
)

// Spec implements [pipeline.Stage].
func (Mosaic) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:      "mosaic",
		Doc:       "Tiles inputs of any sizes and formats, as a new source. It marks the tile of a camera that is lost, and goes on.",
		MaxInputs: maxTiles, Partial: true, Device: device.Open,
	}
}

// wall is the [pipeline.Work] of a mosaic.
type wall struct {
	format frame.Format
	tiles  []wallTile
	spare  image.Rectangle // the end of the last row, where there are no more inputs
	labels bool
}

type wallTile struct {
	image.Rectangle
	job  sampler.Job // zero for an input that has yet to give a frame
	name string
}

// Plan implements [pipeline.Operator].
func (m Mosaic) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	// The output does not depend on the inputs, so it stays the same while they come and go.
	to := frame.Format{Pixel: cmp.Or(m.Format, frame.RGBA), Size: cmp.Or(m.Size, image.Pt(1920, 1080))}
	if to.Pixel.IsYUV() {
		to.Color = yuvColor(frame.Format{Size: to.Size})
	}
	columns := cmp.Or(m.Columns, int(math.Ceil(math.Sqrt(float64(len(in))))))
	g := wallGrid{to, image.Pt(columns, (len(in)-1)/columns+1)}
	if least := g.count.Mul(minTileSide); to.Size.X < least.X || to.Size.Y < least.Y {
		return pipeline.Contract{}, pipeline.KeyErrorf("size", "%dx%d is too small for %d by %d tiles; make it %dx%d at least", to.Size.X, to.Size.Y, g.count.X, g.count.Y, least.X, least.Y)
	}
	if m.Names != nil && len(m.Names) != len(in) {
		return pipeline.Contract{}, pipeline.KeyErrorf("names", "there are %d names for %d inputs; give one for each", len(m.Names), len(in))
	}
	c := pipeline.Contract{
		Access: pipeline.OnDevice, Inputs: make([]pipeline.Needs, len(in)), Join: pipeline.Latest, Timeout: m.Timeout, NewSource: true, Format: to,
		Notes: []string{fmt.Sprintf("%d by %d tiles, each scaled straight into the output", g.count.X, g.count.Y)},
	}
	if m.Tolerance > 0 {
		c.Join, c.Tolerance = pipeline.ByTime, m.Tolerance
	}
	w := wall{format: to, labels: m.Labels || m.Names != nil, spare: image.Rectangle{Min: g.cell(len(in) - 1).Max, Max: to.Size}}
	w.spare.Min.Y = g.cell(len(in) - 1).Min.Y
	for i, feed := range in {
		t := wallTile{Rectangle: g.cell(i), name: feed.Source}
		if m.Names != nil {
			t.name, c.Notes = m.Names[i], append(c.Notes, fontNotes(m.Names[i])...)
		}
		if feed.View != nil {
			var err error
			if feed.Format, c.Inputs[i].Convert, err = asPicture(feed, sampler.Reads); err != nil {
				return c, err
			}
			scale, _ := Resize{Size: t.Size(), Filter: m.Filter, Fit: *cmp.Or(m.Fit, new(Letterbox))}.geometry(feed)
			t.job = sampler.Job{From: feed.Format, To: frame.Format{Pixel: to.Pixel, Size: t.Size(), Color: to.Color}, Map: scale}
			c.Inputs[i].Gathers = t.job.Gathers()
		}
		w.tiles = append(w.tiles, t)
	}
	c.Work = w
	return c, nil
}

// wallGrid shares a frame out in tiles.
type wallGrid struct {
	format frame.Format
	count  image.Point
}

// cell starts on a whole word of every plane, which the sampler's tuned code needs.
func (g wallGrid) cell(i int) image.Rectangle {
	unit := image.Pt(4, 1)
	switch g.format.Pixel {
	case frame.RGBA, frame.BGRA:
		unit.X = 1
	case frame.NV12:
		unit.Y = 2
	case frame.I420:
		unit = image.Pt(8, 2)
	}
	edge := func(n, count, length, unit int) int {
		if n == count {
			return length
		}
		return n * length / count / unit * unit
	}
	corner := func(x, y int) image.Point {
		return image.Pt(edge(x, g.count.X, g.format.Size.X, unit.X), edge(y, g.count.Y, g.format.Size.Y, unit.Y))
	}
	x, y := i%g.count.X, i/g.count.X
	return image.Rectangle{Min: corner(x, y), Max: corner(x+1, y+1)}
}
