package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/usercode"
)

// Kernel runs the user's own CUDA on each frame. docs/kernels.md lists what the code is given.
type Kernel struct {
	Source      string               `key:"source" code:"true" doc:"The text of the kernel: a function of a pixel, a whole CUDA kernel, or PTX."`
	File        string               `key:"file" path:"true" doc:"A file that holds the kernel, in place of source."`
	Params      map[string][]float64 `key:"params" bools:"true" doc:"The value of each __constant__, by its name: a number, true or false, or a list for a vector or an array."`
	InputFormat []frame.Pixel        `key:"input_format" enum:"rgb,bgr,rgba,bgra,gray8,gray16,nv12,i420" default:"rgba for a whole kernel" doc:"What the inputs are converted to: one format for all, or one for each."`
	Format      frame.Pixel          `key:"format" enum:"rgb,bgr,rgba,bgra,gray8,gray16,nv12,i420,tensor" default:"by what pixel returns, or the first input's" doc:"The format of the output."`
	Channels    int                  `key:"channels" min:"1" max:"1024" default:"1" doc:"The planes of float32 in an output whose format is tensor."`
	Size        image.Point          `key:"size" default:"the inputs'" doc:"The size of the output. With it, the inputs' sizes may differ."`
	Tolerance   time.Duration        `key:"tolerance" min:"1us" default:"none" doc:"Matches the inputs by capture time, within this. Without it, they are branches of one source and meet by sequence."`
	Entry       string               `key:"entry" default:"the only one" doc:"The __global__ function to launch."`
	Block       image.Point          `key:"block" default:"32x8" doc:"The threads of a whole kernel's block."`
	Tile        image.Point          `key:"tile" default:"block" doc:"The output pixels that one block covers, from which the grid follows."`
	Grid        image.Point          `key:"grid" default:"enough tiles for the output" doc:"A fixed number of blocks, in place of tile."`
}

const maxBlockThreads = 1024

// Spec implements [pipeline.Stage].
func (Kernel) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "kernel", Device: device.Open, MaxInputs: usercode.MaxInputs,
		Doc: "Runs your own CUDA on each frame: a function of a pixel, which also runs on the CPU, or a whole kernel.",
	}
}

// Validate checks what takes no compiler.
func (k Kernel) Validate() error {
	_, err := k.load()
	return err
}

func (k Kernel) load() (*usercode.Code, error) {
	code, err := usercode.Load(k.Source, k.File, k.Entry, k.Params)
	if err != nil {
		return nil, err
	}
	var faults []error
	refuse := func(wrong bool, key, why string) {
		if wrong {
			faults = append(faults, pipeline.KeyErrorf(key, "%s %s", key, why))
		}
	}
	var none image.Point
	refuse(k.Block.X*k.Block.Y > maxBlockThreads, "block", fmt.Sprintf("has %d threads, and CUDA allows %d", k.Block.X*k.Block.Y, maxBlockThreads))
	refuse(k.Tile != none && k.Grid != none, "grid", "and tile both give the number of blocks; remove one")
	refuse(k.Channels != 0 && k.Format != frame.Tensor, "channels", "is for a tensor; set format to tensor, or remove it")
	if code.Form == usercode.OfPixel {
		const whole, colours = "is for a __global__ kernel, not a function of a pixel; remove it", "must be an RGB or grey format for a function of a pixel"
		refuse(k.Entry != "", "entry", whole)
		refuse(k.Block != none, "block", whole)
		refuse(k.Tile != none, "tile", whole)
		refuse(k.Grid != none, "grid", whole)
		refuse(k.Format != 0 && !usercode.HasColours(k.Format), "format", colours+"; put a convert or tensor stage after it")
		refuse(slices.ContainsFunc(k.InputFormat, func(p frame.Pixel) bool { return !usercode.HasColours(p) }), "input_format", colours)
	}
	return code, errors.Join(faults...)
}

