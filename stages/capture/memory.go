package capture

import (
	"cmp"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// memory is where a reader's frames lie. It lasts through every pass of a loop.
type memory struct {
	// The converter has a store of its own, since its pictures have another size.
	written, converted *gst.Store

	pins     bool  // the run has offered zero-copy memory
	unshared error // why frames cannot stay on the GPU, if the run asked for that
	last     frame.Memory
	host     bool // a frame has come in ordinary memory
}

func (m *memory) open(env *pipeline.SourceEnv) (err error) {
	m.pins = env.Alloc != nil && !env.Unpinned
	if m.written, err = gst.NewStore(env.Alloc); err != nil {
		return err
	}
	if m.converted, err = gst.NewStore(env.Alloc); err != nil {
		m.written.Close()
	}
	return err
}

// offer lets a pipeline's elements use what the run has.
func (m *memory) offer(env *pipeline.SourceEnv, c *gst.Config) {
	c.Store = m.written
	mayUseGPU := c.Decode || c.Launch != ""
	if !mayUseGPU || !env.OnGPU && !m.pins {
		return
	}
	switch err := gst.ShareGPU(); {
	case err == nil && env.OnGPU:
		c.GPU = gst.DeviceMemory
	case err == nil:
		c.GPU = gst.SharedContext
	case env.OnGPU:
		m.unshared = err
	}
}

// settle reports whether a buffer's memory differs from the last one's. Each such change
// makes a new plan, so after one frame in ordinary memory, pinned ones count as that too.
func (m *memory) settle(b *frame.Buffer) (moved bool) {
	m.host = m.host || b.Memory == frame.Host
	if m.host && b.Memory == frame.ZeroCopy {
		b.Memory = frame.Host
		for i := range b.Planes {
			b.Planes[i].Ptr = 0
		}
	}
	moved, m.last = b.Memory != m.last, b.Memory
	return moved
}

// notes says why frames are not where the run wanted them.
func (m *memory) notes(decoder string, o gst.Origin) (notes []string) {
	if m.unshared != nil && isNVDEC(decoder) {
		notes = append(notes, fmt.Sprintf("its frames cannot stay on the GPU: %v", m.unshared))
	}
	if !m.pins || m.last != frame.Host {
		return notes
	}
	why := "some came in buffers of the source's own"
	if err := cmp.Or(m.written.Refusal(), m.converted.Refusal()); err != nil {
		why = err.Error()
	} else if !o.Stored {
		why = "they come in buffers of the source's own"
	}
	return append(notes, "its frames are in ordinary memory, not zero-copy: "+why)
}

func (m *memory) close() {
	m.written.Close()
	m.converted.Close()
}
