package capture

import (
	"errors"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/nvmm"
)

// imported stays with a buffer of a driver's pool, so that CUDA registers each only once.
type imported struct {
	format  frame.Format
	surface nvmm.Surface // zero for a dma-buf
	buffer  frame.Buffer
	undo    []func() error
}

func (in *imported) Close() (err error) {
	for _, undo := range in.undo {
		err = errors.Join(err, undo())
	}
	return err
}

// knownImport returns the import of an earlier picture in the same memory, if it still fits.
func knownImport(p *gst.Picture, f frame.Format, s nvmm.Surface) *imported {
	in, _ := p.Attached().(*imported)
	if in != nil && (in.format != f || in.surface != s) {
		p.Attach(&imported{}) // closes the old one, before its surface is mapped again
		return nil
	}
	return in
}

// errNVMM is the cause for pictures that can be used only after a copy into RAM.
var errNVMM = errors.New("its NVMM buffers cannot stay on the GPU")

// followNVMM checks the format of NVMM pictures, and corrects its colour. Jetson's camera
// tags none, and a decoder leaves a surface's plain where it has nothing to say.
func (r *reader) followNVMM(p *gst.Picture, format *gst.Format) error {
	color := nvmm.PlainColor
	if mapped := p.NVMM(); mapped != nil {
		surface, err := nvmm.At(mapped)
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", errNVMM, err)
		case format.Pixel == 0:
			return fmt.Errorf("%w: no kernel reads %s", errNVMM, format.Name)
		case format.Orientation != gst.Upright:
			return fmt.Errorf("%w: they must be turned upright", errNVMM)
		}
		color = surface.Color()
	} else if r.pipe.Downloader() == "" {
		return nil
	}
	if format.Color != (frame.Color{}) && (color != nvmm.PlainColor || r.pipe.Decoder() == "") {
		format.Color = color
	}
	return nil
}

// importNVMM locates an NVMM picture for CUDA. After an error, the picture is released.
func importNVMM(p *gst.Picture, f frame.Format) (frame.Buffer, error) {
	surface, err := nvmm.At(p.NVMM())
	if err == nil {
		if in := knownImport(p, f, surface); in != nil {
			return in.buffer, nil
		}
		var made *nvmm.Import
		if made, err = surface.Import(f); err == nil {
			p.Attach(&imported{f, surface, made.Buffer, []func() error{made.Close}})
			return made.Buffer, nil
		}
	}
	p.Release()
	return frame.Buffer{}, fmt.Errorf("%w: %w", errNVMM, err)
}

// jetsonDecoder refuses some streams that a software decoder takes, such as 4:4:4 H.264.
const jetsonDecoder = "nvv4l2decoder"

// retreatsToRAM reports whether a source that failed before its first frame should start
// again without NVMM, and prepares that.
func (r *reader) retreatsToRAM(cause error) bool {
	_, ofElement := errors.AsType[*gst.ElementError](cause)
	refused := ofElement && r.config.Decode && r.pipe.Decoder() == jetsonDecoder
	if r.config.Surfaces == 0 || r.delivered || !refused && !errors.Is(cause, errNVMM) {
		return false
	}
	r.config.Surfaces = 0
	r.info.Fallbacks = append(r.info.Fallbacks, fmt.Sprintf("its frames come through RAM: %v", cause))
	return true
}

const downloadNote = " copies each picture from NVMM into RAM"

// nvmmNote says how NVMM pictures reach a frame, if there are any.
func (r *reader) nvmmNote(p *gst.Picture, b *frame.Buffer) (copies int, notes []string) {
	switch by := r.pipe.Downloader(); {
	case by != "":
		return 1, []string{by + downloadNote}
	case p.NVMM() == nil:
		return 0, nil
	case b.Planes[0].Array != 0:
		return 0, []string{"its NVMM buffers are block-linear, and CUDA reads them in place as arrays"}
	}
	return 0, []string{"its NVMM buffers are pitch-linear, and CUDA reads them in place"}
}
