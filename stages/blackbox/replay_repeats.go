package blackbox

import (
	"cmp"
	"slices"

	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
)

// leastRemembered frames cover the longest before at 100 fps.
const leastRemembered = 60_000

// repeats finds the frames that the files of two close events share.
type repeats struct{ seen []frameMark } // by time

type frameMark struct {
	time     uint64
	sequence uint32
}

func (m frameMark) compare(other frameMark) int {
	return cmp.Or(cmp.Compare(m.time, other.time), cmp.Compare(m.sequence, other.sequence))
}

// has reports whether a picture has come before, and otherwise notes it.
func (r *repeats) has(m *mcap.Message) bool {
	mark := frameMark{m.LogTime, m.Sequence}
	i, found := slices.BinarySearchFunc(r.seen, mark, frameMark.compare)
	if found {
		return true
	}
	// Later marks are of another flight, whose clock was ahead.
	if r.seen = append(r.seen[:i], mark); len(r.seen) == 2*leastRemembered {
		r.seen = slices.Delete(r.seen, 0, leastRemembered)
	}
	return false
}
