package display

import "github.com/eglpipe/eglpipe/egl"

// offscreen draws into a framebuffer of the frame's size.
type offscreen struct {
	framebuffer
	context *egl.Context
}

// spare passes the screen of a trial on to whoever needs one next, because a context is slow to open.
var spare = make(chan *screen, 1)

func openOffscreen() (*screen, error) {
	select {
	case s := <-spare:
		return s, nil
	default:
	}
	display, err := egl.Open()
	if err != nil {
		return nil, err
	}
	context, err := display.NewContext()
	if err != nil {
		return nil, err
	}
	return newScreen(&offscreen{context: context})
}

// putAside ends a trial. It closes a screen that is not kept as the spare.
func (s *screen) putAside() error {
	if _, ok := s.canvas.(*offscreen); ok {
		select {
		case spare <- s:
			return nil
		default:
		}
	}
	return s.Close()
}

func (o *offscreen) enter() error { return o.context.Enter() }

func (o *offscreen) leave() error { return o.context.Leave() }

func (*offscreen) swap(bool) {}

func (o *offscreen) close() error { return o.context.Close() }
