package pipeline

import (
	"errors"
	"time"
)

// A reloaded graph is on trial until all its stages have run for a while, or the longer time is up.
const (
	shortestTrial = 500 * time.Millisecond
	longestTrial  = 5 * time.Second
)

type reload struct {
	graph   *Graph
	outcome chan error
}

// Reload puts another graph in the place of the running one. The frames on their way arrive first.
// A source stays open if its settings are unchanged, or it is a [Retuner] that takes them; another
// stage keeps what it has from [Keep] if its settings are. Counts carry on by name.
//
// It returns once the new graph works. After an error, the old one is running, unless it is [ErrEnded].
func (r *Run) Reload(g *Graph) error {
	request := reload{g, make(chan error, 1)}
	select {
	case r.reloads <- request:
		return <-request.outcome
	case <-r.done:
		return ErrEnded
	}
}

// reload returns the term that follows a request, which may be r, and has been launched.
func (r *term) reload(g *Graph) (*term, error) {
	if r.reading.Err() != nil {
		return r, ErrEnded
	}
	s, err := r.succession(g)
	if err != nil {
		return r, err
	}
	if err := r.awaitCalls(); err != nil {
		s.cancel()
		return r, err
	}
	r.passing.Store(true)
	r.stop()
	if <-r.ended; r.failure() != nil || r.stopping.Err() != nil {
		s.cancel()
		return r, ErrEnded
	}
	next := s.complete()
	next.passing.Store(true)
	next.launch()
	if err = next.trial(); err == nil {
		return next, nil
	} else if next.stuck.Load() || next.brokeDevice(err) || errors.Is(err, errFault) || r.stopping.Err() != nil {
		return next, errors.Join(err, ErrEnded)
	}
	back, lost := next.succession(r.graph)
	if lost != nil {
		return next, errors.Join(err, lost, ErrEnded)
	}
	back.recall(r)
	restored := back.complete()
	restored.vouchFor(s)
	restored.launch()
	return restored, err
}

// awaitCalls lets the calls that are under way return while frames still flow, because one of
// them may be the start of a hang.
func (r *term) awaitCalls() error {
	for returned := r.watches.underWay(); r.reading.Err() == nil; time.Sleep(round / 10) {
		for n, c := range r.counts {
			if late := c.health.late.Load(); late != nil && *late == Hung {
				return n.blame(errors.New("it hangs, so the frames on their way cannot arrive"))
			}
		}
		if returned() {
			return nil
		}
	}
	return ErrEnded
}

// trial waits until the term has proved itself, or has failed and ended.
func (r *term) trial() error {
	for start, waited := time.Now(), time.Now(); time.Since(waited) < shortestTrial && time.Since(start) < longestTrial; {
		select {
		case <-r.ended:
			return r.failure()
		case <-time.After(round):
		}
		for _, c := range r.counts {
			if c.health.is(Waiting) {
				waited = time.Now()
			}
		}
	}
	r.mu.Lock()
	failed := r.err != nil
	r.passing.Store(failed)
	r.mu.Unlock()
	if failed {
		r.stop()
		<-r.ended
		return r.failure()
	}
	return nil
}

// drainsAfter reports whether the frames on their way must arrive although a stage's failure ends
// the term: another may follow it, and a file would not give them again.
func (r *term) drainsAfter(err error) (drains bool) {
	if !r.passing.Load() || r.work.Err() != nil || r.brokeDevice(err) {
		return false
	}
	r.planning.Lock()
	defer r.planning.Unlock()
	for _, o := range r.openings {
		drains = drains || !o.info.Live
	}
	return drains
}
