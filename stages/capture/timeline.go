package capture

import "time"

const defaultFPS = 30

// timeline turns a stream's timestamps into times that start at 0 and always rise.
type timeline struct {
	fps float64 // if set, it times the frames, and their stamps are ignored

	frames  int64
	last    time.Duration
	step    time.Duration // how long the last frame lasts
	shift   time.Duration // from a stamp to its time
	aligned bool          // shift is known
}

// restart says that the next stamp has nothing to do with the last.
func (t *timeline) restart() { t.aligned = false }

// next takes a frame's stamp and duration, either negative if unknown, and the stream's
// rate, which is 0 if unknown.
func (t *timeline) next(stamp, duration time.Duration, fps float64) time.Duration {
	at := t.last + t.step
	switch {
	case t.fps > 0:
		at = seconds(float64(t.frames) / t.fps)
	case stamp < 0:
	case t.aligned && stamp+t.shift > t.last:
		at = stamp + t.shift
	default:
		t.shift, t.aligned = at-stamp, true
	}
	if duration <= 0 {
		if fps <= 0 {
			fps = defaultFPS
		}
		duration = max(seconds(1/fps), 1)
	}
	t.frames++
	t.last, t.step = at, duration
	return at
}

func seconds(s float64) time.Duration { return time.Duration(s*float64(time.Second) + 0.5) }
