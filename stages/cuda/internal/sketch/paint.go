package sketch

import (
	"errors"
	"image"
	"slices"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// As in sketch.cpp. A pixel looks only at the shapes that reach into its bin.
const binWidth, binHeight, chunk = 64, 32, 16

type layer struct {
	from, to                      ops.Rows
	step, perStep                 int32
	channel, shiftX, shiftY, wide int32
}

type args struct {
	layers                       [frame.MaxPlanes]layer
	shapes, bins, entries, atlas uint64
	binsAcross, width, height    int32
	across, down, inPlace        int32
}

// painter is a sketch's side on the device.
type painter struct {
	env           *pipeline.Env
	call          *ops.Call[args]
	bins, entries []uint32
	list, atlas   mirror
}

// New returns an empty sketch for a format that [Paints] accepts.
func New(env *pipeline.Env, f frame.Format) (*Sketch, error) {
	call, err := ops.Load[args](env, "sketch", "sketch")
	if err != nil {
		return nil, err
	}
	a, across, down := &call.Args, (f.Size.X-1)/binWidth+1, (f.Size.Y-1)/binHeight+1
	a.binsAcross, a.width, a.height = int32(across), int32(f.Size.X), int32(f.Size.Y)
	for i, p := range planes[f.Pixel] {
		a.layers[i] = layer{step: p.step, perStep: (1<<17-1)/p.step + 1, channel: p.channel, shiftX: p.shiftX, shiftY: p.shiftY, wide: p.wide}
		rowBytes, rows := f.Plane(i)
		a.across, a.down = max(a.across, int32((rowBytes-1)/chunk+1)), a.down+int32(rows)
	}
	s := &Sketch{format: f, font: newTypeface(), painter: painter{env: env, call: call, bins: make([]uint32, across*down+1)}}
	s.Reset()
	return s, nil
}

// Paint enqueues the pass that makes one frame of another and the shapes. The two may be the
// same frame, of which only the pixels near a shape are then touched.
func (s *Sketch) Paint(to, from *frame.Frame) error {
	a := &s.call.Args
	if a.inPlace = 0; to == from {
		if a.inPlace = 1; len(s.shapes) == 0 {
			return nil
		}
	}
	if err := s.send(); err != nil {
		return err
	}
	for i := range s.format.Pixel.Planes() {
		a.layers[i].from, a.layers[i].to = ops.RowsOf(s.env, from, i), ops.RowsOf(s.env, to, i)
	}
	return s.call.Launch(frame.Shape{Work: image.Pt(int(a.across), int(a.down))})
}

// send brings the device's list and glyphs up to date.
func (s *Sketch) send() (err error) {
	if s.sent {
		return nil
	}
	a := &s.call.Args
	if len(s.font.atlas) != len(s.atlas.data) {
		if a.atlas, err = s.atlas.send(s.env, s.font.atlas); err != nil {
			return err
		}
	}
	s.sort()
	shapes, bins := bytesOf(s.shapes), bytesOf(s.bins)
	a.shapes, err = s.list.send(s.env, shapes, bins, bytesOf(s.entries))
	a.bins = a.shapes + uint64(len(shapes))
	a.entries, s.sent = a.bins+uint64(len(bins)), err == nil
	return err
}

// sort lists the shapes of each bin, in order.
func (s *Sketch) sort() {
	clear(s.bins)
	for i := range s.shapes {
		s.eachBin(i, func(bin *uint32) { *bin++ })
	}
	total := uint32(0)
	for i, count := range s.bins {
		total += count
		s.bins[i] = total
	}
	s.entries = slices.Grow(s.entries[:0], int(total))[:total]
	for i := len(s.shapes) - 1; i >= 0; i-- {
		s.eachBin(i, func(bin *uint32) {
			*bin--
			s.entries[*bin] = uint32(i)
		})
	}
}

func (s *Sketch) eachBin(i int, visit func(bin *uint32)) {
	of := &s.shapes[i]
	for y := of.top / binHeight; y <= (of.bottom-1)/binHeight; y++ {
		for x := of.left / binWidth; x <= (of.right-1)/binWidth; x++ {
			visit(&s.bins[y*s.call.Args.binsAcross+x])
		}
	}
}

// Close waits for the stream, and frees the device's memory.
func (s *Sketch) Close() error { return errors.Join(s.list.scratch.Close(), s.atlas.scratch.Close()) }

func bytesOf[T any](s []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(one)))
}

// mirror is a run of bytes on the device, which grows to hold what it is sent.
type mirror struct {
	data    []byte
	scratch *ops.Scratch
}

// send enqueues a copy of some parts, one after another, and returns the address of the first.
func (m *mirror) send(env *pipeline.Env, parts ...[]byte) (_ uint64, err error) {
	const row = 4096
	size := 0
	for _, p := range parts {
		size += len(p)
	}
	if size > cap(m.data) {
		rows := size*3/2/row + 1
		if err, m.scratch, m.data = m.scratch.Close(), nil, nil; err != nil {
			return 0, err
		}
		if m.scratch, err = ops.NewScratch(env, row, rows); err != nil {
			return 0, err
		}
		m.data = make([]byte, rows*row)
	}
	m.data = m.data[:0]
	for _, p := range parts {
		m.data = append(m.data, p...)
	}
	return m.scratch.Address, m.scratch.Write(m.data[:cap(m.data)])
}
