// Package event cuts clips out of a stream, around the times at which a trigger has results. The
// clips depend only on the times, not on which of the two is ahead. A [Cutter] belongs to one
// goroutine.
package event

import (
	"math"
	"slices"
	"time"
)

// Pause is the longest time between two frames of a trigger over which their results count as
// unbroken, however short [Window.After] is.
const Pause = 2 * time.Second

const never = time.Duration(math.MinInt64 / 2)

// Window says what a clip holds.
type Window struct {
	// Before and After are the times from a clip's start to its first result, and from its last
	// result to its end. A result up to that end extends the clip.
	Before, After time.Duration
	// Patience is how far a live stream or trigger may fall behind the other before it is taken
	// for silent. With 0, each is waited for.
	Patience time.Duration
	// Limit is the most bytes that are held. Beyond it the oldest items go, needed or not.
	Limit int
}

// Item is one piece of a stream.
type Item[T any] struct {
	Value T
	Time  time.Duration
	Bytes int
	Key   bool // a clip can start here
}

// Clips receives the clips, one after another. Those of events that lie close share items.
type Clips[T any] interface {
	// Begin starts a clip. Short says that [Window.Limit] has cost it its start.
	Begin(short bool) error
	Write(T) error
	End() error
}

// span is the time that an event's clip covers.
type span struct{ from, to time.Duration }

// Cutter holds a stream's latest items, and the events that are not over yet.
type Cutter[T any] struct {
	window Window
	clips  Clips[T]

	ring  ring[T]
	lost  time.Duration // the time of the last item that the limit has cost
	shown time.Duration // how far the stream has got

	events []span
	judged time.Duration // how far the trigger has got
	found  bool          // its frame at that time had results

	open bool // the first event's clip has begun
	next int  // the item in the ring that it gets next
}

// NewCutter returns a cutter that has seen nothing.
func NewCutter[T any](w Window, to Clips[T]) *Cutter[T] {
	return &Cutter[T]{window: w, clips: to, lost: never, shown: never, judged: never}
}

// Add takes the stream's next item. One within an event that is known is passed on at once.
func (c *Cutter[T]) Add(item Item[T]) error {
	c.ring.push(item)
	c.shown = max(c.shown, item.Time)
	return c.advance(false)
}

// Judge takes the trigger's next frame.
func (c *Cutter[T]) Judge(at time.Duration, found bool) error {
	switch last := len(c.events) - 1; {
	case !found:
	case last >= 0 && (at <= c.events[last].to || c.found && at <= c.judged+Pause):
		c.events[last].to = max(c.events[last].to, at+c.window.After)
	default:
		c.events = append(c.events, span{at - c.window.Before, at + c.window.After})
	}
	c.judged, c.found = at, found
	return c.advance(false)
}

// Close ends the clips with what has come.
func (c *Cutter[T]) Close() error { return c.advance(true) }

func (c *Cutter[T]) advance(final bool) error {
	shown, judged := c.shown, c.judged
	if p := c.window.Patience; p > 0 {
		shown, judged = max(shown, c.judged-p), max(judged, c.shown-p)
	}
	for len(c.events) > 0 {
		e := c.events[0]
		if err := c.write(e); err != nil {
			return err
		}
		goesOn := len(c.events) == 1 && (judged <= e.to || c.found && judged <= c.judged+Pause)
		if !final && (goesOn || shown <= e.to) {
			break
		}
		if c.events = slices.Delete(c.events, 0, 1); c.open {
			if err := c.end(); err != nil {
				return err
			}
		}
	}
	return c.trim(judged)
}

// write passes on what has come of an event's clip.
func (c *Cutter[T]) write(e span) error {
	if !c.open {
		start, ok := c.ring.startOf(e)
		if !ok {
			return nil
		}
		c.open, c.next = true, start
		if err := c.clips.Begin(c.lost >= e.from); err != nil {
			return err
		}
	}
	for ; c.next < c.ring.len() && c.ring.at(c.next).Time <= e.to; c.next++ {
		if err := c.clips.Write(c.ring.at(c.next).Value); err != nil {
			return err
		}
	}
	return nil
}

// trim drops the items that no clip can need, and then those beyond the limit.
func (c *Cutter[T]) trim(judged time.Duration) error {
	needed, waiting := judged-c.window.Before, c.events
	if c.open {
		waiting = waiting[1:]
	}
	if len(waiting) > 0 {
		needed = min(needed, waiting[0].from)
	}
	spare := c.ring.keyAt(needed)
	if c.open {
		spare = min(spare, c.next)
	}
	c.drop(spare)
	for c.ring.bytes > c.window.Limit {
		c.lost = max(c.lost, c.ring.at(0).Time)
		if c.open && c.next == 0 {
			// What follows an item that the open clip lacks is of no use to it.
			if err := c.end(); err != nil {
				return err
			}
		}
		c.drop(1)
	}
	return nil
}

func (c *Cutter[T]) end() error {
	c.open = false
	return c.clips.End()
}

func (c *Cutter[T]) drop(count int) {
	c.ring.drop(count)
	c.next -= count
}
