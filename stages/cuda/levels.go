package cuda

import (
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// levels describes a first plane that holds brightness alone. A gray is what convert would write
// to gray8, or a sample of gray16.
type levels struct {
	bytes   int   // of a sample
	limited int32 // 1 for luma of limited range, which is not yet a gray
}

func levelsOf(f frame.Format) (l levels, ok bool) {
	if f.Color.Range == frame.LimitedRange {
		l.limited = 1
	}
	switch l.bytes = 1; f.Pixel {
	case frame.Gray16:
		return levels{bytes: 2}, true
	case frame.Gray8, frame.NV12, frame.NV21, frame.I420, frame.I422, frame.I444:
		return l, true
	default:
		return l, false
	}
}

func (l levels) white() int { return 1<<(8*l.bytes) - 1 }

// kernel names the form of a kernel for these samples.
func (l levels) kernel(name string) string { return fmt.Sprint(name, "_", l.bytes) }

// checkGray refuses a key's level if the samples cannot reach it.
func (l levels) checkGray(key string, gray *int) error {
	if gray != nil && *gray > l.white() {
		return pipeline.KeyErrorf(key, "%s is %d, but the input's levels end at %d; only gray16 goes higher", key, *gray, l.white())
	}
	return nil
}

// planLevels is planInput for an operator that reads only brightness.
func planLevels(in []pipeline.Feed) (pipeline.Contract, levels, error) {
	_, takes := levelsOf(in[0].Format)
	c, err := planInput(in, takes, frame.Gray8)
	l, _ := levelsOf(c.Format)
	return c, l, err
}
