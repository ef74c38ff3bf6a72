package display

import (
	"errors"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/glwork"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Shader runs a GLSL ES fragment shader on each frame, and puts out RGBA. docs/shader.md lists
// what the shader is given.
type Shader struct {
	Source string               `key:"source" code:"true" doc:"The text of a GLSL ES fragment shader: version 100, 300 es, 310 es or 320 es."`
	File   string               `key:"file" path:"true" doc:"A file that holds the shader, in place of source."`
	Params map[string][]float64 `key:"params" bools:"true" doc:"The value of each uniform, by its name: a number, true or false, or a list for a vector, a matrix or an array."`
	Size   image.Point          `key:"size" default:"the input's" doc:"The size of the output."`
	Filter cuda.Filter          `key:"filter" enum:"bilinear,nearest" doc:"How the sampler finds colours between pixels."`
}

// Spec implements [pipeline.Stage].
func (Shader) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "shader", Device: device.Open, Survey: surveyForShaders,
		Doc: "Runs your own GLSL ES fragment shader on each frame, and puts out RGBA.",
	}
}

// Validate checks what takes no compiler.
func (s Shader) Validate() error {
	_, err := s.load()
	return err
}

// Check implements [pipeline.Checker]. It compiles the shader, and holds the params against it.
func (s Shader) Check(m *pipeline.Machine) error {
	if m.Offscreen.Absent != "" {
		return nil // Plan says so
	}
	screen, err := openOffscreen()
	if err != nil {
		return err
	}
	wrong := screen.with(func() error {
		p, err := s.compile(setting{from: image.Pt(1, 1), to: image.Pt(1, 1)})
		if err == nil {
			p.close()
		}
		return err
	})
	return errors.Join(wrong, screen.putAside())
}

// Plan implements [pipeline.Operator].
func (s Shader) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	if m.Offscreen.Absent != "" {
		return pipeline.Contract{}, errors.New("cannot draw: " + m.Offscreen.Absent)
	}
	needs, err := asTexture(in[0], "shade")
	if err != nil {
		return pipeline.Contract{}, err
	}
	text, err := s.load()
	if err != nil {
		return pipeline.Contract{}, err
	}
	work := glwork.Work{Screen: &m.Offscreen}
	if call := text.beyondExternal(); call != "" {
		work.NoStream = "the shader calls " + call + ", which the texture of an EGLStream lacks"
	}
	from, to := in[0].Format.Size, s.Size
	if to == (image.Point{}) {
		to = from
	}
	work.Begin = func(env *pipeline.Env, target frame.Via) (pipeline.Worker, error) {
		return s.start(env, setting{from: from, to: to, in: env.Inputs[0].Via, out: target})
	}
	return pipeline.Contract{
		Work: work, Blocks: true, Inputs: []pipeline.Needs{needs},
		Format: frame.Format{Pixel: frame.RGBA, Size: to}, View: stretched(in[0].View, from, to),
		Notes: []string{"drawn by " + m.Offscreen.Renderer},
	}, nil
}

// stretched takes a shader for a resize: where else it moves pixels cannot be known.
func stretched(v *frame.View, from, to image.Point) *frame.View {
	if from == to {
		return v
	}
	x, y := float64(from.X)/float64(to.X), float64(from.Y)/float64(to.Y)
	back := frame.Matrix{{x, 0, (x - 1) / 2}, {0, y, (y - 1) / 2}, {0, 0, 1}}
	forward, _ := back.Inverse()
	return v.After(frame.Step{Matrix: back}, v.Camera.Moved(forward, to))
}
