package blackbox

import (
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
)

const (
	// chunkSpan is the longest that a frame stays in memory once the writer has it.
	chunkSpan = 250 * time.Millisecond
	// chunkBytes ends a chunk sooner, so that a viewer need not unpack much to seek.
	chunkBytes = 1 << 20
	// mostOpen bounds the files of events that wait for an input which lags or has ended. A frame that
	// comes for a finished one starts another.
	mostOpen = 8
)

// scribe is a box's writer.
type scribe struct {
	box    *box
	shelf  *shelf
	packer *mcap.Packer
	files  []*boxFile // oldest first
}

func newScribe(b *box, s *shelf) (*scribe, error) {
	packer, err := mcap.NewPacker([...]string{LZ4: mcap.LZ4, Zstd: mcap.Zstd}[b.Compression])
	return &scribe{box: b, shelf: s, packer: packer}, err
}

func (s *scribe) run() {
	b := s.box
	defer close(b.written)
	tick := time.NewTicker(chunkSpan)
	defer tick.Stop()
	var err error
	for ended := false; !ended && err == nil; {
		o, starved, last := b.nextOrder()
		due := false
		select {
		case <-tick.C:
			due = true
		default:
		}
		switch {
		case o.reel != nil:
			err = s.obey(o)
		case last:
			ended = true
		case starved && s.holds():
			due = true
		case !due:
			select {
			case <-b.work:
			case <-tick.C:
				due = true
			}
		}
		for i := 0; due && err == nil && i < len(s.files); i++ {
			err = s.files[i].flush()
		}
	}
	for b.fail(err); len(s.files) > 0; {
		b.fail(s.finish(0))
	}
}

// nextOrder returns none if there is none, or after a failure. Then last says that none will come.
func (b *box) nextOrder() (o order, starved, last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.orders.all()) > 0 && b.err == nil {
		o = b.orders.pop()
		wake.Up(b.room)
	}
	return o, b.starved, b.ended || b.err != nil
}

// giveBack ends the writer's loans.
func (b *box) giveBack(entries []*entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range entries {
		e.release()
	}
	b.lent -= len(entries)
	wake.Up(b.room)
}

func (s *scribe) holds() bool {
	return slices.ContainsFunc(s.files, func(f *boxFile) bool {
		return slices.ContainsFunc(f.chunks, func(c openChunk) bool { return len(c.entries) > 0 })
	})
}

func (s *scribe) obey(o order) error {
	i := slices.IndexFunc(s.files, func(f *boxFile) bool { return f.reel == o.reel })
	switch {
	case i >= 0 && o.entry != nil:
		return s.files[i].add(o.entry)
	case i >= 0:
		return s.finish(i)
	case o.entry == nil:
		return nil
	case len(s.files) == mostOpen:
		if err := s.finish(0); err != nil {
			return err
		}
	}
	f, err := s.create(o.reel, o.entry.logTime)
	if err != nil {
		return err
	}
	s.files = append(s.files, f)
	return f.add(o.entry)
}

func (s *scribe) finish(i int) error {
	f := s.files[i]
	s.files = slices.Delete(s.files, i, i+1)
	return f.close()
}
