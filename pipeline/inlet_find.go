package pipeline

import "fmt"

// Pusher returns the way into the [Inlet] of this name, once the run has opened that. If the
// run ends first, the error is that of [Run.Wait], or else [ErrEnded].
func (r *Run) Pusher(name string) (*Pusher, error) {
	t := r.current.Load()
	n, err := t.graph.find(name)
	if err != nil {
		return nil, err
	}
	inlet, ok := n.stage.(Inlet)
	if !ok {
		return nil, fmt.Errorf("the stage %q is no Inlet; make it one with Graph.Replace", name)
	}
	for {
		news := inlet.opened.next()
		if reader := t.taps[n].line.present(); reader != nil {
			return &Pusher{name: name, inlet: reader.(*inletReader), reading: r.stopping}, nil
		}
		select {
		case <-news:
		case <-r.done:
			if r.result != nil {
				return nil, r.result
			}
			return nil, ErrEnded
		}
	}
}

// set gives a node its stage, and an inlet the means to tell [Run.Pusher] that it has opened.
func (n *Node) set(s Stage) {
	if inlet, ok := s.(*Inlet); ok && inlet != nil {
		s = *inlet
	}
	if inlet, ok := s.(Inlet); ok {
		inlet.opened = new(bulletin)
		s = inlet
	}
	n.stage = s
}
