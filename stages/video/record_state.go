package video

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/internal/event"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/video/internal/archive"
)

// recording is what outlives a plan: the files, and where the segments and the events stand.
type recording struct {
	archive *archive.Archive
	log     *slog.Logger
	epoch   time.Time
	ctx     context.Context // of the call in progress

	timing     timing
	cutter     *event.Cutter[archive.Picture] // nil without a trigger
	keys, cuts schedule                       // apart, because hardware gives a frame's packet later
	latest     time.Duration                  // the time of the last frame
	relay      relay                          // so that a copy need not wait for a keyframe after a new plan
}

func openRecording(env *pipeline.Env, c archive.Config, segment time.Duration) (*recording, error) {
	c.Owner, c.Resume, c.Log = env.Name, env.Claim(c.Series.Folder+c.Series.Name(0)), env.Log
	files, err := archive.Open(c)
	switch {
	case disk.IsFull(err): // that may pass
		return nil, err
	case err != nil:
		return nil, &pipeline.KeyError{Key: "path", Err: err}
	}
	every := schedule{every: segment}
	return &recording{archive: files, log: env.Log, epoch: time.Now(), ctx: context.Background(), keys: every, cuts: every}, nil
}

// startOver ends the file and the events, because the times to come have nothing to do with theirs.
func (r *recording) startOver(t timing) error {
	err := r.closeClips()
	r.timing, r.cutter, r.latest, r.keys.started, r.cuts.started = t, nil, 0, false, false
	if t != (timing{}) {
		r.cutter = event.NewCutter[archive.Picture](t.window, r)
	}
	return cmp.Or(err, r.End())
}

// clock gives the time by which the video and the trigger are compared.
func (r *recording) clock(own time.Duration, taken time.Time) time.Duration {
	if r.timing.byCapture {
		return taken.Sub(r.epoch)
	}
	return own
}

func (r *recording) add(p archive.Picture) error {
	if r.cutter == nil {
		return r.Write(p)
	}
	at := r.clock(p.PTS, p.Taken)
	if !p.Key { // so that a clip ends with all that its last pictures need
		at -= p.PTS - p.DTS
	}
	return r.cutter.Add(event.Item[archive.Picture]{Value: p, Time: at, Bytes: len(p.Data), Key: p.Key})
}

// Begin, Write and End implement [event.Clips].
func (r *recording) Begin(short bool) error {
	if r.cuts.started = false; short {
		r.log.Warn("this clip starts late, because its start did not fit in memory; lower before or bitrate", "limit_mib", ringLimit>>20)
	}
	return nil
}

func (r *recording) Write(p archive.Picture) error {
	p.Cut = p.Key && r.cuts.passes(p.PTS, p.Period)
	return r.archive.Write(r.ctx, p)
}

func (r *recording) End() error { return r.archive.End(r.ctx) }

func (r *recording) closeClips() error {
	if r.cutter == nil {
		return nil
	}
	return r.cutter.Close()
}

// Close leaves a failure to the archive, which knows whether it has been reported.
func (r *recording) Close() error {
	if r.archive.Failed() {
		return r.archive.Close()
	}
	return cmp.Or(r.closeClips(), r.archive.Close())
}

// schedule has a point at each multiple of an interval from the first time that it is shown, so that
// segments do not drift.
type schedule struct {
	every   time.Duration // 0 is never
	next    time.Duration
	started bool
}

// passes reports whether a frame is the nearest to a point, or the first after one.
func (s *schedule) passes(at, period time.Duration) bool {
	if !s.started {
		s.started, s.next = true, at+s.every
		return false
	}
	late := at + max(period/2, time.Millisecond) - s.next
	if s.every == 0 || late <= 0 {
		return false
	}
	s.next += late - late%s.every + s.every
	return true
}
