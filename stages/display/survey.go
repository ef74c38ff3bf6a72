package display

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

var trialFormat = frame.Format{Pixel: frame.RGBA, Size: image.Pt(64, 64)}

// trialTime bounds the trial of a driver that connects a stream and then moves nothing.
const trialTime = 5 * time.Second

// survey describes the screens that this display may use, unless another has done so.
func (d Display) survey(m *pipeline.Machine, all bool) {
	unknown := func(s pipeline.Screen) bool { return s.Absent == "" && s.Renderer == "" }
	if (all || d.Window != Never) && unknown(m.Window) {
		m.Window = examine(m.GPU != nil, func() (canvas, error) { return openWindow(windowSettings{closed: func() {}}) })
	}
	if (all || d.Window == Never || m.Window.Absent != "") && unknown(m.Offscreen) {
		m.Offscreen = examine(m.GPU != nil, openOffscreen)
	}
}

// examine tries each hand-over, because drivers differ from their documents.
func examine(gpu bool, open func() (canvas, error)) pipeline.Screen {
	s, err := openScreen(open)
	if err != nil {
		return pipeline.Screen{Absent: err.Error()}
	}
	found := pipeline.Screen{Lacks: map[frame.Via]string{}}
	err = s.with(func() error {
		found.Renderer = gles2.GoStr(gles2.GetString(gles2.RENDERER))
		found.Images = s.display.Has("EGL_KHR_gl_texture_2D_image")
		for _, v := range []frame.Via{frame.EGLStream, frame.EGLImage, frame.GLInterop} {
			if !gpu {
				found.Lacks[v] = "there is no CUDA"
			} else if err := s.try(v); err != nil {
				found.Lacks[v] = err.Error()
			}
		}
		return nil
	})
	if err := errors.Join(err, s.Close()); err != nil {
		return pipeline.Screen{Absent: err.Error()}
	}
	return found
}

// try brings one small frame from CUDA into a texture.
func (s *screen) try(v frame.Via) (err error) {
	if err := s.display.SharesGPU(); err != nil {
		return err
	}
	gpu, err := device.Open(true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gpu.Close()) }()
	pool, err := frame.NewPool(trialFormat, 1, func(f frame.Format) (frame.Buffer, error) {
		if v == frame.EGLImage {
			return s.AllocImage(f, true)
		}
		return frame.NewBuffer(f, frame.DeviceMemory, 1, gpu.Alloc)
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	stream, err := gpu.NewStream()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	ctx, cancel := context.WithTimeout(context.Background(), trialTime)
	defer cancel()
	f, err := pool.Get(ctx)
	if err != nil {
		return err
	}
	defer f.Release()
	in, err := openIntake(v, s.display, trialFormat, stream)
	if err != nil {
		return err
	}
	_, err = in.take(ctx, f)
	return errors.Join(err, in.close())
}