// Plan implements [pipeline.Operator].
func (k Kernel) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	code, err := k.load()
	if err == nil {
		err = errors.Join(needsGPU(code, m), code.CheckInputs(len(in)), k.checkInputs(in))
	}
	if err != nil {
		return pipeline.Contract{}, err
	}
	c := pipeline.Contract{Access: pipeline.OnDevice, Inputs: make([]pipeline.Needs, len(in)), Tolerance: k.Tolerance}
	if k.Tolerance > 0 {
		c.Join = pipeline.ByTime
	}
	formats := make([]frame.Pixel, 1+len(in))
	for i, feed := range in {
		p := k.takes(code, i, feed.Format.Pixel)
		if p != feed.Format.Pixel && feed.Format.Pixel == frame.Tensor {
			return c, pipeline.KeyErrorf("from", "in[%d] is %s, not a picture; only a whole kernel without input_format reads that", i, feed.Format)
		} else if p != feed.Format.Pixel {
			c.Inputs[i].Convert = Convert{Format: p}
			c.Notes = append(c.Notes, fmt.Sprintf("in[%d] is converted to %s", i, p))
		}
		formats[1+i], c.Inputs[i].Gathers = p, true
	}
	c.Format = k.output(code, in[0].Format, formats[1])
	formats[0] = c.Format.Pixel
	_, c.View = Resize{Size: c.Format.Size}.geometry(in[0]) // where else the code moves pixels cannot be known
	c.Work = kernelWork{code, formats, k.shape(code, c.Format.Size)}
	return c, nil
}

func needsGPU(code *usercode.Code, m *pipeline.Machine) error {
	if code.Form == usercode.OfPixel || m.GPU != nil {
		return nil
	}
	return fmt.Errorf("a whole kernel needs a GPU, and there is none to use: %s; a function of a pixel also runs on the CPU", m.NoGPU)
}

func (k Kernel) checkInputs(in []pipeline.Feed) error {
	if n := len(k.InputFormat); n > 1 && n != len(in) {
		return pipeline.KeyErrorf("input_format", "input_format has %d formats, but from has %d input(s); give one for all, or one for each", n, len(in))
	}
	for i, feed := range in {
		switch first := in[0]; {
		case k.Tolerance == 0 && feed.Source != first.Source:
			return pipeline.KeyErrorf("from", "in[0] comes from %s and in[%d] from %s; set tolerance, such as 20ms, to match their frames by capture time", first.Source, i, feed.Source)
		case k.Size == (image.Point{}) && feed.Format.Size != first.Format.Size:
			return pipeline.KeyErrorf("from", "in[0] is %s but in[%d] is %s; resize one, or set size if the kernel allows for that", first.Format, i, feed.Format)
		}
	}
	return nil
}

// takes is the format in which the code gets input i. A whole kernel casts pointers, so its
// format must not depend on what a camera happens to send.
func (k Kernel) takes(code *usercode.Code, i int, comes frame.Pixel) frame.Pixel {
	switch ofPixel := code.Form == usercode.OfPixel; {
	case len(k.InputFormat) > 0:
		return k.InputFormat[i%len(k.InputFormat)]
	case ofPixel && usercode.HasColours(comes), !ofPixel && comes == frame.Tensor:
		return comes
	}
	return frame.RGBA
}

func (k Kernel) output(code *usercode.Code, first frame.Format, taken frame.Pixel) frame.Format {
	out := frame.Format{Pixel: k.Format, Size: cmp.Or(k.Size, first.Size)}
	switch {
	case k.Format == frame.Tensor:
		out.Tensor.Channels = cmp.Or(k.Channels, 1)
	case k.Format != 0:
	case code.Form != usercode.OfPixel:
		out.Pixel, out.Tensor = taken, first.Tensor
	case !code.Gray:
		out.Pixel = frame.RGBA
	case taken == frame.Gray16:
		out.Pixel = frame.Gray16
	default:
		out.Pixel = frame.Gray8
	}
	if out.Pixel.IsYUV() {
		out.Color = yuvColor(first)
	}
	return out
}

func (k Kernel) shape(code *usercode.Code, size image.Point) frame.Shape {
	block := cmp.Or(k.Block, image.Pt(32, 8))
	tile := cmp.Or(k.Tile, block)
	if code.Form == usercode.OfPixel {
		block = image.Pt(64, 2)
		tile = image.Pt(block.X, block.Y*usercode.RowsPerThread)
	}
	return frame.Shape{Work: size, Block: block, Grid: cmp.Or(k.Grid, image.Pt((size.X+tile.X-1)/tile.X, (size.Y+tile.Y-1)/tile.Y))}
}
