package pipeline

import (
	"fmt"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// layout is a plan in the form that the runtime builds from.
type layout struct {
	graph   *Graph
	machine *Machine
	steps   []*step // every writer before its readers
	routes  []*route
	chains  [][]*step
	knobs   []knob
	asleep  []*Node // have failed, and cannot make the buffers that they would

	fallbacks []*Error
	problems  Problems
	tooLarge  *Error // the problem, if any, of the pools' size
}

// step is one piece of work: a stage, or a conversion in front of one.
type step struct {
	node     *Node
	inserted bool
	dormant  bool        // it is asleep
	source   *SourceInfo // nil for an operator
	contract Contract    // with OnEither settled
	feed     Feed        // what it puts out, after all that is fused into it
	fps      float64     // feed.FPS, after the max_fps of the edges before it
	in, out  []*link
	places   []*place // it writes the first; the rest are copies
	chain    int
	notes    []string

	fused   []*step // the stages behind it whose work it does too
	unfused []step  // itself, those and any conversions, as each would run alone
	launch  choice
	// A row of launches from the one to the other is replayed as a CUDA graph.
	opensBatch, closesBatch bool
}

// route is an edge of the graph: one link, or two with a conversion between them.
type route struct {
	reader *Node
	index  int // among the reader's inputs
	links  []*link
	fused  bool // its one link is not run
	notes  []string
}

// link joins two steps.
type link struct {
	route    *route
	from, to *step
	format   frame.Format
	fps      float64 // as the reader gets them; thinners and joins go by the writer's feed
	ask      Edge    // the settings that fall to this link
	needs    Needs
	access   Access // the reader's, to this input

	tuned   bool // ask.Memory is a measurement
	via     frame.Via
	exit    frame.Via // how the pixels leave the GL that drew them, if that is their only hand-over
	inPlace bool      // the reader takes them where they are drawn
	place   *place    // where the pixels lie on the way
	staging *place    // the reader's own copy, if it cannot use them there

	length int // of its queue; 0 within a chain
	skew   int // the part of that for frames whose partners are still on their way
	onFull OnFull
	awaits *step    // whose results for each frame its when waits for
	thins  []*route // the edges whose max_fps applies here: its own, and those that only it feeds
	joins  []*step  // the joins by sequence that it leads to
	serves *step    // the last of those that all its frames go to, if any
}

func (s *step) isSink() bool { return s.feed.View == nil }

func (s *step) joinsBySequence() bool { return len(s.in) > 1 && s.contract.Join == BySequence }

// numberedBy is the input whose numbers a step's frames have, if they have another's.
func (s *step) numberedBy() *link {
	if s.source != nil || s.contract.NewSource {
		return nil
	}
	return s.in[0]
}

// numberer is the step that has given a step's frames their numbers.
func (s *step) numberer() *step {
	for s.numberedBy() != nil {
		s = s.numberedBy().from
	}
	return s
}

// painter is the step that has written the pixels which a step puts out.
func (s *step) painter() *step {
	for s.contract.Passes {
		s = s.in[0].from
	}
	return s
}

func (k *link) connect() {
	k.format, k.from.out = k.from.feed.Format, append(k.from.out, k)
	k.route.links = append(k.route.links, k)
}

func (r *route) writer() string { return r.reader.from[r.index].Stage }

// writer names where a link's frames come from, as the file has it.
func (k *link) writer() string {
	if k.from.inserted {
		return "the conversion"
	}
	return k.route.writer()
}

func (k *link) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(k.route.notes, text) {
		k.route.notes = append(k.route.notes, text)
	}
}

func (k *link) asksForGPU() bool {
	return k.ask.Memory == DeviceMemory || k.ask.Via == frame.EGLStream || k.ask.Via == frame.EGLImage
}
