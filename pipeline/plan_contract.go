package pipeline

import (
	"cmp"
	"errors"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// settle asks an operator for its contract.
func (l *layout) settle(s *step, op Operator) (err error) {
	defer catch(&err)
	for _, in := range s.in {
		in.to = s
	}
	feeds := make([]Feed, s.arity())
	for i := range feeds {
		feeds[i].Source = s.node.from[i].Stage
	}
	for _, in := range s.in {
		// An unknown rate stays so under a limit that it probably does not reach.
		if in.fps = in.from.fps; in.ask.MaxFPS > 0 && in.ask.MaxFPS < cmp.Or(in.fps, assumedFPS) {
			in.fps = in.ask.MaxFPS
		}
		feeds[in.position()] = in.feed()
	}
	for i := range feeds {
		feeds[i].Stage = s.node.from[i].Stage
	}
	c, err := contractOf(op, feeds, l.machine)
	if err != nil {
		return err
	}
	if c.Access == OnEither {
		c.Access = OnCPU
		if l.machine.GPU != nil && slices.ContainsFunc(s.in, (*link).asksForGPU) {
			c.Access = OnDevice
		}
	}
	s.contract, s.notes = c, slices.Clone(c.Notes)
	for _, in := range s.in {
		if i := in.position(); i < len(c.Inputs) {
			in.needs = c.Inputs[i]
		}
		if in.access = c.Access; in.needs.Untouched {
			in.access = Untouched
		}
	}
	if err := s.checkContract(op.Spec()); err != nil || op.Spec().Sink {
		return err
	}
	s.settleFeed()
	return checkFormat(s.feed.Format)
}

// arity counts a step's inputs, with those that a partial stage lacks.
func (s *step) arity() int {
	if s.inserted {
		return 1
	}
	return len(s.node.from)
}

// position is a link's among its reader's inputs.
func (k *link) position() int {
	if k.to.inserted {
		return 0
	}
	return k.route.index
}

// feed is what a link's reader gets.
func (k *link) feed() Feed {
	f := k.from.feed
	f.FPS = k.fps
	return f
}

func (s *step) settleFeed() {
	c := &s.contract
	if s.feed, s.fps = s.in[0].from.feed, s.in[0].fps; c.Passes {
		c.Format, c.View = s.feed.Format, nil
	} else {
		s.feed.Codec = 0
	}
	if s.feed.Format = c.Format; c.NewSource {
		s.feed.Source, s.feed.View = s.node.name, &frame.View{SourceSize: c.Format.Size}
		for _, in := range s.in {
			s.feed.Live, s.feed.FPS = s.feed.Live || in.from.feed.Live, max(s.feed.FPS, in.from.feed.FPS)
			s.fps = max(s.fps, in.fps)
		}
	}
	s.feed.StandIn = slices.ContainsFunc(s.in, func(k *link) bool { return k.from.feed.StandIn })
	if c.View != nil {
		s.feed.View = c.View
	}
}

// checkContract refuses what a stage's author, or the edges into it, have got wrong.
func (s *step) checkContract(spec Spec) error {
	c := &s.contract
	switch {
	case c.Work == nil:
		return errors.New("its plan has no Work")
	case c.Join == Each && !spec.Sink:
		return errors.New("only a sink can take each input on its own")
	case c.Passes && (spec.Sink || c.NewSource || c.Access == onGL):
		return errors.New("a sink, a new source or a stage on GL cannot pass its input on")
	case len(s.in) < s.arity() && c.Join != Each && (c.Join == BySequence || !c.NewSource):
		return errors.New("it is Partial, so it must take Each input, or be a NewSource that joins ByTime or the Latest")
	}
	first := s.in[0].from.feed
	for _, in := range s.in[1:] {
		switch f := in.from.feed; {
		case c.Join == BySequence && f.Source != first.Source:
			return KeyErrorf("from", "joins frames by their numbers, which mean nothing between %s and %s; read branches of one source", first.Source, f.Source)
		case c.Join == ByTime && f.Live != first.Live:
			return KeyErrorf("from", "matches frames by their times, but only one of %s and %s is live; set realtime on the file", first.Source, f.Source)
		}
	}
	if c.Join == ByTime || c.Join == Latest {
		return s.checkGaps()
	}
	return nil
}
