package blackbox

import "slices"

// fifo is a queue that reuses its storage.
type fifo[T any] struct {
	items []T
	head  int // those before it are gone
}

func (q *fifo[T]) all() []T { return q.items[q.head:] }

func (q *fifo[T]) push(item T) {
	if q.head > len(q.all()) {
		q.items, q.head = slices.Delete(q.items, 0, q.head), 0
	}
	q.items = append(q.items, item)
}

func (q *fifo[T]) pop() (item T) {
	item, q.items[q.head] = q.items[q.head], item
	q.head++
	return item
}

// The methods below need the box's lock.

// allocate returns an entry within the limit, for which it may shorten the ring, or nil if the writer
// must give some back first.
func (b *box) allocate(t *track, size int) *entry {
	// A sixteenth more lets the next JPEG or the next results fit too.
	room := size + min(size/16, 32<<10) + 256
	for {
		if e := t.takeSpare(); e != nil {
			if has := cap(e.records); has >= size && has <= 2*room {
				return e
			}
			b.bytes -= e.cost()
			continue
		}
		if b.bytes+int64(room)+entryOverhead <= b.limit || b.bytes == 0 {
			e := &entry{track: t, records: make([]byte, 0, room)}
			b.bytes += e.cost()
			return e
		}
		if !b.freeSpare() && !b.shorten() {
			return nil
		}
	}
}

func (t *track) takeSpare() (e *entry) {
	if last := len(t.spare) - 1; last >= 0 {
		e, t.spare[last], t.spare = t.spare[last], nil, t.spare[:last]
	}
	return e
}

func (b *box) freeSpare() bool {
	for _, t := range b.tracks {
		if e := t.takeSpare(); e != nil {
			b.bytes -= e.cost()
			return true
		}
	}
	return false
}

// shorten drops the oldest frame of the input that takes the most, so that results outlast pixels. A file
// can wait, so its ring gives way only once the writer has nothing.
func (b *box) shorten() bool {
	largest := b.tracks[0]
	for _, t := range b.tracks {
		if t.bytes > largest.bytes {
			largest = t
		}
	}
	if largest.bytes == 0 || largest.held()[0].loans > 1 || !b.live && b.lent > 0 {
		return false
	}
	largest.lost = largest.held()[0].at
	b.forget(largest)
	return true
}

func (b *box) hold(e *entry) {
	e.track.ring.push(e)
	e.track.bytes += e.cost()
	e.loans++
}

// trim drops the frames that no event to come can need. It goes by the input's own latest frame, so
// that a dead camera's last seconds stay.
func (b *box) trim(t *track) {
	next := t.latest // the earliest that an event can be
	if b.Trigger != "" {
		if next = min(next, b.judged); b.live {
			next = max(next, t.latest-triggerPatience)
		}
	}
	for len(t.held()) > 0 && t.held()[0].at < next-b.before {
		b.forget(t)
	}
}

func (b *box) forget(t *track) {
	e := t.ring.pop()
	t.bytes -= e.cost()
	e.release()
}

func (e *entry) release() {
	if e.loans--; e.loans == 0 {
		e.track.spare = append(e.track.spare, e)
	}
}
