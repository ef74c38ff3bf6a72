package pipeline

import (
	"fmt"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

func (e *execution) makePools() {
	for _, s := range e.steps {
		for _, p := range s.pooled() {
			if e.work.Err() != nil || e.planned.Err() != nil { // so no frame will come
				return
			}
			pool, err := frame.NewPool(s.feed.Format, p.frames(), e.allocator(s, p))
			if err != nil {
				if owner := e.ownerOf(p); owner != nil && owner.policy(err) != StopOnError {
					owner.goDown(err)
				} else {
					e.fail(s.node, fmt.Errorf("%w; make its frames smaller or its readers' queues shorter", err))
				}
				return
			}
			e.pools[p] = pool
		}
	}
}

func (e *execution) allocator(s *step, p *place) func(frame.Format) (frame.Buffer, error) {
	align := s.rowAlign()
	return func(f frame.Format) (_ frame.Buffer, err error) {
		defer catch(&err)
		switch {
		case p.drawn != frame.AutoVia:
			return e.tasks[s].worker.(driver.TargetAllocator).AllocTarget(f, p.arrays)
		case p.image != nil && p.image.access == onGL:
			return e.tasks[p.image.to].worker.(driver.ImageAllocator).AllocImage(f, p.arrays)
		case p.image != nil:
			return e.device.(driver.Sharer).AllocImage(f)
		case p.needsSharing():
			return frame.NewBuffer(f, p.memory, align, sharedAlloc(e.device))
		case p.memory == Host:
			return frame.NewBuffer(f, Host, align, frame.AllocHost)
		}
		return frame.NewBuffer(f, p.memory, align, e.device.Alloc)
	}
}

// ownerOf returns the task whose worker makes a place's buffers, or nil if none does.
func (e *execution) ownerOf(p *place) *task {
	if p.image != nil && p.image.access == onGL {
		return e.tasks[p.image.to]
	}
	for s, t := range e.tasks {
		if p.drawn != frame.AutoVia && slices.Contains(s.places, p) {
			return t
		}
	}
	return nil
}
