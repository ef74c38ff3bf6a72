package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Equalize spreads the brightness of frames over its whole range.
type Equalize struct {
	Method    EqualizeMethod `key:"method" doc:"One curve for the frame, or a blend of curves for its tiles, with limited contrast."`
	ClipLimit float64        `key:"clip_limit" min:"0.01" max:"65536" default:"2" doc:"For clahe: the most that a level counts for, as a multiple of the mean count. Higher gives more contrast and more noise."`
	Tiles     image.Point    `key:"tiles" default:"8x8" doc:"For clahe: the tiles across and down, up to 64x64, or 16x16 for gray16."`
}

// Spec implements [pipeline.Stage].
func (Equalize) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "equalize", Doc: "Raises contrast by evening out the histogram of brightness. Colour is kept.", Device: device.Open}
}

// Validate refuses keys that the method would ignore, and too many tiles.
func (e Equalize) Validate() error {
	return errors.Join(
		onlyForMethod("clip_limit", e.ClipLimit != 0, e.Method, EqualizeCLAHE),
		onlyForMethod("tiles", e.Tiles != image.Point{}, e.Method, EqualizeCLAHE),
		e.checkTiles(64, "clahe"))
}

func (e Equalize) checkTiles(most int, what string) error {
	if max(e.Tiles.X, e.Tiles.Y) > most {
		return pipeline.KeyErrorf("tiles", "%s takes at most %dx%[2]d tiles; tiles counts them, and is not their size", what, most)
	}
	return nil
}

// Plan implements [pipeline.Operator].
func (e Equalize) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	from, otherwise := in[0].Format, frame.RGBA
	if from.Pixel.IsYUV() {
		otherwise = frame.NV12
	}
	_, planar := levelsOf(from)
	c, err := planInput(in, planar || packedLuma[from.Pixel].bytes > 2, otherwise)
	if from.Pixel == frame.Gray16 {
		err = e.checkTiles(16, "gray16") // each has 768 KB of counts and tables
	}
	c.Inputs[0].Gathers = true
	c.Work = workOfPasses(func(p *passes) pipeline.WorkerFunc { return e.start(p, c.Format) })
	return c, err
}

type equalizeArgs struct {
	from, to   [frame.MaxPlanes]ops.Rows
	table      uint64
	weights    grayWeights
	perX, perY float32
	regions    int32
}

func (e Equalize) start(p *passes, f frame.Format) pipeline.WorkerFunc {
	l, _ := levelsOf(f)
	module, goal, tile, tiles := "equalize", goalSpread, f.Size, image.Pt(1, 1)
	if e.Method == EqualizeCLAHE {
		module, goal, tiles = "clahe", goalCLAHE, cmp.Or(e.Tiles, image.Pt(8, 8))
		tile = claheTile(f.Size, tiles)
	}
	brightness, curves := p.brightness(f), p.histogram(goal, l, tile, tiles)
	area := float64(tile.X * tile.Y)
	curves.Args.clip = uint32(min(max(cmp.Or(e.ClipLimit, 2)*area/float64(l.white()+1), 1), area))
	packed := packedLuma[f.Pixel]
	bytes := cmp.Or(packed.bytes, l.bytes)
	apply := loadPass(p, module, fmt.Sprint(module, "_", bytes), equalizeArgs{
		table: curves.Args.result, weights: packed.weights,
		perX: 1 / float32(tile.X), perY: 1 / float32(tile.Y), regions: int32(tiles.X + 1),
	})
	return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		plane, err := brightness(in[0])
		if err == nil {
			err = curves.count(plane)
		}
		if err != nil {
			return err
		}
		for i := range f.Pixel.Planes() {
			apply.Args.from[i], apply.Args.to[i] = ops.RowsOf(p.env, in[0], i), ops.RowsOf(p.env, out, i)
		}
		return apply.Launch(ops.Patches(f.Size, bytes))
	}
}

// claheTile sizes tiles as OpenCV does, which enlarges both sides unless both divide evenly.
func claheTile(size, tiles image.Point) image.Point {
	tile := image.Pt(size.X/tiles.X, size.Y/tiles.Y)
	if size.X%tiles.X != 0 || size.Y%tiles.Y != 0 {
		return tile.Add(image.Pt(1, 1))
	}
	return tile
}

// EqualizeMethod is a way to equalise.
type EqualizeMethod uint8

// The methods of equalising.
const (
	EqualizeGlobal EqualizeMethod = iota
	EqualizeCLAHE                 // contrast-limited adaptive histogram equalisation
)

// Choices lists the names that a file may use, indexed by value.
func (EqualizeMethod) Choices() []string { return []string{"global", "clahe"} }

func (m EqualizeMethod) String() string { return enum.Name(m) }
