package capture

import (
	"context"
	"errors"
	"strings"

	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// GStreamer takes frames from any GStreamer source.
type GStreamer struct {
	Launch string `key:"launch" required:"true" doc:"A source in gst-launch syntax, without a sink. Encoded video is decoded."`
	Common
}

// Spec describes the stage.
func (GStreamer) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "gstreamer", Doc: "Takes frames from a GStreamer fragment, for everything that the other sources do not cover."}
}

// Validate reads the calibration. It leaves the fragment to Open, because its elements
// may exist only on another machine.
func (g GStreamer) Validate() error { return errors.Join(g.checkLaunch(), g.Common.Validate()) }

func (g GStreamer) checkLaunch() error {
	if strings.TrimSpace(g.Launch) == "" || strings.ContainsRune(g.Launch, 0) {
		return pipeline.KeyErrorf("launch", "launch needs a source, such as videotestsrc")
	}
	return nil
}

// Open starts the fragment.
func (g GStreamer) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	// Errors do not repeat the fragment, which may hold a password.
	r, err := open(ctx, env, recipe{Common: g.Common, name: "launch", config: gst.Config{Launch: g.Launch, Holds: env.Holds}})
	if err != nil {
		return nil, &pipeline.KeyError{Key: "launch", Err: err}
	}
	return r, nil
}
