package display

import (
	"context"
	"errors"
	"image"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// setting is what a plan settles for a shader.
type setting struct {
	from, to image.Point
	in, out  frame.Via
}

// pass is a shader that is ready to draw. Its calls need the context.
type pass struct {
	*program
	size        image.Point
	time, frame *uniform // nil if the shader lacks it, or a param sets it
}

func (s Shader) compile(in setting) (*pass, error) {
	text, err := s.load()
	if err != nil {
		return nil, err
	}
	program, log := newProgram(text.vertexShader(), text.fragmentShader(in))
	if program == nil {
		return nil, s.explain(log)
	}
	p := &pass{program: program, size: in.to}
	err = s.setUniforms(p, text, in)
	if text.output == "" || gles2.GetFragDataLocation(program.name, gles2.Str(text.output+"\x00")) > 0 {
		err = errors.Join(err, s.blame(0, "the shader needs one output, at location 0, declared like out vec4 color;"))
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// draw fills a frame of a [target], and waits for that.
func (p *pass) draw(ctx context.Context, s *screen, out *frame.Frame) error {
	t := out.Owner.(target)
	if err := t.begin(); err != nil {
		return err
	}
	p.time.setOne(out.Time.Seconds())
	p.frame.setOne(float64(out.Provenance().Seq))
	gles2.Clear(gles2.COLOR_BUFFER_BIT) // or a discarded pixel would keep an earlier frame's colour
	p.cover(image.Rectangle{Max: p.size})
	if err := t.end(ctx, &out.Planes[0]); err != nil {
		return err
	}
	return s.finish(ctx)
}

// shading runs a shader for one plan. It keeps the context from its first frame on; before
// that and after Close, the making and freeing of its pool need it.
type shading struct {
	*screen
	env     *pipeline.Env
	out     frame.Via
	intake  intake
	pass    *pass
	nearest bool
	entered bool
}

var _ driver.TargetAllocator = (*shading)(nil)

func (s Shader) start(env *pipeline.Env, in setting) (pipeline.Worker, error) {
	screen, err := pipeline.Keep(env, openOffscreen)
	if err != nil {
		return nil, err
	}
	w := &shading{screen: screen, env: env, out: in.out, nearest: s.Filter == cuda.Nearest}
	err = screen.with(func() (err error) {
		if err := checkSize(in.from); err != nil {
			return err
		}
		if checkSize(in.to) != nil {
			return pipeline.KeyErrorf("size", "this GL cannot draw %dx%d pixels; give a smaller size", in.to.X, in.to.Y)
		}
		if w.pass, err = s.compile(in); err != nil {
			return err
		}
		if w.intake, err = openIntake(in.in, screen.display, frame.Format{Pixel: frame.RGBA, Size: in.from}, env.Stream); err != nil {
			w.pass.close()
		}
		return err
	})
	return w, err
}

func (w *shading) AllocTarget(f frame.Format, arrays bool) (frame.Buffer, error) {
	return w.allocTarget(f.Size, w.out, arrays)
}

func (w *shading) enter() (err error) {
	if !w.entered {
		err = w.canvas.enter()
		w.entered = err == nil
	}
	return err
}

func (w *shading) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	if err := w.enter(); err != nil {
		return err
	}
	texture, err := take(ctx, w.intake, w.env, in[0])
	if err != nil {
		return err
	}
	sample(textureKind(w.env.Inputs[0].Via), texture, w.nearest)
	return w.pass.draw(ctx, w.screen, out)
}

func (w *shading) Close() error {
	if err := w.enter(); err != nil {
		return errors.Join(err, w.intake.close())
	}
	err := errors.Join(w.display.Finish(context.Background()), w.intake.close())
	w.pass.close()
	return errors.Join(err, w.canvas.leave())
}
