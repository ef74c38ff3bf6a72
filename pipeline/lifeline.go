package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	// A live source is lost after this long without a frame, and this many frames' time at least.
	silence       = 2 * time.Second
	silentFrames  = 5
	firstFrameDue = 15 * time.Second // a network camera's next keyframe may be that far off
)

var errNoFrame = errors.New("it ended before its first frame")

// lifeline is the [Reader] of a source in a run. It opens the source, watches it, and opens it
// again after a loss. Its times keep rising throughout.
type lifeline struct {
	// Set for each term.
	term     *term
	node     *Node
	env      *SourceEnv
	health   *health
	watch    *watch
	faltered func() // says that the first frame is not worth waiting for

	mu      sync.Mutex // guards changes of the next three, and their use by other goroutines
	source  Source
	reader  Reader
	dropped uint64 // by earlier readers, and the progress of the last
	done    float64

	format   frame.Format // of the last frame
	info     SourceInfo
	opened   bool         // it has given a frame, with its present settings
	giving   bool         // the present reader has
	first    *frame.Frame // held back while a new plan is announced
	frameDue *deadline

	last, shift time.Duration
	captured    time.Time // of the last frame
}

// serve makes the lifeline one of a term's.
func (l *lifeline) serve(t *term, n *Node, faltered func()) {
	l.term, l.node, l.health, l.faltered = t, n, &t.counts[n].health, faltered
	l.env, l.watch = t.graph.sourceEnv(n, t.machine, t.device, t.options.Log), t.watches.add(n, l.health)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.source, l.frameDue = n.stage.(Source), nil
}

func (l *lifeline) Read(ctx context.Context) (*frame.Frame, error) {
	if f := l.first; f != nil {
		l.first = nil
		return f, nil
	}
	for {
		if err := l.backOff(ctx); err != nil {
			return nil, err
		}
		f, err := l.attempt(ctx)
		if err == nil && (!l.giving || f.Format != l.format) {
			err = l.vet(f)
		}
		switch {
		case err == nil:
			return l.accept(f)
		case errors.Is(err, ErrNewInfo), errors.Is(err, io.EOF), ctx.Err() != nil && errors.Is(err, ctx.Err()):
			return nil, err
		case l.policy(err) != RestartOnError:
			return nil, err
		}
		l.term.outlive(l.node, err, RestartOnError, longestSourceDelay)
		l.faltered()
		_ = l.Close() // it has failed already
	}
}

// policy never restarts a file that has given frames, which would give them again.
func (l *lifeline) policy(err error) OnError {
	p := l.term.policy(l.node, err, l.restartsByDefault())
	if p == RestartOnError && l.opened && !l.info.Live {
		return StopOnError
	}
	return p
}

func (l *lifeline) restartsByDefault() bool {
	if l.opened {
		return l.info.Live && !l.info.NoReopen
	}
	return l.node.stage.Spec().Restarts
}

func (l *lifeline) backOff(ctx context.Context) error {
	if l.reader != nil || !l.health.is(Restarting) {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(l.health.untilDue()):
		return nil
	}
}

// attempt opens the source if need be, and reads a frame before the watchdog runs out.
func (l *lifeline) attempt(parent context.Context) (f *frame.Frame, err error) {
	if l.frameDue == nil {
		l.frameDue = l.deadline()
	}
	ctx := l.watch.within(parent)
	l.watch.enter(l.frameDue)
	defer l.watch.leave()
	defer catch(&err)
	if l.reader == nil {
		err = l.open(ctx)
	}
	if err == nil {
		f, err = l.reader.Read(ctx)
	}
	switch {
	case err == nil || errors.Is(err, ErrNewInfo):
	case l.watch.expired():
		err = fmt.Errorf("no frame has come for %v", l.frameDue.after)
	case errors.Is(err, io.EOF) && !l.giving:
		err = errNoFrame
	}
	return f, err
}

func (l *lifeline) deadline() *deadline {
	d := &deadline{after: l.node.Watchdog, quiet: true, what: "waiting for a frame"}
	d.fails = d.after > 0 || l.restartsByDefault() || !l.giving && l.node.OnError == RestartOnError
	switch {
	case !l.giving && d.fails:
		d.after = max(d.after, firstFrameDue)
	case l.giving && l.info.Live && d.after == 0:
		d.after = max(silence, silentFrames*periodOf(l.info.FPS))
	}
	return d
}

