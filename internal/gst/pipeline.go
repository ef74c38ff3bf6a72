package gst

// #include "pipeline.h"
import "C"

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// Pipeline is a running pipeline. At most one picture waits to be pulled: a live pipeline
// replaces it with the next, and any other stops until it is taken.
type Pipeline struct {
	mu     sync.Mutex // keeps a context's late interrupt from a freed c
	c      *C.eg_pipeline
	lent   int // NVMM pictures; mu guards this and closed too
	closed bool

	watched <-chan struct{} // of the context that interrupts Pull
	unwatch func() bool
}

// Pull waits for the next picture and maps it, or returns io.EOF. Every picture that
// arrived before a failure comes before its error. If ctx ends first, none is lost.
func (p *Pipeline) Pull(ctx context.Context, into *Picture) error {
	p.watch(ctx)
	for ctx.Err() == nil {
		switch C.eg_pull(p.c, &into.c) {
		case C.EG_PICTURE:
			if into.c.nvmm != 0 {
				into.keeps = p
				p.count(1)
			}
			return nil
		case C.EG_END:
			return io.EOF
		case C.EG_FAILED:
			return p.failure()
		}
	}
	return ctx.Err()
}

// watch outlasts a Pull, because registering with a context allocates.
func (p *Pipeline) watch(ctx context.Context) {
	done := ctx.Done()
	if done == nil || done == p.watched {
		return
	}
	if p.unwatch != nil {
		p.unwatch()
	}
	p.watched = done
	p.unwatch = context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.c != nil {
			C.eg_interrupt(p.c)
		}
	})
}

func (p *Pipeline) failure() error {
	if media := take(C.eg_text(p.c, &p.c.missing, 0)); media != "" {
		return &MissingError{Name: media}
	}
	text := take(C.eg_text(p.c, &p.c.error, 0))
	if p.c.element_failed != 0 {
		return &ElementError{Text: text}
	}
	return errors.New(text)
}

// Live reports whether pictures come whether or not they are pulled.
func (p *Pipeline) Live() bool { return p.c.live != 0 }

// Decoder names the element that was chosen to decode, once a picture has come.
func (p *Pipeline) Decoder() string { return take(C.eg_text(p.c, &p.c.decoder, 0)) }

// Warning returns an element's latest warning, once. See [Picture.Warned].
func (p *Pipeline) Warning() string { return take(C.eg_text(p.c, &p.c.warning, 1)) }

// Duration is the length of the stream, which may be an estimate. It is negative if unknown.
func (p *Pipeline) Duration() time.Duration { return time.Duration(C.eg_duration(p.c)) }

// Close stops the pipeline and waits for its threads. It may be called again.
// Jetson's elements free their pools as they stop, so the release of the last NVMM picture
// does that if any is still out.
func (p *Pipeline) Close() {
	if p.unwatch != nil {
		p.unwatch()
	}
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.count(0)
}

func (p *Pipeline) count(lent int) {
	var c *C.eg_pipeline
	p.mu.Lock()
	if p.lent += lent; p.closed && p.lent == 0 {
		c, p.c = p.c, nil
	}
	p.mu.Unlock()
	if c != nil {
		C.eg_free(c)
		trimHeaps()
	}
}
