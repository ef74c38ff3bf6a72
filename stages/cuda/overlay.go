package cuda

import (
	"cmp"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sketch"
)

// Overlay draws on its first input. Further inputs bring only their results.
type Overlay struct {
	Text      string        `key:"text" doc:"Drawn at the top left as it is written, in as many lines as it needs."`
	Time      *bool         `key:"time" default:"true" doc:"Draws the frame's time above the text."`
	Clock     OverlayClock  `key:"clock" doc:"Which time is drawn: the local date and time of capture, or the position on the source's own clock. auto is wall for a live source."`
	Labels    *bool         `key:"labels" default:"true" doc:"Writes each box's label, track and score, each tag's id and range, and the figures of flow and obstacles."`
	TextSize  int           `key:"text_size" min:"6" max:"512" default:"a 32nd of the shorter side, and 12 at least" doc:"The size of the font, in pixels."`
	LineWidth int           `key:"line_width" min:"1" max:"64" default:"a 270th of the shorter side, and 2 at least" doc:"The width of outlines, in pixels."`
	Join      OverlayJoin   `key:"join" doc:"Which results of further inputs are drawn: the same frame's, for which the picture waits, or the latest. auto is latest for a live source."`
	Timeout   time.Duration `key:"timeout" min:"1ms" default:"1s" doc:"How long the latest results of a silent live input are still drawn."`
}

// Spec implements [pipeline.Stage].
func (Overlay) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:      "overlay",
		Doc:       "Draws results, text and the frame's time on its first input. Further inputs bring only their results.",
		MaxInputs: 16, Device: device.Open,
	}
}

// Plan implements [pipeline.Operator].
func (o Overlay) Plan(in []pipeline.Feed, _ *pipeline.Machine) (c pipeline.Contract, err error) {
	picture := in[0]
	c = pipeline.Contract{Access: pipeline.OnDevice, Inputs: make([]pipeline.Needs, len(in)), Timeout: o.Timeout, Notes: fontNotes(o.Text)}
	if c.Format, c.Inputs[0].Convert, err = asPicture(picture, sketch.Paints); err != nil {
		return c, err
	}
	if c.Format != picture.Format {
		c.Notes = append(c.Notes, fmt.Sprintf("%s cannot be drawn on, so the output is %s", picture.Format.Pixel, c.Format.Pixel))
	}
	for i := 1; i < len(in); i++ {
		if c.Inputs[i].Untouched = true; in[i].Source != picture.Source {
			return c, pipeline.KeyErrorf(fmt.Sprint("from.", i), "these results lie in the pixels of %s, but the picture comes from %s; draw them on a branch of %[1]s, before any mosaic", in[i].Source, picture.Source)
		}
	}
	switch {
	case len(in) == 1:
	case o.Join == JoinLatest || o.Join == AutoJoin && picture.Live:
		c.Join, c.Notes = pipeline.Latest, append(c.Notes, "it draws the latest results, which may be an earlier frame's")
	default:
		c.Notes = append(c.Notes, "each frame waits for its own results")
	}
	if picture.Live {
		o.Clock = cmp.Or(o.Clock, ClockWall)
	}
	format := c.Format
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) { return o.start(env, format, picture.View) })
	return c, nil
}

// asPicture returns an input's format if a stage takes it, and else RGBA and the conversion.
func asPicture(in pipeline.Feed, takes func(frame.Pixel) bool) (frame.Format, pipeline.Operator, error) {
	if takes(in.Format.Pixel) {
		return in.Format, nil, nil
	}
	convert := Convert{Format: frame.RGBA}
	c, err := convert.Plan([]pipeline.Feed{in}, nil)
	return c.Format, convert, err
}

// OverlayClock is a kind of time that an [Overlay] draws.
type OverlayClock uint8

// The clocks.
const (
	AutoClock   OverlayClock = iota
	ClockWall                // [frame.Meta.Captured]
	ClockSource              // [frame.Meta.Time]
)

// Choices lists the names that a file may use, indexed by value.
func (OverlayClock) Choices() []string { return []string{"auto", "wall", "source"} }

func (c OverlayClock) String() string { return enum.Name(c) }

// OverlayJoin is a way in which results meet the picture of an [Overlay].
type OverlayJoin uint8

// The joins.
const (
	AutoJoin OverlayJoin = iota
	JoinSequence
	JoinLatest
)

// Choices lists the names that a file may use, indexed by value.
func (OverlayJoin) Choices() []string { return []string{"auto", "sequence", "latest"} }

func (j OverlayJoin) String() string { return enum.Name(j) }
