package blackbox

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

// syncPause is the least time between two syncs of a file, which spares flash memory.
const syncPause = 200 * time.Millisecond

// boxFile is a file that is being written.
type boxFile struct {
	box           *box
	reel          *reel
	handle, spill *os.File
	writer        *mcap.Writer
	whole         int64 // where its last complete chunk ends

	papers  papers
	schemas [laneCount]bool
	chunks  []openChunk // by track

	grown          chan struct{}
	ended, settled chan struct{}
}

// openChunk is what a file has yet to write of one track.
type openChunk struct {
	entries []*entry
	parts   [][]byte
	bytes   int
	// Each chunk describes its own frames, so that the loss of one costs no other.
	stream       string // the last description
	descriptions []byte // the records of all

	channels [laneCount]bool // that the file has
}

func (s *scribe) create(r *reel, start time.Time) (*boxFile, error) {
	handle, spill, err := s.shelf.create(start)
	if err != nil {
		return nil, err
	}
	f := &boxFile{
		box: s.box, reel: r, handle: handle, spill: spill, writer: mcap.NewWriter(handle, spill, s.packer, "ros2", "eglpipe"),
		grown: make(chan struct{}, 1), ended: make(chan struct{}), settled: make(chan struct{}),
	}
	f.writer.AddMetadata(mcap.Metadata{Name: "eglpipe", Values: map[string]string{"version": "1"}})
	go f.settle()
	return f, nil
}

func (f *boxFile) add(e *entry) error {
	if e.papers.serial > f.papers.serial {
		if !bytes.Equal(e.papers.config, f.papers.config) {
			f.writer.Attach("config.yaml", "application/yaml", nanos(e.logTime), e.papers.config)
		}
		if !bytes.Equal(e.papers.plan, f.papers.plan) {
			f.writer.Attach("plan.json", "application/json", nanos(e.logTime), e.papers.plan)
		}
		f.papers = *e.papers
	}
	for len(f.chunks) <= e.track.number {
		f.chunks = append(f.chunks, openChunk{})
	}
	c := &f.chunks[e.track.number]
	for l := range laneCount {
		if e.lanes[l] && !c.channels[l] {
			if !f.schemas[l] {
				f.writer.AddSchema(l.schema())
			}
			f.writer.AddChannel(e.track.channel(l))
			f.schemas[l], c.channels[l] = true, true
		}
	}
	if c.stream != e.stream {
		start := len(c.descriptions)
		c.descriptions = mcap.EndMessage(ros.AppendString(e.beginMessage(c.descriptions, streamLane), e.stream), start)
		c.stream, c.parts = e.stream, append(c.parts, c.descriptions[start:])
	}
	c.entries, c.parts = append(c.entries, e), append(c.parts, e.records)
	if c.bytes += len(e.records); c.bytes >= chunkBytes {
		return f.write(c)
	}
	return nil
}

func (f *boxFile) flush() error {
	for i := range f.chunks {
		if c := &f.chunks[i]; len(c.entries) > 0 {
			if err := f.write(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *boxFile) write(c *openChunk) error {
	f.writer.AddChunk(c.parts)
	size, err := f.writer.Flush()
	f.box.giveBack(c.entries)
	clear(c.entries)
	clear(c.parts)
	c.entries, c.parts, c.bytes = c.entries[:0], c.parts[:0], 0
	c.stream, c.descriptions = "", c.descriptions[:0]
	if err != nil {
		return cannotWrite(f.handle.Name(), err)
	}
	if f.whole == 0 {
		f.box.log.Info("recording", "file", f.handle.Name())
	}
	f.whole = size
	wake.Up(f.grown)
	return nil
}

// settle brings what is written to the disk.
func (f *boxFile) settle() {
	defer close(f.settled)
	if folder, err := os.Open(filepath.Dir(f.handle.Name())); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every file system can, and the file's own sync reports a bad disk
	}
	pause := time.NewTicker(syncPause)
	defer pause.Stop()
	for {
		select {
		case <-f.grown:
		case <-f.ended:
			return
		}
		f.box.fail(cannotWrite(f.handle.Name(), f.handle.Sync()))
		select {
		case <-pause.C:
		case <-f.ended:
		}
	}
}

// close finishes the file. One that cannot be finished is cut back to its last whole chunk, or
// removed if it has none.
func (f *boxFile) close() error {
	err := cmp.Or(f.flush(), cannotWrite(f.handle.Name(), f.writer.Close()))
	close(f.ended)
	<-f.settled
	if err != nil && f.whole == 0 {
		_ = os.Remove(f.handle.Name()) // the first error is the one that helps
	} else if err != nil {
		_ = f.handle.Truncate(f.whole)
	}
	return cmp.Or(err, cannotWrite(f.handle.Name(), errors.Join(f.spill.Close(), f.handle.Sync(), f.handle.Close())))
}
