package vision

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/vision/internal/tracker"
)

// Track gives each detection an id that stays the same from frame to frame.
type Track struct {
	Threshold float64       `key:"threshold" min:"0" max:"1" default:"0" doc:"The least score that starts a track. Weaker detections can only continue one."`
	Classes   []string      `key:"classes" default:"all" doc:"The classes to follow, by name or by number. Others pass without an id."`
	LostAfter time.Duration `key:"lost_after" min:"1ms" max:"1m" default:"1s" doc:"How long a thing may go unseen and keep its id. It must be longer than the time between two frames."`
}

// Spec implements [pipeline.Stage].
func (Track) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "track", Doc: "Follows detections by their motion, and passes its input on with an id on each."}
}

// Plan implements [pipeline.Operator].
func (t Track) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	t.LostAfter = cmp.Or(t.LostAfter, time.Second)
	c := pipeline.Contract{Access: pipeline.Untouched, Passes: true, Work: pipeline.WorkFunc(t.start)}
	if fps := in[0].FPS; fps > 0 && t.LostAfter.Seconds()*fps <= 1 {
		c.Notes = append(c.Notes, fmt.Sprintf("at %.4g fps, ids are lost between two frames; raise lost_after from %s", fps, t.LostAfter))
	}
	return c, nil
}

// tracks outlive a plan.
type tracks struct {
	tracker.Tracker
	source string
	size   image.Point
}

func (*tracks) Close() error { return nil }

func (t Track) start(env *pipeline.Env) (pipeline.Worker, error) {
	kept, _ := pipeline.Keep(env, func() (*tracks, error) { return &tracks{}, nil })
	kept.Threshold, kept.LostAfter, kept.Follows = t.Threshold, t.LostAfter, t.follows()
	in := env.Inputs[0]
	if size := in.View.SourceSize; in.Source != kept.source {
		kept.Forget()
	} else {
		kept.Scale(float64(size.X)/float64(kept.size.X), float64(size.Y)/float64(kept.size.Y))
	}
	kept.source, kept.size = in.Source, in.View.SourceSize
	return pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		kept.Update(out.Time, out.Results.Detections)
		return nil
	}), nil
}

func (t Track) follows() func(*frame.Detection) bool {
	var numbers []int
	for _, word := range t.Classes {
		if number, err := strconv.Atoi(word); err == nil {
			numbers = append(numbers, number)
		}
	}
	return func(d *frame.Detection) bool {
		named := func(word string) bool { return strings.EqualFold(word, d.Label) }
		return len(t.Classes) == 0 || slices.Contains(numbers, d.Class) || slices.ContainsFunc(t.Classes, named)
	}
}
