package pipeline

import (
	"cmp"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	// maxPoolBytes limits the memory of all the pools of one graph.
	maxPoolBytes = 16 << 30
	// rowAlign is a multiple of 64, because EGLStreams garble other pitches without an error.
	rowAlign = 128
)

// frames is how many buffers a place needs so that its writer never waits for one.
func (p *place) frames() int {
	count := 1 // being written
	for _, k := range p.links {
		count += k.loans()
	}
	if p.payer != nil && p.payer.staging == p {
		count += p.payer.kept()
	}
	return count
}

// loans is the most frames that a link and its reader have while the writer fills the next.
func (k *link) loans() int {
	count := k.kept()
	if k.length > 0 {
		count += k.length + 1
	}
	return count
}

// kept is the most frames that stay in use after a link's reader has finished with them.
func (k *link) kept() int {
	count := k.needs.Holds
	if k.to.contract.Passes && k == k.to.in[0] {
		for _, out := range k.to.out {
			count += out.loans()
		}
	}
	return count
}

func (s *step) rowAlign() int { return cmp.Or(s.launch.RowAlign, rowAlign) }

// pooled returns every place of a step's output that needs a pool.
func (s *step) pooled() []*place {
	var places []*place
	for _, p := range s.places {
		if !p.borrowed {
			places = append(places, p)
		}
	}
	for _, k := range s.out {
		if k.staging != nil {
			places = append(places, k.staging)
		}
	}
	return places
}

// poolBytes returns the size of a step's pools, and the part of it that the GPU holds.
func (s *step) poolBytes() (total, onGPU int64) {
	f := s.feed.Format
	for _, p := range s.pooled() {
		for i := range f.Pixel.Planes() {
			_, rows := f.Plane(i)
			bytes := int64(p.frames()) * int64(rows) * int64(f.Pitch(i, s.rowAlign()))
			total += bytes
			if p.memory == frame.DeviceMemory || p.memory == frame.Managed {
				onGPU += bytes
			}
		}
	}
	return total, onGPU
}

func (l *layout) checkPoolBytes() {
	var total, onGPU, most int64
	var largest *step
	for _, s := range l.steps {
		bytes, bytesOnGPU := s.poolBytes()
		total, onGPU = total+bytes, onGPU+bytesOnGPU
		if bytes > most {
			most, largest = bytes, s
		}
	}
	refuse := func(needed, limit int64, of string) {
		l.tooLarge = largest.node.blame(fmt.Errorf(
			"the pools would take %d MiB, and %s %d MiB; this stage's take %d MiB, so make its frames smaller or its readers' queues shorter",
			needed>>20, of, limit>>20, most>>20))
		l.problems = append(l.problems, l.tooLarge)
	}
	if gpu := l.machine.GPU; total > maxPoolBytes {
		refuse(total, maxPoolBytes, "the limit is")
	} else if gpu != nil && gpu.MemoryBytes > 0 && onGPU > gpu.MemoryBytes {
		refuse(onGPU, gpu.MemoryBytes, "the GPU has")
	}
}
