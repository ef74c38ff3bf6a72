// Package display shows frames with OpenGL ES, in a window or offscreen, and runs users'
// shaders on them. It is the only package that links GL and X11.
//
// One locked thread owns GLFW and every window. A stage draws on its own chain's thread,
// so one window's vsync holds up no other.
package display

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/glwork"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Display shows its input.
type Display struct {
	Window     WindowMode `key:"window" doc:"Whether to open a window. With auto, it draws offscreen where there is no display server."`
	Fullscreen bool       `key:"fullscreen" doc:"Fill the screen. F or F11 switches while it runs."`
	Snapshot   string     `key:"snapshot" path:"true" writes:"true" doc:"A PNG of the last frame, read back from GL. Offscreen, it has the frame's size."`
}

// WindowMode says whether a display opens a window.
type WindowMode uint8

// The window modes.
const (
	AutoWindow WindowMode = iota
	Always
	Never
)

// Choices lists the names that a file may use, indexed by value.
func (WindowMode) Choices() []string { return []string{"auto", "always", "never"} }

func (w WindowMode) String() string { return enum.Name(w) }

// Spec implements [pipeline.Stage].
func (d Display) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "display", Sink: true, Restarts: true, Device: device.Open, Survey: d.survey, Rehearsal: Display{Window: Never},
		Doc: "Shows frames in a window, or draws them offscreen. Closing the window, Esc or Q stops the run.",
	}
}

// Validate checks what the tags cannot.
func (d Display) Validate() error {
	if d.Snapshot != "" && !strings.EqualFold(filepath.Ext(d.Snapshot), ".png") {
		return pipeline.KeyErrorf("snapshot", "snapshot %q must end in .png", d.Snapshot)
	}
	return nil
}

// Plan implements [pipeline.Operator].
func (d Display) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	needs, err := asTexture(in[0], "show")
	if err != nil {
		return pipeline.Contract{}, err
	}
	c := pipeline.Contract{Blocks: true, Inputs: []pipeline.Needs{needs}}
	work := glwork.Work{Screen: &m.Offscreen}
	windowed := d.Window != Never && m.Window.Absent == ""
	offscreen, notice := "offscreen, drawn by "+m.Offscreen.Renderer, ""
	switch {
	case windowed:
		work.Screen, c.Notes = &m.Window, []string{"a window, drawn by " + m.Window.Renderer}
	case d.Window == Always:
		return c, pipeline.KeyErrorf("window", "cannot open a window: %s; window: auto would draw offscreen", m.Window.Absent)
	case m.Offscreen.Absent != "":
		return c, errors.New("cannot draw: " + m.Offscreen.Absent)
	case d.Window == Never:
		c.Notes = []string{offscreen}
	case m.Window.Absent == noServer:
		notice = offscreen + ", because " + noServer
		c.Notes = []string{notice}
	default:
		c.Fallbacks = []string{offscreen + ", because " + m.Window.Absent}
	}
	work.Begin = func(env *pipeline.Env, _ frame.Via) (pipeline.Worker, error) { return d.start(env, windowed, notice) }
	c.Work = work
	return c, nil
}

// asTexture is what an [intake] needs of its input. It holds the latest frame, so that a
// window can draw that again.
func asTexture(in pipeline.Feed, verb string) (pipeline.Needs, error) {
	needs := pipeline.Needs{Holds: 1}
	switch in.Format.Pixel {
	case frame.Tensor:
		if in.Format.IsFloats() {
			return needs, pipeline.KeyErrorf("from", "cannot %s a tensor of floats; paint it with a colormap stage", verb)
		}
		return needs, pipeline.KeyErrorf("from", "cannot %s a tensor; read the stage before it", verb)
	case frame.RGBA:
	default:
		needs.Convert = cuda.Convert{Format: frame.RGBA}
	}
	return needs, nil
}
