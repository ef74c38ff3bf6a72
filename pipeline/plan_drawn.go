package pipeline

import (
	"cmp"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// placeDrawn picks what an [onGL] step draws on. There is one such place: the first reader to
// name a way that works decides, and otherwise the best way that its readers need.
func (l *layout) placeDrawn(s *step) *place {
	var ways []frame.Via
	forCUDA := false
	for _, k := range s.out {
		if v := k.wayOut(); v != frame.AutoVia {
			ways = append(ways, v)
		}
		forCUDA = forCUDA || !k.sharesImage() && (k.access != Untouched || k.to.contract.Passes || k.exports() || k.wayOut() != frame.AutoVia)
	}
	for _, v := range append(ways, frame.EGLImage, frame.GLInterop, frame.EGLStream) {
		if forCUDA && l.lackOfGLToCUDA(s, v) == "" {
			return &place{memory: DeviceMemory, drawn: v, arrays: true}
		}
	}
	if slices.ContainsFunc(s.out, (*link).sharesImage) {
		return &place{memory: DeviceMemory, drawn: frame.EGLImage}
	}
	return &place{memory: DeviceMemory, drawn: frame.GLReadback}
}

// wayOut is the way out of GL that a link asks for, if any.
func (k *link) wayOut() frame.Via {
	switch {
	case k.exports(), k.access == onGL && (k.ask.Via != frame.EGLImage || !k.sharesImage()):
		return frame.AutoVia // its via names the way into the reader
	case k.ask.Via == frame.Direct:
		return frame.GLInterop
	}
	return k.ask.Via
}

// sharesImage reports whether a link's reader can sample the EGLImage that its writer draws on.
func (k *link) sharesImage() bool {
	writer, reader := k.from.contract, k.to.contract
	return writer.Access == onGL && k.access == onGL && writer.screen == reader.screen && writer.screen.Images &&
		(k.ask.Via == frame.EGLImage || k.ask.Via == frame.AutoVia && k.takesDevice())
}

func (k *link) takesDevice() bool {
	return k.ask.Memory == frame.AutoMemory || k.ask.Memory == DeviceMemory
}

// lackOfGLToCUDA says why a way cannot keep what a step draws on the GPU.
func (l *layout) lackOfGLToCUDA(s *step, v frame.Via) string {
	if l.machine.GPU == nil {
		return l.machine.briefNoGPU()
	}
	return s.contract.screen.LacksToCUDA[v]
}

// settleDrawn picks the hand-over of a link out of an [onGL] step, and says whether its reader
// takes the pixels where they are drawn.
func (l *layout) settleDrawn(k *link) {
	p, reader := k.from.places[0], k.to.contract
	switch {
	case k.sharesImage() && p.drawn == frame.EGLImage:
		k.via, k.inPlace = frame.EGLImage, true
		return
	case k.access == onGL:
		l.settleVia(k)
		k.inPlace = k.via == frame.GLInterop && p.arrays && k.takesDevice()
		return
	}
	k.via = frame.Direct
	if asked := k.wayOut(); asked != frame.AutoVia && (asked != p.drawn || !p.arrays) {
		why := l.lackOfGLToCUDA(k.from, asked)
		if why == "" && l.lackBetweenStages(k, k.ask.Via) == "" {
			k.via = k.ask.Via // behind a copy, as between two kernels
			return
		}
		if k.ask.Via != frame.Direct {
			l.fallBack(k, "via", "%s in place of %s: %s", p.exit(), asked, cmp.Or(why, k.writer()+" draws for another reader"))
		}
	}
	// A reader on the CPU that names device memory makes its own copy from there.
	k.inPlace = k.takesDevice() && (k.access == Untouched && (p.arrays || !k.to.contract.Passes) ||
		p.arrays && (k.access == OnDevice && reader.Arrays || k.access == OnCPU && k.ask.Memory == DeviceMemory))
	if k.exit = p.exit(); k.inPlace && !p.arrays {
		k.exit = frame.Direct // nobody looks at the pixels
	}
}

// exit is how the pixels of a drawn place reach CUDA or the CPU.
func (p *place) exit() frame.Via {
	if p.arrays {
		return p.drawn
	}
	return frame.GLReadback
}

// onlyGL reports whether nothing but GL can reach a place that it draws on.
func (p *place) onlyGL() bool { return p.drawn != frame.AutoVia && !p.arrays }

// onGPU reports whether CUDA reaches a place in the GPU's own memory.
func (p *place) onGPU() bool { return p.memory == DeviceMemory && !p.onlyGL() }

// whyNotDrawn says why a link cannot take the pixels where they are drawn.
func (l *layout) whyNotDrawn(k *link) string {
	switch p, reader := k.from.places[0], k.to.contract; {
	case p.onlyGL() && k.place.from != p:
		return "read back by way of RAM, because " + l.lackOfGLToCUDA(k.from, frame.GLInterop)
	case p.onlyGL() && l.machine.GPU == nil:
		return "read back from GL"
	case p.onlyGL():
		return "read back, because " + l.lackOfGLToCUDA(k.from, frame.GLInterop)
	case !k.takesDevice():
		return "GL draws only into its own memory"
	case k.exports():
		return p.String() + " cannot leave the process"
	case k.access == onGL && k.via == frame.EGLStream:
		return "CUDA is the producer of a stream into GL"
	case k.access == onGL && reader.screen != k.from.contract.screen:
		return k.to.node.name + " draws on another EGL display"
	case k.exit == frame.AutoVia:
		return k.writer() + " draws for another reader"
	case k.access == OnDevice:
		return k.to.node.name + " takes pointers, not CUDA arrays"
	}
	return l.whyUnusable(k, DeviceMemory)
}
