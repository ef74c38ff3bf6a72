package capture

import (
	"fmt"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
)

const hdrNote = "the video is HDR and is not tone-mapped, so it will look flat"

// shape turns the pictures of one format into frames, by as few passes as can be.
type shape struct {
	in        gst.Format
	out       frame.Format
	converter *gst.Converter // nil if the pictures pass as they are
	passes    []string       // one note for each
}

// reset prepares for pictures of another format.
func (s *shape) reset(in gst.Format, converted *gst.Store) (err error) {
	s.close()
	*s = shape{in: in, out: in.Format}
	if in.Pixel == 0 || in.Orientation != gst.Upright {
		s.converter, err = gst.NewConverter(in, converted)
	}
	return err
}

// apply locates the pixels of a picture, which it may replace. After an error, the picture
// is released.
func (s *shape) apply(p *gst.Picture) (b frame.Buffer, err error) {
	if s.converter != nil {
		if err := s.converter.Convert(p); err != nil {
			return b, fmt.Errorf("converting from %s: %w", s.in.Name, err)
		}
		if p.Changed() {
			s.converted(s.converter.Format(p))
		}
	}
	if b, err = p.Buffer(s.out); err != nil {
		p.Release()
	}
	return b, err
}

func (s *shape) converted(out gst.Format) {
	s.out, s.passes = out.Format, nil
	if out.Name != s.in.Name {
		s.passes = append(s.passes, fmt.Sprintf("videoconvert turns %s into %s on the CPU", s.in.Name, out.Pixel))
	}
	if s.in.Orientation != gst.Upright {
		s.passes = append(s.passes, fmt.Sprintf("videoflip makes it upright (%s) on the CPU", s.in.Orientation))
	}
}

func (s *shape) notes() []string {
	notes := append([]string(nil), s.passes...)
	if s.in.HDR {
		notes = append(notes, hdrNote)
	}
	if math.Abs(s.in.Aspect-1) > 0.01 {
		notes = append(notes, fmt.Sprintf("its pixels are %.3g times as wide as high, and are treated as square", s.in.Aspect))
	}
	return notes
}

func (s *shape) close() {
	if s.converter != nil {
		s.converter.Close()
	}
}
