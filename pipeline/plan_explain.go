package pipeline

import (
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// explain notes why a link's pixels lie where they do, and each copy on the way.
func (l *layout) explain(k *link) {
	p, writer := k.place, k.writer()
	switch {
	case p.borrowed && k.from.contract.Passes:
		k.note("%s passes its input on", writer)
	case p.borrowed && p.arrays:
		k.note("%s lends its own buffers, which are CUDA arrays", writer)
	case p.borrowed:
		k.note("%s lends its own buffers", writer)
	case p.from == nil:
		k.note("%s writes straight into %s", writer, p)
	case p.payer != k:
		k.note("shares the copy made for %s", p.payer.to.node.name)
	default:
		k.note("copied from %s to %s: %s", p.from, p, l.whyCopied(k, writer))
	}
	if k.staging != nil {
		k.note("then copied to %s: %s", k.staging, l.whyUnusable(k, p.memory))
	}
	switch k.via {
	case frame.GLInterop:
		k.note("copied into a texture on the GPU")
	case frame.GLUpload:
		k.note("uploaded into a texture")
	}
}

func (l *layout) whyCopied(k *link, writer string) string {
	written := k.from.places[0]
	switch refusal := l.refusal(written, k); {
	case written.onlyGL() || written.drawn != frame.AutoVia && k.place.from == written:
		return l.whyNotDrawn(k)
	case k.place.image != nil && k.place.from != written:
		return "by way of RAM, because " + l.lackOfCUDAToGL(k, frame.EGLImage)
	case k.place.image != nil && len(k.from.out) > 1:
		return writer + " has other readers"
	case k.place.image != nil:
		return writer + " cannot write into a texture"
	case k.place.memory == written.memory && refusal != "":
		return refusal
	case k.ask.Memory == frame.AutoMemory && !l.canUse(k, written.memory):
		return l.whyUnusable(k, written.memory)
	case k.ask.Memory == frame.AutoMemory && refusal != "":
		return refusal
	case k.ask.Memory == frame.AutoMemory && l.machine.GPU.Integrated:
		return "scattered reads of zero-copy memory cost more than the copy"
	case k.ask.Memory == frame.AutoMemory:
		return "a copy crosses the bus faster than a kernel's reads"
	case written.borrowed && k.tuned:
		return "that is faster than reading them in place"
	case written.borrowed && k.from.contract.Passes:
		return writer + " passes its input on"
	case written.borrowed:
		return writer + " fills its own buffers"
	case len(written.links) > 0 || len(k.from.out) > 1:
		return writer + " writes where another reader wants it"
	}
	return writer + " cannot write there"
}

func (l *layout) whyUnusable(k *link, m frame.Memory) string {
	switch {
	case k.via == frame.EGLStream:
		return "an EGLStream carries only device or zero-copy memory"
	case m == Host:
		return "kernels cannot read ordinary RAM"
	}
	return "the CPU cannot read device memory"
}

func (p *place) String() string {
	switch {
	case p.image != nil || p.drawn == frame.EGLImage:
		return "an EGLImage"
	case p.drawn == frame.EGLStream:
		return "a producer surface"
	case p.drawn != frame.AutoVia:
		return "a texture"
	}
	return p.memory.String() + " memory"
}

// copies is how many copies of each frame are shown on a link.
func (k *link) copies() int {
	count := k.needs.Copies
	for _, p := range k.from.pooled() {
		if p.payer == k {
			count++
		}
	}
	if k.via == frame.GLInterop || k.via == frame.GLUpload {
		count++
	}
	return count
}

// report describes the layout in the graph's own names.
func (l *layout) report() *Plan {
	p := &Plan{Name: l.graph.Name, Backend: l.machine.backend(), Machine: l.machine.Name, Device: l.machine.NoGPU, Edges: []EdgePlan{}}
	if gpu := l.machine.GPU; gpu != nil {
		p.Device = gpu.Name
	}
	for _, s := range l.steps {
		bytes, _ := s.poolBytes()
		p.PoolBytes += bytes
		if !s.inserted {
			p.Stages = append(p.Stages, s.report(s.chain))
		}
		for _, fused := range s.fused {
			p.Stages = append(p.Stages, fused.report(s.chain))
		}
	}
	for _, r := range l.routes {
		p.Edges = append(p.Edges, l.reportEdge(r))
	}
	for _, f := range l.fallbacks {
		p.Fallbacks = append(p.Fallbacks, f.Stage+": "+f.Err.Error())
	}
	return p
}

func (s *step) report(thread int) StagePlan {
	p := StagePlan{Name: s.node.name, Type: s.node.stage.Spec().Type, Thread: thread, Notes: s.node.concealAll(s.notes)}
	if s.source != nil {
		p.Format, p.Copies = s.feed.Format.String(), s.source.Copies
	} else if !s.isSink() {
		p.Format = s.contract.Format.String() // its own, whatever is fused into it
	}
	return p
}

func (l *layout) reportEdge(r *route) EdgePlan {
	last := r.links[len(r.links)-1]
	e := EdgePlan{From: r.writer(), To: r.reader.name, Format: last.format.String(), Fused: r.fused, Note: strings.Join(r.notes, "; ")}
	if r.fused { // the pixels never leave the processor that does the work
		if e.Memory, e.Via = Host, frame.Direct; l.machine.GPU != nil {
			e.Memory = DeviceMemory
		}
		return e
	}
	e.Memory, e.Via = last.place.memory, last.handOver()
	for _, k := range r.links {
		e.Copies += k.copies()
		if k.length > 0 {
			e.Queue, e.OnFull = k.length, k.onFull
		}
	}
	return e
}
