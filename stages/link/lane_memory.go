package link

import (
	"slices"

	"github.com/eglpipe/eglpipe/internal/shm"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// memoryLane lends shared memory. Each file is sent once, and named by its slot from then on.
type memoryLane struct {
	to      *subscriber
	slots   [wire.MaxSlots]*shm.Region
	next    uint8 // the slot that the next new file takes; it wraps round
	parcels [wire.MaxLoans]*parcel
}

func openMemoryLane(s *subscriber, o *offer) *memoryLane {
	m, _ := o.description() // the hub has checked it
	s.send(m, unixsock.NoFD)
	return &memoryLane{to: s}
}

func (*memoryLane) onGPU() bool { return false }

func (l *memoryLane) carry(m wire.Message, p *parcel) {
	fd, slot := unixsock.NoFD, slices.Index(l.slots[:], p.region)
	if slot < 0 {
		fd, slot, l.slots[l.next] = p.region.FD, int(l.next), p.region
		l.next++
	}
	l.parcels[m.Loan], m.Frame.Slot = p, uint8(slot)
	l.to.send(&m, fd)
}

func (l *memoryLane) settle(i uint8) {
	l.parcels[i].release()
	l.parcels[i], l.to.loans[i] = nil, loan{}
}

func (*memoryLane) close() {}
