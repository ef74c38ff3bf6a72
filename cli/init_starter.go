package cli

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
)

//go:embed init.yaml.tmpl
var starterText string

// starter is what the template of a first pipeline is filled from.
type starter struct {
	*pipeline.Machine
	Cameras  []starterCamera
	Unusable []capture.CameraInfo
}

type starterCamera struct {
	capture.CameraInfo
	Stage string
}

func newStarter(m *pipeline.Machine, cameras []capture.CameraInfo) starter {
	s := starter{Machine: m}
	for _, c := range cameras {
		listed := len(c.Modes)
		if c.Modes = slices.DeleteFunc(slices.Clone(c.Modes), func(m capture.Mode) bool { return !m.Usable }); listed > 0 && len(c.Modes) == 0 {
			c.Problem = cmp.Or(c.Problem, "a camera stage can read none of its formats")
		}
		switch n := len(s.Cameras); {
		case c.Problem != "":
			s.Unusable = append(s.Unusable, c)
		case n == 0:
			s.Cameras = append(s.Cameras, starterCamera{c, "cam"})
		default:
			s.Cameras = append(s.Cameras, starterCamera{c, fmt.Sprint("cam", n+1)})
		}
	}
	return s
}

// yaml puts what drivers say through plain, so that none of it can end a comment.
func (s starter) yaml() ([]byte, error) {
	var text bytes.Buffer
	functions := template.FuncMap{"plain": plain, "schemaFile": func() string { return schemaFile }}
	err := template.Must(template.New("").Funcs(functions).Parse(starterText)).Execute(&text, s)
	return text.Bytes(), err
}

func (s starter) found() string {
	switch len(s.Cameras) {
	case 0:
		return "a test picture until there is a camera"
	case 1:
		return "the camera " + s.Cameras[0].Device
	}
	return fmt.Sprint(len(s.Cameras), " cameras")
}

func (s starter) processor() string {
	if s.GPU == nil {
		return "the CPU"
	}
	return s.GPU.Name
}

// Memories lists the kinds that the GPU has.
func (s starter) Memories() string {
	kinds := []string{frame.Host.String(), frame.DeviceMemory.String()}
	if s.GPU.MapHost {
		kinds = append(kinds, frame.ZeroCopy.String())
	}
	if s.GPU.Managed {
		kinds = append(kinds, frame.Managed.String())
	}
	return strings.Join(kinds, ", ")
}

// HandOvers lists the ways from the GPU to the display that work here.
func (s starter) HandOvers() string {
	screen, ways := s.Window, []string{frame.AutoVia.String()}
	if screen.Absent != "" {
		screen = s.Offscreen
	}
	for _, via := range []frame.Via{frame.EGLStream, frame.EGLImage} {
		if screen.Absent == "" && screen.Lacks[via] == "" {
			ways = append(ways, via.String())
		}
	}
	return strings.Join(ways, ", ")
}
