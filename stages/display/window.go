package display

import (
	"fmt"
	"image"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-gl/glfw/v3.3/glfw"
)

type windowSettings struct {
	name       string
	fullscreen bool
	closed     func() // the user has closed the window, or another program has destroyed it
}

// window stays hidden until it knows the size of its frames.
type window struct {
	windowSettings
	glfw    *glfw.Window
	context sync.Mutex // held while the context is current on some thread
	area    atomic.Pointer[image.Point]
	frames  atomic.Int64
	ended   atomic.Bool // the server no longer shows it
	failure error       // why, unless it was destroyed; set before ended
	// redraw draws the frame on show again, with the context current. It is nil between plans.
	redraw func()

	// Only the desktop's thread touches these.
	frameSize image.Point
	restored  image.Rectangle // where it was before it filled the screen
	stale     bool
	titled    time.Time
}

func openWindow(s windowSettings) (canvas, error) {
	if err := joinDesktop(); err != nil {
		return nil, err
	}
	w := &window{windowSettings: s}
	if err := onDesktop(w.create); err != nil {
		leaveDesktop()
		return nil, fmt.Errorf("no window with OpenGL ES 3 through EGL opens (%w)", err)
	}
	return w, nil
}

func (w *window) create() (err error) {
	if err := connectionLost(); err != nil {
		return err
	}
	glfw.WindowHint(glfw.ClientAPI, glfw.OpenGLESAPI)
	glfw.WindowHint(glfw.ContextCreationAPI, glfw.EGLContextAPI)
	glfw.WindowHint(glfw.ContextVersionMajor, 3)
	glfw.WindowHint(glfw.DepthBits, 0)
	glfw.WindowHint(glfw.StencilBits, 0)
	glfw.WindowHint(glfw.Visible, glfw.False)
	glfw.WindowHint(glfw.AutoIconify, glfw.False)
	glfw.WindowHintString(glfw.X11ClassName, "eglpipe")
	if w.glfw, err = glfw.CreateWindow(64, 64, w.name+" - eglpipe", nil, nil); err != nil {
		return err
	}
	if w.glfw == nil {
		return takeComplaint()
	}
	w.glfw.SetFramebufferSizeCallback(func(_ *glfw.Window, width, height int) { w.resized(image.Pt(width, height)) })
	w.glfw.SetRefreshCallback(func(*glfw.Window) { w.stale = true })
	w.glfw.SetCloseCallback(func(*glfw.Window) { w.closed() })
	w.glfw.SetKeyCallback(func(_ *glfw.Window, key glfw.Key, _ int, action glfw.Action, _ glfw.ModifierKey) {
		if action == glfw.Press {
			w.pressed(key)
		}
	})
	w.resized(image.Pt(w.glfw.GetFramebufferSize()))
	desktop.windows[w] = true
	return nil
}

// end stops the run if the window was destroyed. A failure is left to the stage's on_error.
func (w *window) end(failure error) {
	delete(desktop.windows, w)
	w.failure = failure
	if w.ended.Store(true); failure == nil {
		w.closed()
	}
}

// verdict replaces an error that only follows from the window's end, or none, by the cause of that.
func (w *window) verdict(err error) error {
	if err != nil {
		_ = onDesktop(func() error { // err says more than a failure to look
			checkWindows()
			return nil
		})
	}
	if w.ended.Load() {
		return w.failure
	}
	return err
}

func (w *window) resized(size image.Point) {
	w.area.Store(&size)
	w.stale = true
}

func (w *window) pressed(key glfw.Key) {
	switch key {
	case glfw.KeyEscape, glfw.KeyQ:
		w.closed()
	case glfw.KeyF, glfw.KeyF11:
		w.setFullscreen(w.glfw.GetMonitor() == nil)
	}
}

func (w *window) setFullscreen(on bool) {
	monitor := glfw.GetPrimaryMonitor()
	if !on {
		w.glfw.SetMonitor(nil, w.restored.Min.X, w.restored.Min.Y, w.restored.Dx(), w.restored.Dy(), glfw.DontCare)
	} else if monitor != nil {
		at, mode := image.Pt(w.glfw.GetPos()), monitor.GetVideoMode()
		w.restored = image.Rectangle{at, at.Add(image.Pt(w.glfw.GetSize()))}
		w.glfw.SetMonitor(monitor, 0, 0, mode.Width, mode.Height, mode.RefreshRate)
	}
}

// tend keeps the title current, and repaints after a change. The stage may be drawing, and
// then the window stays stale until the next round.
func (w *window) tend() {
	if since := time.Since(w.titled); since >= time.Second && w.frameSize.X > 0 {
		rate := float64(w.frames.Swap(0)) / since.Seconds()
		w.glfw.SetTitle(fmt.Sprintf("%s - %dx%d - %.1f fps - eglpipe", w.name, w.frameSize.X, w.frameSize.Y, rate))
		w.titled = time.Now()
	}
	if w.stale && w.context.TryLock() {
		defer w.context.Unlock()
		if w.stale = false; w.redraw != nil && w.makeCurrent() == nil {
			defer glfw.DetachCurrentContext()
			w.redraw()
		}
	}
}

func (w *window) makeCurrent() error {
	if w.glfw.MakeContextCurrent(); glfw.GetCurrentContext() != w.glfw {
		return fmt.Errorf("cannot draw in the window: %w", takeComplaint())
	}
	return nil
}

func (w *window) enter() error {
	w.context.Lock()
	runtime.LockOSThread()
	err := guarded(w.makeCurrent)
	if err != nil {
		runtime.UnlockOSThread()
		w.context.Unlock()
	}
	return err
}

func (w *window) leave() error {
	defer w.context.Unlock()
	defer runtime.UnlockOSThread()
	glfw.DetachCurrentContext()
	return nil
}

// fit shows the window at the first frame's size. After that, the size is the user's.
func (w *window) fit(size image.Point) error {
	glfw.SwapInterval(1)
	return onDesktop(func() error {
		shown := w.frameSize.X > 0
		if w.frameSize = size; shown || w.ended.Load() {
			return nil
		}
		if monitor := glfw.GetPrimaryMonitor(); monitor != nil {
			_, _, width, height := monitor.GetWorkarea()
			if width > 0 && height > 0 && (size.X > width || size.Y > height) {
				size = letterbox(size, image.Pt(width*9/10, height*9/10)).Size()
			}
		}
		w.glfw.SetSize(size.X, size.Y)
		w.glfw.Show()
		if w.fullscreen {
			w.setFullscreen(true)
		}
		w.resized(image.Pt(w.glfw.GetFramebufferSize()))
		w.titled = time.Now()
		return nil
	})
}

func (w *window) size() image.Point { return *w.area.Load() }

func (w *window) swap(isNew bool) {
	if w.ended.Load() {
		return
	}
	if isNew {
		w.frames.Add(1)
	}
	w.glfw.SwapBuffers()
}

func (w *window) close() error {
	defer leaveDesktop()
	return onDesktop(func() error {
		delete(desktop.windows, w)
		w.glfw.Destroy()
		return nil
	})
}
