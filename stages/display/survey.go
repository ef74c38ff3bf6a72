package display

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

func isUnknown(s pipeline.Screen) bool { return s.Absent == "" && s.Renderer == "" }

// survey describes the screens that this display may use, unless another has done so.
func (d Display) survey(m *pipeline.Machine, all bool) {
	if (all || d.Window != Never) && isUnknown(m.Window) {
		examine(m, &m.Window, windowSettings{closed: func() {}}.openScreen, &m.Window.Lacks, (*screen).tryFromCUDA)
	}
	if (all || d.Window == Never || m.Window.Absent != "") && isUnknown(m.Offscreen) {
		examine(m, &m.Offscreen, openOffscreen, &m.Offscreen.Lacks, (*screen).tryFromCUDA)
	}
}

// surveyForShaders adds the ways out of GL to what an offscreen display needs to know.
func surveyForShaders(m *pipeline.Machine, _ bool) {
	Display{Window: Never}.survey(m, false)
	if m.Offscreen.Absent == "" && m.Offscreen.LacksToCUDA == nil {
		examine(m, &m.Offscreen, openOffscreen, &m.Offscreen.LacksToCUDA, (*screen).tryToCUDA)
	}
}

// examine describes a screen, with the reason for each hand-over whose trial fails.
func examine(m *pipeline.Machine, found *pipeline.Screen, open func() (*screen, error), lacks *map[frame.Via]string, try func(*screen, frame.Via) error) {
	s, err := open()
	if err != nil {
		*found = pipeline.Screen{Absent: err.Error()}
		return
	}
	found.Images, *lacks = s.display.HasExtension("EGL_KHR_gl_texture_2D_image"), map[frame.Via]string{}
	for _, v := range []frame.Via{frame.EGLStream, frame.EGLImage, frame.GLInterop} {
		err := errors.New("there is no CUDA")
		if m.GPU != nil {
			err = s.display.CheckCUDA()
		}
		if err == nil {
			err = try(s, v)
		}
		if err != nil {
			(*lacks)[v] = err.Error()
		}
	}
	err = s.with(func() error {
		found.Renderer = gles2.GoStr(gles2.GetString(gles2.RENDERER))
		gles2.GetError() // that of a failed trial must not reach the screen's next user
		return nil
	})
	if err := errors.Join(err, s.putAside()); err != nil {
		*found = pipeline.Screen{Absent: err.Error()}
	}
}

// tryFromCUDA brings one frame into a texture.
func (s *screen) tryFromCUDA(v frame.Via) error {
	var alloc func(frame.Format) (frame.Buffer, error)
	if v == frame.EGLImage {
		alloc = func(f frame.Format) (frame.Buffer, error) { return s.AllocImage(f, true) }
	}
	return device.Try(alloc, func(ctx context.Context, stream frame.Stream, f *frame.Frame) error {
		return s.with(func() error {
			in, err := openIntake(v, s.display, f.Format, stream)
			if err != nil {
				return err
			}
			_, err = in.take(ctx, f)
			return errors.Join(err, in.close())
		})
	})
}

// trialShader writes each pixel's x and y as its red and green.
const trialShader = `void main() { gl_FragColor = vec4(floor(gl_FragCoord.xy), 200.0, 100.0) / 255.0; }`

// tryToCUDA draws one frame, and looks at it through CUDA: a driver with another order of
// rows or bytes would give no error.
func (s *screen) tryToCUDA(v frame.Via) error {
	alloc := func(f frame.Format) (frame.Buffer, error) { return s.allocTarget(f.Size, v, true) }
	return device.Try(alloc, func(ctx context.Context, stream frame.Stream, f *frame.Frame) error {
		size := f.Format.Size
		err := s.with(func() error {
			p, err := Shader{Source: trialShader}.compile(setting{from: size, to: size, out: v})
			if err != nil {
				return err
			}
			defer p.close()
			return p.draw(ctx, s, f)
		})
		if err != nil {
			return err
		}
		seen := &frame.Frame{Format: f.Format, Buffer: frame.Buffer{Memory: frame.Host}}
		seen.Planes[0] = frame.Plane{Data: make([]byte, f.Format.Bytes()), Pitch: 4 * size.X}
		if err := stream.Copy(seen, f); err != nil { // which waits, because the memory is pageable
			return err
		}
		for i := range size.X * size.Y {
			if got, want := [4]byte(seen.Planes[0].Data[4*i:]), [4]byte{byte(i % size.X), byte(i / size.X), 200, 100}; got != want {
				return fmt.Errorf("CUDA sees a pixel that GL drew as %v as %v", want, got)
			}
		}
		return nil
	})
}
