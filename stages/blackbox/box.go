package blackbox

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	never = time.Duration(math.MinInt64 / 2)
	// backlogSpan is how much of the inputs' time may wait for the writer, where there is no ring. A
	// crash loses it.
	backlogSpan = time.Second / 3
)

// box is a recording, which outlives a plan.
type box struct {
	boxConfig
	log      *slog.Logger
	epoch    time.Time // zero on the box's clock, which has a live frame's capture, or a file's own time
	triggers <-chan struct{}
	papers   *papers // the stage's thread has them

	work, room chan struct{} // wake the writer and the stage's thread
	closing    chan struct{}
	watching   sync.WaitGroup
	written    chan struct{} // closed when the writer has ended

	mu       sync.Mutex
	tracks   []*track // all that there have been
	inputs   []*track // of this plan
	live     bool
	flown    time.Time   // the first capture of a camera that is replayed
	bytes    int64       // in all entries, the spare ones too
	orders   fifo[order] // that the writer has yet to take
	backlog  int         // the most of those, where there is no ring
	lent     int         // entries that the writer has, or will take
	starved  bool        // the stage's thread waits for those
	ended    bool
	err      error
	reported bool

	shared *reel // the file of every frame, unless each event has its own
	events
}

// reel stands for one file.
type reel struct {
	sent map[*track]uint64 // the serial of each track's last entry in it
}

func newReel() *reel { return &reel{sent: map[*track]uint64{}} }

// order tells the writer to put an entry in a file or, without one, to finish that file.
type order struct {
	reel  *reel
	entry *entry
}

func openBox(env *pipeline.Env, c boxConfig) (*box, error) {
	shelf, err := openShelf(c.series, env.Claim(c.Path))
	if err != nil {
		return nil, err
	}
	b := &box{
		boxConfig: c, log: env.Log, epoch: time.Now(), triggers: env.Triggers, papers: &papers{}, events: events{judged: never},
		work: make(chan struct{}, 1), room: make(chan struct{}, 1), closing: make(chan struct{}), written: make(chan struct{}),
	}
	if !c.ringed() || !c.series.Counted() && !c.series.Timed() {
		b.shared = newReel()
	}
	w, err := newScribe(b, shelf)
	if err != nil {
		return nil, err
	}
	go w.run()
	if c.ringed() {
		b.watching.Go(b.watch)
	}
	return b, nil
}

// connect returns the tracks of a new plan's inputs.
func (b *box) connect(ports []pipeline.Port) []*track {
	b.mu.Lock()
	defer b.mu.Unlock()
	live := slices.ContainsFunc(ports, func(p pipeline.Port) bool { return p.Live })
	b.inputs, b.backlog = nil, 0
	for _, p := range ports {
		b.inputs = append(b.inputs, b.trackOf(p.Stage))
		if p.FPS == 0 {
			p.FPS = usualFPS
		}
		b.backlog += max(int(p.FPS*backlogSpan.Seconds()), 2)
	}
	for _, t := range b.tracks {
		if live != b.live || !slices.Contains(b.inputs, t) {
			for len(t.held()) > 0 {
				b.forget(t)
			}
			t.latest, t.lost = never, never
		}
	}
	if live != b.live { // after a reload, the times to come have nothing to do with the earlier ones
		b.endEvents(func(*span) bool { return true })
		b.live, b.judged, b.found = live, never, false
	}
	return b.inputs
}

func (b *box) trackOf(stage string) *track {
	if i := slices.IndexFunc(b.tracks, func(t *track) bool { return t.stage == stage }); i >= 0 {
		return b.tracks[i]
	}
	name := rosName(stage, func(name string) bool {
		return slices.ContainsFunc(b.tracks, func(t *track) bool { return t.rosName == name })
	})
	t := &track{stage: stage, rosName: name, number: len(b.tracks), latest: never, lost: never}
	b.tracks = append(b.tracks, t)
	return t
}

// place gives a frame's time on the box's clock.
func (b *box) place(t *track, f *frame.Frame, live bool) time.Duration {
	if live {
		return f.Captured.Sub(b.epoch)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	at := f.Time
	if f.Origin.Live { // recorded cameras share the clock of their captures, and no other
		b.flown = cmp.Or(b.flown, f.Origin.Captured)
		at = f.Origin.Captured.Sub(b.flown)
	}
	if t.shift+at < t.latest {
		t.shift = t.latest + time.Second/usualFPS - at
	}
	return t.shift + at
}

// reserve returns an entry with room for size bytes. It waits while the writer is too far behind, so
// the edge in front drops a live source's frames, and a file waits.
func (b *box) reserve(ctx context.Context, t *track, size int) (*entry, error) {
	for {
		if e, err := b.tryReserve(t, size); e != nil || err != nil {
			return e, err
		}
		select {
		case <-b.room:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *box) tryReserve(t *track, size int) (*entry, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reported = b.err != nil; b.reported || !b.ringed() && len(b.orders.all()) >= b.backlog {
		return nil, b.err
	}
	e := b.allocate(t, size)
	if b.starved = e == nil; b.starved {
		wake.Up(b.work)
	}
	return e, nil
}

// add takes a reserved entry that has been filled. Found says that its frame has results.
func (b *box) add(e *entry, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := e.track
	t.taken++
	e.serial = t.taken
	if !b.ringed() {
		t.latest = e.at
		b.send(b.shared, e)
		return
	}
	b.pollTrigger()
	t.latest = max(t.latest, e.at)
	b.hold(e)
	if t.stage == b.Trigger {
		b.judge(e.at, found)
	}
	for _, s := range b.spans {
		if s.covers(e) {
			b.send(s.reel, e)
		}
	}
	b.endEvents(b.isOver)
	b.trim(t)
}

// send hands an entry to the writer, unless the file has it or a later one of its track.
func (b *box) send(r *reel, e *entry) {
	if e.serial > r.sent[e.track] {
		r.sent[e.track] = e.serial
		e.loans++
		b.lent++
		b.orders.push(order{r, e})
		wake.Up(b.work)
	}
}

// fail keeps the first error, which ends the recording. Any goroutine may call it.
func (b *box) fail(err error) {
	if err == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		if b.err = err; b.ringed() { // no frame may come to report it with
			b.log.Error("an event is not recorded to its end", "cause", err)
		}
	}
	wake.Up(b.room)
	wake.Up(b.work)
}

// Close finishes the files, and waits until they are on the disk. It returns an error that no other
// call has.
func (b *box) Close() error {
	close(b.closing)
	b.watching.Wait()
	b.mu.Lock()
	b.pollTrigger()
	b.ended = true
	b.mu.Unlock()
	wake.Up(b.work)
	<-b.written
	if b.reported {
		return nil
	}
	return b.err
}
