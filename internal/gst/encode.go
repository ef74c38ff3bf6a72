package gst

// #include "encode.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// Encoder compresses pictures. It belongs to one goroutine at a time.
type Encoder struct {
	c        *C.eg_encoder
	patience time.Duration
	planes   *[frame.MaxPlanes]C.eg_plane
	pinner   runtime.Pinner
}

// NewEncoder starts a chain that makes a byte stream of this codec from YUV pictures. The rate
// serves only to share the bits out. The chain is told no colour, so it converts none.
func NewEncoder(chain []Element, from frame.Format, fps float64, to frame.Codec) (*Encoder, error) {
	if err := Init(); err != nil {
		return nil, err
	}
	raw := fmt.Sprintf("%s,framerate=%d/1000,pixel-aspect-ratio=1/1,interlace-mode=progressive",
		RawCaps(Name(from.Pixel), from.Size, frame.Color{}), int(math.Round(fps*1000)))
	source, err := Element{"appsrc", map[string]string{"caps": raw, "format": "time"}}.create()
	if err != nil {
		return nil, err
	}
	e := &Encoder{c: C.eg_encoder_new(source), patience: time.Duration(float64(time.Second) / fps / 2), planes: new([frame.MaxPlanes]C.eg_plane)}
	sink := Element{"appsink", map[string]string{
		"caps": "video/x-" + to.String() + ",stream-format=byte-stream,alignment=au",
		"sync": "false", "async": "false", "enable-last-sample": "false",
		"wait-on-eos": "false", // else the end would wait for the packets to be taken, and they for the end
	}}
	for _, link := range append(chain[:len(chain):len(chain)], sink) {
		element, err := link.create()
		if err != nil {
			e.Close()
			return nil, err
		}
		C.eg_encoder_append(e.c, element)
	}
	C.eg_encoder_start(e.c)
	if err := e.failure(); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Encode lends a frame to the chain, and returns once that has done with the pixels. If the packet
// is not ready by then, it waits for half a frame's time more. An error closes the encoder.
func (e *Encoder) Encode(ctx context.Context, f *frame.Frame, at time.Duration, key bool) error {
	defer e.pinner.Unpin()
	for i := range f.Format.Pixel.Planes() {
		p := &f.Planes[i]
		e.pinner.Pin(&p.Data[0])
		e.planes[i] = C.eg_plane{data: (*C.guint8)(&p.Data[0]), size: C.gsize(len(p.Data)), pitch: C.int(p.Pitch)}
	}
	forced := C.gboolean(C.FALSE)
	if key {
		forced = C.TRUE
	}
	C.eg_encoder_lend(e.c, &e.planes[0], C.gint64(at), forced)
	clear(e.planes[:])
	if err := e.await(ctx, C.EG_RETURNED); err != nil {
		e.Close() // which ends the loan
		return err
	}
	C.eg_encoder_await(e.c, C.EG_ANSWERED, C.gint64(e.patience.Microseconds()))
	return nil
}

// Drain waits for the packets of all frames. No frame may follow.
func (e *Encoder) Drain(ctx context.Context) error {
	if C.eg_encoder_await(e.c, C.EG_ANSWERED, 0) != 0 {
		return nil // and openh264 would print an error at the end of the stream
	}
	C.eg_encoder_end(e.c)
	return e.await(ctx, C.EG_DRAINED)
}

func (e *Encoder) await(ctx context.Context, goal C.eg_goal) error {
	const slice = 50_000 // microseconds until ctx is looked at
	for {
		reached := C.eg_encoder_await(e.c, goal, slice) != 0
		if err := e.failure(); err != nil || reached {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// Next returns an access unit that is ready, with its frame's time. The bytes last until
// the next call.
func (e *Encoder) Next() (data []byte, at time.Duration, ok bool) {
	if at = time.Duration(C.eg_encoder_take(e.c)); at < 0 {
		return nil, 0, false
	}
	return unsafe.Slice((*byte)(e.c._map.data), e.c._map.size), at, true
}

func (e *Encoder) failure() error {
	if cause := C.eg_encoder_error(e.c); cause != nil {
		return errors.New(take(cause))
	}
	return nil
}

// Close stops the chain and waits for its threads. It may be called again.
func (e *Encoder) Close() {
	if e.c != nil {
		C.eg_encoder_free(e.c)
		trimHeaps()
		e.c = nil
	}
}
