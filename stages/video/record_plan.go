package video

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/eglpipe/eglpipe/internal/event"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/video/internal/archive"
)

const (
	defaultMargin = 5 * time.Second // before and after an event
	// triggerPatience is how late a live trigger's result may come and still get its whole clip.
	triggerPatience = 3 * time.Second
	ringLimit       = 256 << 20 // bytes
	longestQueue    = 120       // frames, each of which takes a buffer
)

// timing is what a recording's inputs mean for its times.
type timing struct {
	window event.Window // zero without a trigger
	// byCapture compares two cameras by when their frames were taken, as their own clocks start apart.
	byCapture bool
}

// Plan implements [pipeline.Operator].
func (r Record) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	storage, err := r.storage()
	if err != nil {
		return pipeline.Contract{}, err
	}
	times, err := r.timing(in[0], in[len(in)-1])
	if err != nil {
		return pipeline.Contract{}, err
	}
	encoding, err := r.plan(in[0], m)
	if err != nil {
		return pipeline.Contract{}, err
	}
	c := encoding.contract
	if len(in) > 1 {
		c.Join, c.Inputs = pipeline.Each, append(c.Inputs, pipeline.Needs{Untouched: true})
	}
	for i, feed := range in {
		if feed.Live {
			c.Inputs[i].Queue = min(int(math.Ceil(cmp.Or(feed.FPS, 30))), longestQueue)
		}
	}
	c.Notes = append(c.Notes, r.notes(storage, times.window)...)
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		kept, err := pipeline.Keep(env, func() (*recording, error) { return openRecording(env, storage, r.Segment) })
		if err != nil {
			return nil, err
		}
		return newRecorder(env, kept, encoding, times), nil
	})
	return c, nil
}

func (r Record) timing(video, trigger pipeline.Feed) (timing, error) {
	if r.Trigger == "" {
		return timing{}, nil
	}
	if video.Live != trigger.Live {
		return timing{}, pipeline.KeyErrorf("trigger", "%s and %s share no clock, because only one is live; give the file realtime: true", video.Source, trigger.Source)
	}
	margin := new(defaultMargin)
	t := timing{window: event.Window{Before: *cmp.Or(r.Before, margin), After: *cmp.Or(r.After, margin), Limit: ringLimit}}
	if video.Live {
		t.window.Patience, t.byCapture = triggerPatience, video.Source != trigger.Source
	}
	return t, nil
}

func (r Record) notes(storage archive.Config, w event.Window) (notes []string) {
	if r.Trigger != "" {
		notes = append(notes, fmt.Sprintf("a clip from %s before the results of %s to %s after them", w.Before, r.Trigger, w.After))
	}
	if r.Segment > 0 && (r.Trigger != "" || r.Codec == Copy) {
		notes = append(notes, fmt.Sprintf("a new file at the first keyframe after each %s", r.Segment))
	} else if r.Segment > 0 {
		notes = append(notes, fmt.Sprintf("a new file every %s", r.Segment))
	}
	if s := storage.Series; !s.Counted() && !s.Timed() && (notes != nil || storage.Budget > 0) {
		notes = append(notes, fmt.Sprintf("the path has no {n} or {time}, so the file after %s is %s", filepath.Base(r.Path), s.Name(1)))
	}
	return notes
}
