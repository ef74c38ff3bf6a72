package link

import (
	"context"
	"errors"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/monotonic"
	"github.com/eglpipe/eglpipe/internal/shm"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

const spareAlign = 128

// offer is the frames of one plan, and the parcels in which they go out. Its hub's lock guards it.
type offer struct {
	env    *pipeline.Env
	stream framemsg.Stream
	epoch  uint32
	onGPU  bool
	pages  frame.Format // how an EGLStream sees each buffer
	pool   []frame.Buffer

	streams int // EGLStreams that may still use its buffers
	lent    int // parcels with the pipeline's own buffers
	// For the frame on offer, and for reuse: on the GPU at 1, in RAM at 0.
	current     [2]*parcel
	spares      [2][]*parcel
	empties     []*parcel
	warned, cut bool // the log has told of copies, and of results that were left out
	closed      bool
}

// parcel is a frame that subscribers share: the pipeline's own, or a copy in a spare buffer.
type parcel struct {
	offer   *offer
	frame   *frame.Frame
	spare   bool
	refs    int
	region  *shm.Region // nil on the GPU
	layout  wire.Frame
	results []byte
}

func newOffer(env *pipeline.Env, first *frame.Frame, epoch uint32) *offer {
	in := env.Inputs[0]
	o := &offer{env: env, epoch: epoch, onGPU: in.Via == frame.EGLStream}
	if o.stream = (framemsg.Stream{Format: in.Format, View: *in.View, Live: in.Live, FPS: in.FPS, StandIn: in.StandIn}); o.onGPU {
		o.pages, o.pool = device.Pages(first), env.Buffers(0)
	}
	return o
}

func (o *offer) description() (*wire.Message, error) {
	m := &wire.Message{Kind: wire.Describe, Epoch: o.epoch, Stream: &o.stream}
	_, err := m.Append(nil)
	return m, err
}

func side(onGPU bool) int {
	if onGPU {
		return 1
	}
	return 0
}

// wrap returns the parcel of the frame on offer for one kind of lane. It lasts until forget.
func (o *offer) wrap(ctx context.Context, f *frame.Frame, onGPU bool) (p *parcel, err error) {
	if p = o.current[side(onGPU)]; p != nil {
		return p, nil
	}
	switch region, _ := shm.Locate(f); {
	case o.onGPU && !onGPU:
		p, err = o.copyOf(ctx, f, false, "a subscriber has no GPU")
	case !onGPU && region == nil:
		p, err = o.copyOf(ctx, f, false, "the source has left shared memory")
	case o.lent == lendable:
		p, err = o.copyOf(ctx, f, onGPU, fmt.Sprintf("subscribers that are behind have %d buffers", lendable))
	default:
		if p = pop(&o.empties); p == nil {
			p = &parcel{offer: o}
		}
		p.frame = f.Retain()
		o.lent++
	}
	if err != nil {
		return nil, err
	}
	p.layout = wire.Frame{Time: f.Time, Captured: int64(f.Captured.Sub(monotonic.Zero()))}
	p.locate()
	var all bool
	if p.results, all = framemsg.Append(p.results[:0], f, o.stream.Live, wire.MaxResults); !all && !o.cut {
		o.cut = true
		o.env.Log.Warn("a frame has more results than fit a message, so the last are left out")
	}
	o.current[side(onGPU)] = p.retain()
	return p, nil
}

func (p *parcel) locate() {
	var offsets [frame.MaxPlanes]int
	p.region, offsets = shm.Locate(p.frame)
	for i, plane := range p.frame.Planes[:p.frame.Format.Pixel.Planes()] {
		if p.region == nil {
			offsets[i] = int(plane.Ptr - p.frame.Planes[0].Ptr)
		}
		p.layout.Offsets[i], p.layout.Pitches[i] = uint64(offsets[i]), uint64(plane.Pitch)
	}
}

// copyOf makes and counts a copy, so that nobody who holds frames drains the pipeline's pool.
func (o *offer) copyOf(ctx context.Context, f *frame.Frame, onGPU bool, why string) (p *parcel, err error) {
	if !o.warned {
		o.warned = true
		o.env.Log.Warn("frames are copied, which the plan does not show and the statistics do, while " + why)
	}
	if p = pop(&o.spares[side(onGPU)]); p == nil {
		p = &parcel{offer: o, spare: true, frame: &frame.Frame{Format: f.Format}}
		if p.frame.Buffer, err = o.allocLike(f, onGPU); err != nil {
			return nil, err
		}
	}
	o.env.Copied(0, f.Format.Bytes())
	if !o.onGPU {
		frame.CopyPixels(p.frame, f)
		return p, nil
	}
	var fence frame.Fence
	if err = o.env.Stream.Copy(p.frame, f); err == nil {
		fence, err = o.env.Stream.Signal()
	}
	if f.EndRead(fence); err == nil {
		err = fence.Wait(ctx, nil)
	}
	if err != nil {
		p.retain().release()
	}
	return p, err
}

// allocLike keeps a GPU frame's layout, because all frames of an EGLStream have one size.
func (o *offer) allocLike(f *frame.Frame, onGPU bool) (frame.Buffer, error) {
	if !onGPU {
		return frame.NewBuffer(f.Format, frame.Host, spareAlign, func(size int, _ frame.Memory) (frame.Block, error) { return shm.Alloc(size) })
	}
	block, err := o.env.Device.Alloc(o.pages.Bytes(), frame.DeviceMemory)
	b := frame.Buffer{Memory: frame.DeviceMemory, Owner: block.Owner}
	for i, p := range f.Planes[:f.Format.Pixel.Planes()] {
		b.Planes[i] = frame.Plane{Ptr: block.Ptr + (p.Ptr - f.Planes[0].Ptr), Pitch: p.Pitch}
	}
	return b, err
}

// forget ends the frame on offer.
func (o *offer) forget() {
	for i, p := range o.current {
		if p != nil {
			p.release()
		}
		o.current[i] = nil
	}
}

// close frees the spare buffers, and each that is out when it comes back.
func (o *offer) close() (err error) {
	o.closed = true
	for _, p := range append(o.spares[0], o.spares[1]...) {
		err = errors.Join(err, p.frame.Owner.Free())
	}
	return err
}

func (p *parcel) retain() *parcel {
	p.refs++
	return p
}

func (p *parcel) release() {
	if p.refs--; p.refs > 0 {
		return
	}
	switch o := p.offer; {
	case !p.spare:
		p.frame.Release()
		o.lent, o.empties = o.lent-1, append(o.empties, p)
	case o.closed:
		_ = p.frame.Owner.Free() // its plan has ended, so nobody is left to tell
	default:
		spares := &o.spares[side(p.frame.Memory == frame.DeviceMemory)]
		*spares = append(*spares, p)
	}
}

func pop(stack *[]*parcel) *parcel {
	last := len(*stack) - 1
	if last < 0 {
		return nil
	}
	p := (*stack)[last]
	*stack = (*stack)[:last]
	return p
}
