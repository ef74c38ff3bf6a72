package pipeline

import (
	"cmp"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// sourceLoans is the most frames that a graph keeps from a source with a scarce pool.
const sourceLoans = 6

const mayFree = "the source may free its buffers, which an EGLStream does not allow"

// place is one pool that holds a step's output, or the source's own buffers.
type place struct {
	memory   frame.Memory
	borrowed bool      // a source's own, or the input's of a step that passes that on
	foreign  bool      // borrowed from a source in the end
	shared   bool      // which other processes can map
	image    *link     // the buffers are EGLImages, made for this link
	arrays   bool      // CUDA sees arrays; an image that is none is filled by upload
	drawn    frame.Via // GL draws on the buffers, which leave it this way

	from  *place // what it is a copy of; nil if the step writes it
	payer *link  // the link on which that copy is shown
	links []*link
}

// placePixels settles the memory and hand-over of every link out of a step.
func (l *layout) placePixels(s *step) {
	if s.isSink() {
		return
	}
	for _, k := range s.out {
		l.settleMemory(k)
	}
	if s.contract.Passes {
		from := cmp.Or(s.in[0].staging, s.in[0].place)
		s.places = []*place{{memory: from.memory, borrowed: true, foreign: from.foreign, shared: from.shared, arrays: from.arrays}}
	} else if s.contract.Access == onGL {
		s.places = []*place{l.placeDrawn(s)}
	}
	for _, k := range s.out {
		switch {
		case k.exports():
			l.settleExport(k)
			continue
		case s.contract.Access == onGL:
			l.settleDrawn(k)
		default:
			l.settleVia(k)
		}
		l.tuneMemory(k)
		if k.via == frame.EGLImage && k.ask.Memory != frame.AutoMemory && k.ask.Memory != DeviceMemory {
			l.fallBack(k, "memory", "device memory in place of %s: an EGLImage is a texture", k.ask.Memory)
		}
	}
	if s.places == nil {
		s.places = []*place{l.placeOutput(s)}
	}
	// Links that name their memory go first, so that the others can share their copies.
	for _, named := range []bool{true, false} {
		for _, k := range s.out {
			if named == (k.ask.Memory != frame.AutoMemory) {
				k.place = l.placeFor(k)
				k.place.links = append(k.place.links, k)
				l.stage(k)
				l.explain(k)
			}
		}
	}
}

// settleMemory replaces a kind of memory that the machine lacks by the next best.
func (l *layout) settleMemory(k *link) {
	asked, gpu := k.ask.Memory, l.machine.GPU
	var why string
	switch {
	case asked == frame.AutoMemory || asked == Host:
		return
	case asked == DeviceMemory && (k.sharesImage() || k.ask.Via == frame.EGLImage && k.access == onGL && k.to.contract.screen.Images):
		return // a texture is device memory on every backend
	case gpu == nil:
		k.ask.Memory, why = Host, l.machine.briefNoGPU()
	case asked == ZeroCopy && !gpu.MapHost:
		k.ask.Memory, why = DeviceMemory, "this GPU cannot map host memory"
	case asked == Managed && !gpu.Managed:
		k.ask.Memory, why = DeviceMemory, "this GPU has no managed memory"
	default:
		return
	}
	if k.access == OnCPU {
		k.ask.Memory = Host
	}
	l.fallBack(k, "memory", "%s memory in place of %s: %s", k.ask.Memory, asked, why)
}

// placeOutput picks what an operator writes into: what its readers want, if it can.
func (l *layout) placeOutput(s *step) *place {
	if len(s.out) == 1 && s.out[0].via == frame.EGLImage {
		if image := l.imageFor(s.out[0]); image.arrays && l.canWriteImage(s.out[0]) {
			return image
		}
	}
	onGPU := l.runsOnGPU(s)
	writable := []frame.Memory{ZeroCopy, Managed, Host}
	if onGPU {
		writable = []frame.Memory{DeviceMemory, ZeroCopy, Managed}
	}
	for _, m := range writable {
		if slices.ContainsFunc(s.out, func(k *link) bool { return k.ask.Memory == m && k.via != frame.EGLImage }) {
			return &place{memory: m}
		}
	}
	switch {
	case onGPU && len(s.out) > 0 && !slices.ContainsFunc(s.out, l.prefersGPU) && l.shared() != Host:
		return &place{memory: l.shared()}
	case onGPU:
		return &place{memory: DeviceMemory}
	case slices.ContainsFunc(s.out, l.readsOnGPU) && l.machine.GPU.CachesZeroCopy():
		return &place{memory: ZeroCopy}
	}
	return &place{memory: Host}
}

// prefersGPU reports whether a link is better served by a writer that stays on the GPU.
func (l *layout) prefersGPU(k *link) bool {
	return l.readsOnGPU(k) || k.access == Untouched || k.ask.Memory == Host ||
		k.via == frame.EGLImage && l.imageFor(k).arrays
}

// shared is the best memory for a GPU to write and the CPU to read.
func (l *layout) shared() frame.Memory {
	switch gpu := l.machine.GPU; {
	case gpu.CachesZeroCopy():
		return ZeroCopy
	case gpu.Integrated && gpu.Managed:
		return Managed
	}
	return Host
}

func (l *layout) imageFor(k *link) *place {
	arrays := k.access != onGL || l.lackOfCUDAToGL(k, frame.EGLImage) == ""
	return &place{memory: DeviceMemory, image: k, arrays: arrays}
}

// placeFor finds a place that suits a link, or adds a copy that does.
func (l *layout) placeFor(k *link) *place {
	s := k.from
	for _, p := range s.places {
		if l.suits(p, k) {
			return p
		}
	}
	from, to := s.places[0], &place{memory: cmp.Or(k.ask.Memory, l.usableBy(k))}
	if k.via == frame.EGLImage {
		to = l.imageFor(k)
	}
	if from.memory == DeviceMemory && to.memory == DeviceMemory && (from.onlyGL() || to.image != nil && !to.arrays) {
		if i := slices.IndexFunc(s.places, func(p *place) bool { return p.memory == Host }); i >= 0 {
			from = s.places[i]
		} else {
			from = s.addCopy(&place{memory: Host}, from, k)
		}
	}
	return s.addCopy(to, from, k)
}

func (s *step) addCopy(p, from *place, payer *link) *place {
	p.from, p.payer = from, payer
	s.places = append(s.places, p)
	return p
}

func (l *layout) suits(p *place, k *link) bool {
	switch {
	case p.drawn != frame.AutoVia:
		return k.inPlace
	case k.via == frame.EGLImage && p.borrowed && p.arrays && k.access != onGL:
		return l.refusal(p, k) == "" // the camera's own image
	case k.via == frame.EGLImage || p.image != nil:
		return p.image == k
	case l.refusal(p, k) != "":
		return false
	case k.ask.Memory != frame.AutoMemory:
		return p.memory == k.ask.Memory
	case k.exports():
		return (p.memory == DeviceMemory) == (l.exportedIn(k) == DeviceMemory)
	case p.memory == ZeroCopy && l.readsInKernel(k) && (k.needs.Gathers || !l.machine.GPU.Integrated):
		return false
	}
	return l.canUse(k, p.memory)
}

// refusal says why a link cannot join a place, whatever memory it wants.
func (l *layout) refusal(p *place, k *link) string {
	switch {
	case p.memory == Managed && len(p.links) > 0 && !l.machine.GPU.ConcurrentManaged:
		return "on this GPU a managed buffer can have only one reader"
	case p.borrowed && (p.foreign || p.arrays) && k.via == frame.EGLStream && l.canUse(k, p.memory):
		return mayFree
	case p.borrowed && p.arrays && l.readsInKernel(k) && !k.to.contract.Arrays:
		return k.to.node.name + " takes pointers, not CUDA arrays"
	case p.borrowed && k.from.source != nil && k.from.source.Scarce && p.frames()+k.loans() > cmp.Or(k.from.source.Lends, sourceLoans):
		return "the source has too few buffers to lend this many"
	case k.exports():
		return l.exportRefusal(p, k)
	}
	return ""
}

// canUse reports whether a link's reader can take pixels where they lie.
func (l *layout) canUse(k *link, m frame.Memory) bool {
	switch {
	case k.via == frame.EGLImage || k.access == Untouched:
		return true
	case k.via == frame.EGLStream: // presenting managed memory crashes the driver
		return m == DeviceMemory || m == ZeroCopy
	case l.readsOnGPU(k):
		return m != Host
	}
	return m != DeviceMemory
}

// usableBy is the memory into which a copy for this link's reader is best made.
func (l *layout) usableBy(k *link) frame.Memory {
	switch {
	case k.exports():
		return l.exportedIn(k)
	case l.readsOnGPU(k):
		return DeviceMemory
	case k.from.places[0].onGPU() && l.machine.GPU.CachesZeroCopy():
		return ZeroCopy // downloads into pinned memory run at the speed of the bus
	}
	return Host
}

// stage gives a reader its own copy where the file names memory that it cannot use.
func (l *layout) stage(k *link) {
	if !l.canUse(k, k.place.memory) {
		k.staging = &place{memory: l.usableBy(k), from: k.place, payer: k}
	}
}
