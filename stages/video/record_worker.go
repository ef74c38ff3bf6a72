package video

import (
	"context"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/video/internal/archive"
)

// recorder feeds one plan's frames to a recording.
type recorder struct {
	*recording
	encoder *encoder
	planned timing
	period  time.Duration // 0 if unknown
	zero    time.Time     // when the source's clock was at 0, by its latest frame
}

func newRecorder(env *pipeline.Env, kept *recording, encoding *encoderPlan, times timing) *recorder {
	r := &recorder{recording: kept, planned: times}
	r.encoder = encoding.start(env, r.take)
	r.encoder.relay = kept.relay
	if fps := env.Inputs[0].FPS; fps > 0 {
		r.period = time.Duration(float64(time.Second)/fps + 0.5)
	}
	return r
}

func (r *recorder) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	r.ctx = ctx
	video, trigger := in[0], in[len(in)-1]
	// A reload may have put another source in front.
	if r.timing != r.planned || video != nil && video.Time < r.latest {
		if err := r.startOver(r.planned); err != nil {
			return err
		}
	}
	if trigger != nil && r.cutter != nil {
		if err := r.cutter.Judge(r.clock(trigger.Time, trigger.Captured), !trigger.Results.Empty()); err != nil {
			return err
		}
	}
	if video != nil {
		r.latest, r.zero = video.Time, video.Captured.Add(-video.Time)
		// Which frames a clip holds is known only later, so it makes do with the regular keyframes.
		if r.cutter == nil && r.keys.passes(video.Time, r.period) {
			r.encoder.forceKey()
		}
		if err := r.encoder.put(ctx, video); err != nil {
			return err
		}
	}
	return r.archive.Err()
}

func (r *recorder) take(p frame.Packet) error {
	return r.add(archive.Picture{
		Packet: p, Codec: r.encoder.codec, Color: r.encoder.format.Color, Period: r.period, Taken: r.zero.Add(p.PTS),
	})
}

func (r *recorder) Close() error {
	r.ctx, r.relay = context.Background(), r.encoder.relay // the last packets are kept even if the run has failed
	return r.encoder.close()
}
