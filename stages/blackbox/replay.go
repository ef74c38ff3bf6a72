package blackbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Replay plays one stage of a black box, or one image topic of a ROS 2 bag. The keys of [Common]
// override what is recorded.
type Replay struct {
	Path     string `key:"path" required:"true" path:"true" doc:"A black box or a ROS 2 bag: an .mcap file, or a folder of them."`
	Topic    string `key:"topic" default:"the only one with pictures" doc:"The name of the recorded stage. In another tool's bag, an image topic, or a part of its name such as cam for /cam/image_raw."`
	Realtime bool   `key:"realtime" doc:"Pace the frames by their capture times, and treat the source as live."`
	Common
	// BagTimeOffset is the time_offset of the source that the replay stands in for. It is added only
	// in another tool's bag, since a black box's times include it.
	BagTimeOffset time.Duration
}

// Spec describes the stage.
func (Replay) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "replay", Doc: "Plays a black box or a ROS 2 bag in MCAP, cut-off ones too, with the recorded times, camera model and results."}
}

// Validate looks for the topic, and reads the calibration.
func (r Replay) Validate() error {
	// A long file without a summary or indexes must be read whole, which is left to Open.
	ctx, stop := context.WithTimeout(context.Background(), time.Second)
	defer stop()
	_, err := findSubject(ctx, r.Path, r.Topic)
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return errors.Join(err, r.Common.Validate())
}

// Open finds the topic.
func (r Replay) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	t, err := findSubject(ctx, r.Path, r.Topic)
	if err != nil {
		return nil, err
	}
	return newPlayer(ctx, r, t, env)
}

// Assume reads the first frame, since a recording is the same on every machine.
func (r Replay) Assume(*pipeline.Machine) (frame.Format, pipeline.SourceInfo, error) {
	ctx := context.Background()
	reader, err := r.Open(ctx, &pipeline.SourceEnv{Name: "replay", ForPlan: true})
	if err != nil {
		return frame.Format{}, pipeline.SourceInfo{}, err
	}
	f, err := reader.Read(ctx)
	if err != nil {
		return frame.Format{}, pipeline.SourceInfo{}, errors.Join(err, reader.Close())
	}
	format := f.Format
	f.Release()
	return format, reader.Info(), reader.Close()
}

// inRecording blames the key path for a fault of a file.
func inRecording(path string, err error) error {
	return &pipeline.KeyError{Key: "path", Err: fmt.Errorf("%s: %w", path, err)}
}
