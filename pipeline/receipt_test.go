package pipeline_test

import (
	"context"
	"errors"
	"image"
	"sync/atomic"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// acknowledged is a source that reports what it is told of each frame.
type acknowledged struct {
	rig.Source
	told func(seq uint64, done bool)
}

type acknowledgedReader struct {
	pipeline.Reader
	told func(seq uint64, done bool)
}

func (s acknowledged) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	s.Pictures = []rig.Picture{rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(8, 8)})}
	r, err := s.Source.Open(ctx, env)
	return acknowledgedReader{r, s.told}, err
}

func (r acknowledgedReader) Acknowledge(f *frame.Frame, done bool) { r.told(f.Seq, done) }

// keeper makes new frames of its inputs, and retains the first of each call until the next.
type keeper struct {
	join pipeline.Join
	last *frame.Frame
}

func (keeper) Spec() pipeline.Spec { return pipeline.Spec{Type: "keeper", MaxInputs: 2} }

func (k keeper) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	needs := make([]pipeline.Needs, len(in))
	needs[0].Holds = 1
	start := func(*pipeline.Env) (pipeline.Worker, error) { return &keeper{}, nil }
	return pipeline.Contract{Format: in[0].Format, Join: k.join, Inputs: needs, Work: pipeline.WorkFunc(start)}, nil
}

func (k *keeper) Process(_ context.Context, in []*frame.Frame, _ *frame.Frame) error {
	err := k.Close()
	k.last = in[0].Retain()
	return err
}

func (k *keeper) Close() error {
	if k.last != nil {
		k.last.Release()
	}
	return nil
}

func TestAFrameIsAcknowledgedOnceEverySinkHasFinishedWithIt(t *testing.T) {
	const frames, failing = 40, 30
	for _, failure := range []error{nil, errors.New("broken")} {
		var near, far, told [frames]atomic.Int32
		source := func(sinks ...*[frames]atomic.Int32) pipeline.Stage {
			return acknowledged{rig.Source{Frames: frames}, func(seq uint64, done bool) {
				told[seq].Add(1)
				for _, finished := range sinks {
					if done && finished[seq].Load() == 0 || !done && failure == nil {
						t.Errorf("frame %d: done is %v", seq, done)
					}
				}
			}}
		}
		sink := func(finished *[frames]atomic.Int32, err error) pipeline.Sink {
			return func(_ context.Context, f *frame.Frame) error {
				if f.Seq == failing && err != nil {
					return err
				}
				finished[f.Seq].Add(1)
				return nil
			}
		}
		g := pipeline.New()
		one, other := g.Add("one", source(&near, &far)), g.Add("other", source(&far))
		branch := g.Add("branch", keeper{}, one)
		joined := g.Add("joined", keeper{}, branch, one)
		g.Add("near", sink(&near, nil), branch)
		g.Add("far", sink(&far, failure), g.Add("both", keeper{join: pipeline.ByTime}, other, joined))
		if err := g.Run(t.Context()); !errors.Is(err, failure) {
			t.Fatal(err)
		}
		for seq := range told {
			if count := told[seq].Load(); count != 2 && (failure == nil || seq <= failing) {
				t.Errorf("the two sources have been told of frame %d %d times", seq, count)
			}
		}
	}
}
