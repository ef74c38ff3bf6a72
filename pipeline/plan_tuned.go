package pipeline

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"image"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// knob is one choice of a plan that measuring can improve.
type knob struct {
	key     string // names it in a Tuning, for any graph with the same work on the same GPU
	subject string // for people
	kind    knobKind
	options []frame.Memory // of a memory knob
}

type knobKind uint8

const (
	memoryKnob knobKind = iota
	launchKnob
	graphKnob
)

// turn registers a knob, and returns what has been measured for it.
func (l *layout) turn(k knob) (choice, bool) {
	gpu := l.machine.GPU
	k.key = fmt.Sprintf("%s, driver %d: %s", gpu.Name, gpu.Driver, k.key)
	if !slices.ContainsFunc(l.knobs, func(other knob) bool { return other.key == k.key }) {
		l.knobs = append(l.knobs, k)
	}
	return l.graph.Tuning.lookUp(k.key)
}

// signature names a step's work. It changes with the kernel's code and the stages' settings.
func (s *step) signature() string {
	if s.source != nil {
		return s.places[0].memory.String() + " source"
	}
	if k := s.kernel(); k != nil {
		sum := crc32.NewIEEE()
		for _, member := range append([]*step{s}, s.fused...) {
			if !member.inserted {
				_ = json.NewEncoder(sum).Encode(member.node.stage) // settings that JSON cannot hold do not count
			}
		}
		return fmt.Sprintf("%s#%08x(%s to %s)", k.Name, crc32.Update(sum.Sum32(), crc32.IEEETable, k.PTX), s.in[0].from.feed.Format, s.feed.Format)
	}
	return s.node.stage.Spec().Type
}

func (s *step) kernel() *frame.Kernel {
	if work, ok := s.contract.Work.(launcher); ok {
		return work.Kernel()
	}
	return nil
}

// title names a step for people.
func (s *step) title() string {
	if s.inserted {
		return "the conversion for " + s.node.name
	}
	names := []string{s.node.name}
	for _, f := range s.fused {
		names = append(names, f.node.name)
	}
	return strings.Join(names, "+")
}

// tuneMemory gives a link that is on auto the memory that measured fastest.
func (l *layout) tuneMemory(k *link) {
	gpu, access := l.machine.GPU, k.access
	if gpu == nil || k.ask.Memory != frame.AutoMemory || k.via == frame.EGLImage || k.inPlace || access != OnCPU && access != OnDevice {
		return
	}
	options := slices.DeleteFunc([]frame.Memory{DeviceMemory, ZeroCopy, Managed, Host}, func(m frame.Memory) bool {
		return !l.canUse(k, m) || m == ZeroCopy && !gpu.MapHost || m == Managed && !gpu.Managed
	})
	c, ok := l.turn(knob{
		key:     fmt.Sprintf("%s, %s by %s to %s", k.from.signature(), k.from.feed.Format, k.via, k.to.signature()),
		subject: k.from.title() + " -> " + k.to.title(), kind: memoryKnob,
		options: append([]frame.Memory{frame.AutoMemory}, options...),
	})
	if ok && c.Memory == frame.AutoMemory {
		k.note("no other memory measured faster")
	} else if slices.Contains(options, c.Memory) {
		k.ask.Memory, k.tuned = c.Memory, true
		k.note("%s memory measured fastest", c.Memory)
	}
}

// tuneLaunches settles each kernel's shape and padding, and which rows become CUDA graphs.
func (l *layout) tuneLaunches() {
	for _, chain := range l.chains {
		var row []*step
		for _, s := range chain {
			if l.runsOnGPU(s) && s.kernel() != nil {
				s.launch, _ = l.turn(knob{key: fmt.Sprintf("%s from %s into %s", s.signature(), s.in[0].place, s.places[0]), subject: s.title(), kind: launchKnob})
				if s.launch.Block != (image.Point{}) {
					s.notes = append(s.notes, "measured fastest: "+s.launch.describe(launchKnob))
				}
			}
			batchable := l.canBatch(s)
			if batchable {
				row = append(row, s)
			}
			if !batchable || len(s.places) > 1 {
				l.batch(row)
				row = nil
			}
		}
		l.batch(row)
	}
}

// canBatch reports whether a step gives its stream nothing but launches. It must not follow one
// that passes its input on, because letting go of such a frame waits for work that is still held back.
func (l *layout) canBatch(s *step) bool {
	return l.runsOnGPU(s) && s.kernel() != nil && !s.isSink() && !s.contract.Passes && s.places[0].memory != Managed &&
		!slices.ContainsFunc(s.in, func(k *link) bool {
			return k.staging != nil || k.via == frame.EGLStream || k.place.memory == Managed || k.length == 0 && k.from.contract.Passes
		})
}

func (l *layout) batch(row []*step) {
	if len(row) < 2 {
		return
	}
	var keys, titles []string
	for _, s := range row {
		keys, titles = append(keys, s.signature()), append(titles, s.title())
	}
	subject := strings.Join(titles, ", ")
	c, _ := l.turn(knob{key: strings.Join(keys, " then "), subject: subject, kind: graphKnob})
	if !c.NoGraph {
		row[0].opensBatch, row[len(row)-1].closesBatch = true, true
		first := row[slices.IndexFunc(row, func(s *step) bool { return !s.inserted || s == row[len(row)-1] })]
		first.notes = append(first.notes, "one CUDA graph launches "+subject)
	}
}
