package output

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Results writes what has been found in each frame as a line of JSON.
type Results struct {
	Path   string `key:"path" required:"true" path:"true" writes:"true" doc:"A file such as out/results.jsonl, a named pipe, or \"-\" for standard output. Folders are made as needed."`
	Append bool   `key:"append" doc:"Keeps the lines of earlier runs. Otherwise the first frame replaces the file."`
}

const (
	standardOutput = "-"
	// resultsQueue lets live frames outlast a disk's pause. A longer one would take more buffers than
	// a camera lends, and so cost a copy of each frame.
	resultsQueue = 2
)

// Spec implements [pipeline.Stage].
func (r Results) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "results", Sink: true, MaxInputs: 64, Partial: true,
		Restarts: r.Path != standardOutput, // whose reader never comes back
		Doc:      "Writes a line of JSON for every frame of each input, with its times, tags, detections, landing target, obstacles and flow.",
	}
}

// Plan implements [pipeline.Operator].
func (r Results) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	c := pipeline.Contract{Access: pipeline.Untouched, Join: pipeline.Each, Blocks: true, Inputs: make([]pipeline.Needs, len(in))}
	for i, feed := range in {
		if feed.Live {
			c.Inputs[i].Queue = resultsQueue
		}
	}
	c.Work = pipeline.WorkFunc(r.start)
	return c, nil
}

func (r Results) start(env *pipeline.Env) (pipeline.Worker, error) {
	file, err := pipeline.Keep(env, func() (*lineFile, error) { return openLines(r.Path, env.Claim(r.Path) || r.Append) })
	if err != nil {
		return nil, &pipeline.KeyError{Key: "path", Err: err}
	}
	var line jsonLine
	return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
		for i, f := range in {
			if f == nil {
				continue
			}
			line.describe(env.Inputs[i].Stage, f)
			if err := file.write(ctx, env.Stopping(), line); err != nil {
				return err
			}
		}
		return nil
	}), nil
}
