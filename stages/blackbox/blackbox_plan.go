package blackbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

const (
	// edgeQueue is short, because a longer one would take more buffers than a camera lends, and so
	// cost its other readers a copy. Frames wait for the disk in the stage's own memory.
	edgeQueue = 2
	usualFPS  = 30 // where the rate is unknown
	// largestPicture leaves room in a chunk for its other messages.
	largestPicture = mcap.MaxRecord - 16<<20
)

// Plan implements [pipeline.Operator].
func (b Blackbox) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	config, err := b.settle()
	if err == nil {
		err = config.checkInputs(in)
	}
	if err != nil {
		return pipeline.Contract{}, err
	}
	c := pipeline.Contract{Access: pipeline.Untouched, Join: pipeline.Each, Blocks: true, Inputs: make([]pipeline.Needs, len(in))}
	for i, feed := range in {
		needs := &c.Inputs[i]
		if needs.Untouched = !b.keepsPixels(feed); !needs.Untouched {
			c.Access, needs.Copies = pipeline.OnCPU, 1
		}
		if feed.Live {
			needs.Queue = edgeQueue
		}
	}
	c.Notes = config.notes(in)
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		kept, err := pipeline.Keep(env, func() (*box, error) { return openBox(env, config) })
		if err != nil {
			return nil, err
		}
		return newBoxWorker(env, kept), nil
	})
	return c, nil
}

func (b Blackbox) keepsPixels(f pipeline.Feed) bool { return !slices.Contains(b.ResultsOnly, f.Stage) }

func (b Blackbox) makesJPEG(f pipeline.Feed) bool {
	return b.Codec == JPEG && ros.Channels(f.Format.Pixel) != nil
}

func (c boxConfig) checkInputs(in []pipeline.Feed) error {
	var names []string
	var first *pipeline.Feed
	for i, feed := range in {
		if names = append(names, feed.Stage); feed.View == nil {
			continue
		}
		if first = cmp.Or(first, &in[i]); c.ringed() && feed.Live != first.Live {
			return pipeline.KeyErrorf("from", "%s and %s share no clock for events, because only one is live; give the file realtime: true", first.Source, feed.Source)
		}
		switch size := int64(feed.Format.Bytes()); {
		case !c.keepsPixels(feed) || c.makesJPEG(feed):
		case size > largestPicture:
			return pipeline.KeyErrorf("from", "a frame of %s takes %d MiB, and replay reads at most %d; record a smaller one", feed.Stage, size>>20, largestPicture>>20)
		case size > c.limit:
			return pipeline.KeyErrorf("max_memory", "max_memory %s is less than one frame of %s, which takes %.1fM; raise it", c.MaxMemory, feed.Stage, float64(size)/1e6)
		}
	}
	for _, name := range c.ResultsOnly {
		if !slices.Contains(names, name) {
			return pipeline.KeyErrorf("results_only", "results_only has %s, which is no input; add it to from, or choose from %s", settings.Quote(name), strings.Join(names, ", "))
		}
	}
	return nil
}

func (c boxConfig) notes(in []pipeline.Feed) (notes []string) {
	var rate float64 // bytes a second
	for _, feed := range in {
		switch {
		case !c.keepsPixels(feed):
			notes = append(notes, fmt.Sprintf("of %s, only the results", feed.Stage))
		case feed.View != nil && !c.makesJPEG(feed):
			if rate += float64(feed.Format.Bytes()) * cmp.Or(feed.FPS, usualFPS); c.Codec == JPEG {
				notes = append(notes, fmt.Sprintf("%s stays lossless, because a JPEG cannot hold %s", feed.Stage, feed.Format.Pixel))
			}
		}
	}
	if rate > 0 {
		notes = append(notes, fmt.Sprintf("lossless pictures take %.1f MB a second before any compression", rate/1e6))
	}
	if !c.ringed() {
		return notes
	}
	events := "SIGUSR1 or POST /trigger"
	if c.Trigger != "" {
		events = "the results of " + c.Trigger + ", " + events
	}
	notes = append(notes, fmt.Sprintf("only from %s before to %s after %s", c.before, c.after, events))
	if fits := float64(c.limit) / rate; fits < c.before.Seconds() {
		notes = append(notes, fmt.Sprintf("max_memory %s holds only %.1fs of the %s before an event", c.MaxMemory, fits, c.before))
	}
	return notes
}
