package event

import (
	"slices"
	"time"
)

// ring is a queue of items that reuses its storage.
type ring[T any] struct {
	items []Item[T]
	head  int // those before it are gone
	bytes int
}

func (r *ring[T]) len() int { return len(r.items) - r.head }

func (r *ring[T]) at(i int) *Item[T] { return &r.items[r.head+i] }

func (r *ring[T]) push(item Item[T]) {
	if r.head > r.len() {
		r.items, r.head = slices.Delete(r.items, 0, r.head), 0
	}
	r.items = append(r.items, item)
	r.bytes += item.Bytes
}

func (r *ring[T]) drop(count int) {
	for range count {
		r.bytes -= r.at(0).Bytes
		*r.at(0) = Item[T]{}
		r.head++
	}
}

// keyAt returns the last key up to a time, or 0.
func (r *ring[T]) keyAt(t time.Duration) (key int) {
	for i := 0; i < r.len() && r.at(i).Time <= t; i++ {
		if r.at(i).Key {
			key = i
		}
	}
	return key
}

// startOf finds a clip's first item: the last key up to its start, or else the first within it.
// There is none until an item within it has come.
func (r *ring[T]) startOf(e span) (start int, ok bool) {
	start = -1
	for i := 0; i < r.len() && r.at(i).Time <= e.to; i++ {
		item := r.at(i)
		if item.Key && (start < 0 || item.Time <= e.from) {
			start = i
		}
		ok = ok || start >= 0 && item.Time >= e.from
	}
	return start, ok
}
