package framemsg

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
)

const maxChannels = 4096

// Stream describes the frames that follow.
type Stream struct {
	Format frame.Format
	View   frame.View
	Live   bool
	FPS    float64
	// StandIn says that the pictures are made up, so that nothing may act on their results.
	StandIn bool
}

// description is a Stream as JSON. It has names of its own, and names for every choice, so
// that what is stored does not change with the Go types.
type description struct {
	Pixel      string  `json:"format"`
	Size       [2]int  `json:"size"`
	Matrix     string  `json:"color_matrix"`
	Range      string  `json:"color_range"`
	Channels   int     `json:"channels"`
	Layout     string  `json:"layout"`
	DType      string  `json:"dtype"`
	Live       bool    `json:"live"`
	FPS        float64 `json:"fps"`
	StandIn    bool    `json:"stand_in,omitempty"`
	SourceSize [2]int  `json:"source_size"`
	Steps      []step  `json:"steps,omitempty"`
	Camera     *camera `json:"camera,omitempty"`
	Mount      *mount  `json:"mount,omitempty"`
	Depth      *depth  `json:"depth,omitempty"`
}

type depth struct {
	Metres      bool    `json:"metres"`
	Disparities int     `json:"disparities"`
	Baseline    float64 `json:"baseline"`
	Offset      float64 `json:"offset"`
}

type step struct {
	Matrix frame.Matrix `json:"matrix"`
	Lens   *camera      `json:"lens,omitempty"`
}

type camera struct {
	Size      [2]int       `json:"size"`
	K         frame.Matrix `json:"k"`
	Model     string       `json:"model"`
	D         [8]float64   `json:"d"`
	R         frame.Matrix `json:"r"`
	Rectified *camera      `json:"rectified,omitempty"`
}

type mount struct {
	Rotation frame.Matrix `json:"rotation"`
	Position [3]float64   `json:"position"`
}

// MarshalJSON gives the form that docs/blackbox.md describes.
func (s Stream) MarshalJSON() ([]byte, error) {
	f, v := s.Format, &s.View
	d := description{
		Pixel: f.Pixel.String(), Size: pair(f.Size), Matrix: f.Color.Matrix.String(), Range: f.Color.Range.String(),
		Channels: f.Tensor.Channels, Layout: f.Tensor.Layout.String(), DType: f.Tensor.DType.String(),
		Live: s.Live, FPS: s.FPS, StandIn: s.StandIn, SourceSize: pair(v.SourceSize), Camera: describeCamera(v.Camera), Mount: (*mount)(v.Mount), Depth: (*depth)(v.Depth),
	}
	for _, s := range v.Steps {
		d.Steps = append(d.Steps, step{s.Matrix, describeCamera(s.Lens)})
	}
	return json.Marshal(d)
}

func describeCamera(c *frame.Camera) *camera {
	if c == nil {
		return nil
	}
	return &camera{pair(c.Size), c.K, c.Lens.String(), c.D, c.R, describeCamera(c.Rectified)}
}

func pair(p image.Point) [2]int { return [2]int{p.X, p.Y} }

// checker keeps the first thing that is wrong with a description.
type checker struct{ err error }

func (c *checker) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

// UnmarshalJSON refuses a description that no frames could have.
func (s *Stream) UnmarshalJSON(text []byte) error {
	var d description
	c := checker{json.Unmarshal(text, &d)}
	*s = Stream{Format: c.format(&d), Live: d.Live, FPS: d.FPS, StandIn: d.StandIn}
	s.View = frame.View{SourceSize: c.size(d.SourceSize), Camera: c.camera(d.Camera), Mount: (*frame.Mount)(d.Mount), Depth: (*frame.Depth)(d.Depth)}
	for _, step := range d.Steps {
		s.View.Steps = append(s.View.Steps, frame.Step{Matrix: step.Matrix, Lens: c.camera(step.Lens)})
	}
	if d.FPS < 0 {
		c.note(errors.New("the rate is negative"))
	}
	if c.err != nil {
		return fmt.Errorf("the description of the frames is wrong: %w", c.err)
	}
	return nil
}

func (c *checker) format(d *description) (f frame.Format) {
	f.Size, f.Tensor.Channels = c.size(d.Size), d.Channels
	c.note(enum.Parse(&f.Pixel, []byte(d.Pixel)))
	c.note(enum.Parse(&f.Color.Matrix, []byte(d.Matrix)))
	c.note(enum.Parse(&f.Color.Range, []byte(d.Range)))
	c.note(enum.Parse(&f.Tensor.Layout, []byte(d.Layout)))
	c.note(enum.Parse(&f.Tensor.DType, []byte(d.DType)))
	switch {
	case f.Pixel == 0:
		c.note(errors.New("there is no pixel format"))
	case f.Pixel.IsYUV() && (f.Color.Matrix == 0 || f.Color.Range == 0):
		c.note(errors.New("YUV needs a matrix and a range"))
	case f.Pixel == frame.Tensor && (d.Channels < 1 || d.Channels > maxChannels):
		c.note(fmt.Errorf("a tensor has 1 to %d channels, not %d", maxChannels, d.Channels))
	}
	return f
}

func (c *checker) size(s [2]int) image.Point {
	if min(s[0], s[1]) < 1 || max(s[0], s[1]) > frame.MaxSide {
		c.note(fmt.Errorf("each side must be from 1 to %d, not %dx%d", frame.MaxSide, s[0], s[1]))
	}
	return image.Pt(s[0], s[1])
}

func (c *checker) camera(in *camera) *frame.Camera {
	if in == nil {
		return nil
	}
	out := &frame.Camera{Size: c.size(in.Size), K: in.K, D: in.D, R: in.R, Rectified: c.camera(in.Rectified)}
	c.note(enum.Parse(&out.Lens, []byte(in.Model)))
	if _, ok := in.K.Inverse(); !ok {
		c.note(errors.New("a camera's matrix is singular"))
	}
	return out
}