func (l *lifeline) open(ctx context.Context) error {
	env := *l.env
	env.Reopened = l.opened
	l.mu.Lock()
	source := l.source
	l.mu.Unlock()
	reader, err := source.Open(ctx, &env)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.reader = reader
	}
	return err
}

// vet releases a live frame that the running graph cannot be planned for, and makes that the source's
// failure, unless this would stop the run too: the plan's own error says more.
func (l *lifeline) vet(f *frame.Frame) error {
	r, o := l.term, openingOf(f, l.reader.Info())
	if l.format = f.Format; !o.info.Live || r.plan.Load() == nil || r.passing.Load() || l.policy(errNewFormat) == StopOnError {
		return nil
	}
	r.planning.Lock()
	openings := maps.Clone(r.openings)
	r.planning.Unlock()
	openings[l.node] = o
	_, problems := plan(r.graph, openings, r.machine, r.asleep()...)
	if problems == nil {
		return nil
	}
	f.Release()
	return fmt.Errorf("its frames are now %s, which the graph cannot take: %s", o.format, problems[0].Error())
}

// accept puts a frame on the source's one clock.
func (l *lifeline) accept(f *frame.Frame) (*frame.Frame, error) {
	changed := false
	if !l.giving {
		before, reopened := l.info, l.opened
		l.giving, l.opened = true, true
		now := l.Info()
		changed = reopened && !sameInfo(before, now)
		if !l.captured.IsZero() {
			l.shift = l.last + l.gapBefore(f) - f.Time
		}
	}
	if f.Time += l.shift; l.shift != 0 {
		for i := range f.Packets {
			f.Packets[i].PTS += l.shift
			f.Packets[i].DTS += l.shift
		}
	}
	if l.last, l.captured = f.Time, f.Captured; l.health.succeeded() {
		l.env.Log.Info("its frames are coming")
	}
	if changed {
		l.first = f
		return nil, ErrNewInfo
	}
	return f, nil
}

// gapBefore is the time between the last frame of one reader and the first of the next.
func (l *lifeline) gapBefore(f *frame.Frame) time.Duration {
	period := periodOf(l.info.FPS)
	if !l.info.Live {
		return period
	}
	return max(period, f.Captured.Sub(l.captured))
}

func sameInfo(a, b SourceInfo) bool {
	a.View, b.View = nil, nil
	return reflect.DeepEqual(a, b)
}

// Info keeps the answer of a reader that gives frames, for the times when there is none.
func (l *lifeline) Info() SourceInfo {
	if l.giving {
		l.info, l.frameDue = l.reader.Info(), nil
	}
	return l.info
}

func (l *lifeline) Progress() Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := Progress{Done: l.done}
	if l.reader != nil {
		p = l.reader.Progress()
	}
	p.DriverDropped += l.dropped
	return p
}

// present returns the source's own reader, if it is open.
func (l *lifeline) present() Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reader
}

// Close closes the present reader. The next Read opens another.
func (l *lifeline) Close() error {
	if l.first != nil {
		l.first.Release()
	}
	l.mu.Lock()
	reader := l.reader
	if l.reader, l.first, l.giving, l.frameDue = nil, nil, false, nil; reader != nil {
		p := reader.Progress()
		l.dropped, l.done = l.dropped+p.DriverDropped, p.Done
	}
	l.mu.Unlock()
	if reader == nil {
		return nil
	}
	return l.watch.during(closing, reader.Close)
}

// retune offers a reloaded stage's settings to the open source.
func (l *lifeline) retune(s Stage) (taken bool, err error) {
	defer catch(&err)
	l.mu.Lock()
	defer l.mu.Unlock()
	retuner, ok := l.reader.(Retuner)
	if !ok || reflect.TypeOf(s) != reflect.TypeOf(l.source) {
		return false, nil
	}
	if taken, err = retuner.Retune(s); taken && err == nil {
		l.source = s.(Source)
	}
	return taken, err
}
