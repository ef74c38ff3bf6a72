package pipeline

import (
	"cmp"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// settleVia picks a link's hand-over, once it is known what memory it may ask for.
func (l *layout) settleVia(k *link) {
	asked := k.ask.Via
	var why string
	if k.access == onGL {
		why = l.lackOfScreen(k, asked)
		k.via = asked
		if why != "" || asked == frame.AutoVia || asked == frame.Direct {
			k.via = l.bestForScreen(k)
		}
	} else {
		why = l.lackBetweenStages(k, asked)
		k.via = cmp.Or(asked, frame.Direct)
		if why != "" {
			k.via = frame.Direct
		}
	}
	if why != "" {
		l.fallBack(k, "via", "%s in place of %s: %s", k.via, asked, why)
	}
}

// lackBetweenStages says why a hand-over cannot lead to a reader that is not a display.
func (l *layout) lackBetweenStages(k *link, v frame.Via) string {
	switch reader := k.to.contract; {
	case v != frame.EGLStream && v != frame.EGLImage:
		return ""
	case l.machine.GPU == nil:
		return l.machine.briefNoGPU()
	case k.access != OnDevice:
		return k.to.node.name + " does not read pixels on the GPU"
	case v == frame.EGLImage && !reader.Arrays:
		return k.to.node.name + " takes pointers, not CUDA arrays"
	case v == frame.EGLStream && k.needs.Holds > 0:
		return k.to.node.name + " keeps frames, which a stream's consumer must give back"
	case v == frame.EGLStream:
		return l.lackOfStream(k)
	}
	return l.machine.Lacks[v]
}

// lackOfStream says why an EGLStream cannot lead from one CUDA stage to another.
func (l *layout) lackOfStream(k *link) string {
	return cmp.Or(l.machine.Lacks[frame.EGLStream], k.tooManyForStream())
}

// tooManyForStream says so if a link's pool may have more buffers than an EGLStream can be shown.
func (k *link) tooManyForStream() string {
	count := 1
	for _, out := range k.from.painter().out {
		count += out.loans()
	}
	if count > driver.MaxPresented {
		return fmt.Sprintf("an EGLStream takes %d buffers, and the readers of %s may hold %d", driver.MaxPresented, k.writer(), count)
	}
	return ""
}

// lackOfScreen says why a hand-over cannot lead to a display.
func (l *layout) lackOfScreen(k *link, v frame.Via) string {
	switch {
	case v == frame.EGLStream:
		return l.lackOfCUDAToGL(k, v)
	case v == frame.EGLImage && !k.to.contract.screen.Images:
		return k.to.contract.screen.Renderer + " cannot share textures as EGLImages"
	}
	return ""
}

// lackOfCUDAToGL says why a hand-over cannot keep a frame on the GPU on its way to GL.
func (l *layout) lackOfCUDAToGL(k *link, v frame.Via) string {
	if l.machine.GPU == nil {
		return l.machine.briefNoGPU()
	}
	if v == frame.EGLStream {
		return cmp.Or(k.to.contract.noStream, k.to.contract.screen.Lacks[v], k.tooManyForStream())
	}
	return k.to.contract.screen.Lacks[v]
}

// bestForScreen prefers the ways that copy nothing, then a copy on the GPU, then an upload.
func (l *layout) bestForScreen(k *link) frame.Via {
	memory, drawn := k.ask.Memory, k.from.contract.Access == onGL
	lent := k.from.source != nil || k.from.contract.Passes
	if memory == frame.AutoMemory && lent {
		memory = k.from.places[0].memory
	} else if memory == frame.AutoMemory && (l.runsOnGPU(k.from) || drawn && k.from.places[0].arrays) {
		memory = DeviceMemory
	}
	works := func(v frame.Via) bool { return l.lackOfCUDAToGL(k, v) == "" }
	presentable := !lent || !k.from.places[0].foreign && !k.from.places[0].arrays
	byEGL := k.ask.Via != frame.Direct
	switch {
	case memory != DeviceMemory && memory != ZeroCopy:
		return frame.GLUpload
	case byEGL && memory == DeviceMemory && works(frame.EGLImage) && l.canWriteImage(k):
		return frame.EGLImage
	case byEGL && works(frame.EGLStream) && presentable && (!drawn || memory != DeviceMemory):
		return frame.EGLStream
	case works(frame.GLInterop):
		return frame.GLInterop
	}
	if l.machine.GPU != nil {
		k.note("through RAM: %s", l.lackOfCUDAToGL(k, frame.GLInterop))
	}
	return frame.GLUpload
}

// canWriteImage reports whether a link's writer can put its output straight into arrays.
// Other readers might not take those, or be on another EGL display.
func (l *layout) canWriteImage(k *link) bool {
	return l.runsOnGPU(k.from) && k.from.contract.Arrays && !k.from.contract.Passes && len(k.from.out) == 1 &&
		k.from.feed.Format.Pixel != frame.Tensor
}

func (l *layout) runsOnGPU(s *step) bool {
	return l.machine.GPU != nil && s.contract.Access == OnDevice
}

func (l *layout) readsInKernel(k *link) bool { return l.machine.GPU != nil && k.access == OnDevice }

// readsOnGPU reports whether a link's frames are read by work on the reader's stream.
func (l *layout) readsOnGPU(k *link) bool {
	return l.readsInKernel(k) || k.via == frame.EGLStream || k.via == frame.GLInterop
}
