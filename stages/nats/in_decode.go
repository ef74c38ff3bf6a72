package nats

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
)

const rowAlign = 128

// decoder turns messages into frames, on one goroutine. Any may release them.
type decoder struct {
	parser framemsg.Parser
	// Of the latest frame.
	description []byte
	stream      framemsg.Stream
	kind        Content

	mu   sync.Mutex
	idle []*frame.Frame
}

// decode also reports whether the frame needs another plan. A bad message changes nothing.
func (d *decoder) decode(l *letter, live bool) (f *frame.Frame, changed bool, err error) {
	parts, err := l.sections()
	if err != nil {
		return nil, false, err
	}
	stream := d.stream
	known := d.description != nil && bytes.Equal(parts.description, d.description) && l.picture == d.kind && live == stream.Live
	if !known {
		if stream, err = describe(parts.description, l.picture, live); err != nil {
			return nil, false, err
		}
	}
	var picture frame.Frame
	if picture.Format = stream.Format; l.picture != ResultsOnly {
		if picture.Planes, err = pixels(l.picture, stream.Format, parts.picture); err != nil {
			return nil, false, err
		}
	}
	f = d.frame(stream.Format)
	if err := d.parser.Parse(parts.stamps, f); err != nil {
		f.Release()
		return nil, false, err
	}
	if l.picture != ResultsOnly {
		frame.CopyPixels(f, &picture)
	} else {
		clear(f.Planes[0].Data)
	}
	if !known {
		before := d.stream
		before.FPS = stream.FPS // two cameras' rates are not worth a plan for each frame
		changed = d.description != nil && (l.picture != d.kind || !reflect.DeepEqual(before, stream))
		d.description, d.stream, d.kind = append(d.description[:0], parts.description...), stream, l.picture
	}
	return f, changed, nil
}

// describe goes by the way that a message came, not by what it says, for whether it is live.
func describe(text []byte, kind Content, live bool) (s framemsg.Stream, err error) {
	err = s.UnmarshalJSON(text)
	if s.Live = live; kind == ResultsOnly {
		s.Format, s.View = placeholder, placeholderView(&s.View)
	}
	return s, err
}

func (d *decoder) frame(format frame.Format) *frame.Frame {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.idle) > 0 {
		f := d.idle[len(d.idle)-1]
		if d.idle[len(d.idle)-1], d.idle = nil, d.idle[:len(d.idle)-1]; f.Format == format {
			return f.Retain()
		}
	}
	f := frame.Borrow(func(f *frame.Frame) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.idle = append(d.idle, f)
	})
	f.Format = format
	f.Buffer, _ = frame.NewBuffer(format, frame.Host, rowAlign, onHeap) // which cannot fail
	return f.Retain()
}

// onHeap is aligned as it must be, since NewBuffer asks for whole pages.
func onHeap(size int, _ frame.Memory) (frame.Block, error) {
	return frame.Block{Data: make([]byte, size)}, nil
}
