package nats

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/pipeline"
)

// The most answers that wait for their frames, and the most bytes of them.
const maxAnswers, maxAnswerBytes = 1024, 256 << 20

// identity tells a frame from those of every other camera and run.
type identity struct {
	source   string
	seq      uint64
	captured int64
}

func identify(o frame.Origin) identity { return identity{o.Source, o.Seq, o.Captured.UnixNano()} }

type answer struct {
	results frame.Results
	bytes   int
}

// answers collects what workers send, through every plan.
type answers struct {
	*receiver
	env           atomic.Pointer[pipeline.Env]
	arrived, done chan struct{}
	missing, late complaint
	reported      bool // the link's failure has been

	mu      sync.Mutex
	early   map[identity]answer
	bytes   int
	current identity             // the latest frame to be asked about
	missed  [maxAnswers]identity // a ring of those that went on without
	misses  int
}

func (j Join) open(env *pipeline.Env) (*answers, error) {
	r, err := newReceiver(j.Server, j.Subject, "", loneSlots, env.Name, env.Log)
	if err != nil {
		return nil, err
	}
	a := &answers{receiver: r, arrived: make(chan struct{}, 1), done: make(chan struct{}), early: map[identity]answer{}}
	a.env.Store(env)
	r.follow, r.strict, r.rejected = true, true, func() { a.env.Load().Dropped(0, "bad_answer") }
	go r.run(r.serve)
	go a.collect()
	return a, nil
}

func (a *answers) collect() {
	defer close(a.done)
	var parser framemsg.Parser
	var f frame.Frame
	for {
		select {
		case <-a.life.Done():
			return
		case d := <-a.deliveries:
			parts, err := d.sections()
			if err == nil {
				err = parser.Parse(parts.stamps, &f)
			}
			if err != nil {
				a.reject(d, err)
				continue
			}
			a.put(identify(f.Origin), answer{f.Results.Clone(), len(parts.stamps)})
			a.settle(d, true)
		}
	}
}

func (a *answers) put(id identity, found answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.Index(a.missed[:min(a.misses, len(a.missed))], id); i >= 0 {
		a.missed[i] = identity{}
		a.env.Load().Dropped(0, "late_answer")
		a.late.raise(a.log, "an answer has come after its frame's deadline")
		return
	}
	if _, twice := a.early[id]; twice {
		return
	}
	a.early[id] = found
	for a.bytes += found.bytes; len(a.early) > maxAnswers || a.bytes > maxAnswerBytes; {
		a.remove(a.leastLikely())
	}
	wake.Up(a.arrived)
}

// leastLikely is an answer for another camera or for the past, or else the one furthest ahead.
func (a *answers) leastLikely() (worst identity) {
	for id := range a.early {
		if id.source != a.current.source || id.seq < a.current.seq || id.captured < a.current.captured {
			return id
		}
		if id.seq >= worst.seq {
			worst = id
		}
	}
	return worst
}

func (a *answers) remove(id identity) {
	a.bytes -= a.early[id].bytes
	delete(a.early, id)
}

// take merges a frame's answer if it has come, or counts it as missing if its time is over.
func (a *answers) take(id identity, into *frame.Results, over bool) (settled bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current = id
	found, ok := a.early[id]
	if ok {
		into.Merge(&found.results)
		a.remove(id)
	} else if over {
		a.missed[a.misses%len(a.missed)] = id
		a.misses++
		a.env.Load().Dropped(0, "no_answer")
		a.missing.raise(a.log, "a frame goes on without an answer")
	}
	return ok || over
}

func (a *answers) Close() error {
	a.close()
	if <-a.done; a.reported {
		return nil
	}
	return a.failure()
}
