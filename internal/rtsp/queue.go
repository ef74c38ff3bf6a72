package rtsp

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/wake"
)

// Picture is one compressed picture.
type Picture struct {
	frame.Packet
	// Format is what decoding would give, as far as the headers tell. Its Color is left on auto
	// where they do not, and all of it is zero if they cannot be read.
	Format frame.Format
	FPS    float64 // 0 if unknown
	// Epoch plus PTS is when the picture would have arrived with the least delay of late.
	Epoch time.Time
	// Overtaken says that a decoder is behind, and should skip to a later keyframe that is due.
	Overtaken bool

	due time.Time
}

// The bounds of a [Backlog]: at least 8 s of a stream at 120 fps and 60 Mbit/s.
const (
	mostPictures = 1024
	mostBytes    = 64 << 20
)

// Backlog is a bounded list of pictures. When full, it starts again from the next keyframe.
type Backlog struct {
	Pictures []Picture
	bytes    int
	broken   bool
}

// Push returns how many pictures it has dropped.
func (b *Backlog) Push(p Picture) (dropped int) {
	if len(b.Pictures) == mostPictures || b.bytes+len(p.Data) > mostBytes {
		dropped, b.broken = len(b.Pictures), true
		b.Remove(dropped)
	}
	if b.broken = b.broken && !p.Key; b.broken {
		return dropped + 1
	}
	b.Pictures, b.bytes = append(b.Pictures, p), b.bytes+len(p.Data)
	return dropped
}

// Remove takes the first n away.
func (b *Backlog) Remove(n int) {
	for _, p := range b.Pictures[:n] {
		b.bytes -= len(p.Data)
	}
	b.Pictures = slices.Delete(b.Pictures, 0, n)
}

// overdue is how late a picture may be before it is better skipped.
const overdue = 250 * time.Millisecond

// queue stands between the network, which never waits, and the session's reader.
type queue struct {
	filled  chan struct{}
	dropped atomic.Uint64

	mu       sync.Mutex
	backlog  Backlog
	skipping bool // up to the next keyframe
}

func newQueue() *queue { return &queue{filled: make(chan struct{}, 1)} }

func (q *queue) push(p Picture) {
	q.mu.Lock()
	q.dropped.Add(uint64(q.backlog.Push(p)))
	q.mu.Unlock()
	wake.Up(q.filled)
}

func (q *queue) first() (p Picture) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.backlog.Pictures) > 0 {
		p = q.backlog.Pictures[0]
	}
	return p
}

// pop returns the first picture if that is due, and else how long it will be, or 0 if there is none.
func (q *queue) pop(now time.Time) (_ Picture, wait time.Duration, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.backlog.Pictures) == 0 {
		return Picture{}, 0, false
	}
	p := q.backlog.Pictures[0]
	if wait = p.due.Sub(now); wait > 0 {
		return Picture{}, wait, false
	}
	q.backlog.Remove(1)
	key := slices.IndexFunc(q.backlog.Pictures, func(later Picture) bool { return later.Key && !later.due.After(now) })
	// Between keyframes, as in MJPEG, skipping one costs no others.
	q.skipping = q.skipping && !p.Key || key >= 0 && -wait > overdue || key == 0 && p.Key
	p.Overtaken = q.skipping
	return p, 0, true
}
