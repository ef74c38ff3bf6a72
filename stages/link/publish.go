package link

import (
	"context"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	maxSubscribers = 32
	// lendable is how many of the pipeline's own buffers subscribers may have between them: a
	// frozen one's whole window, and enough for those that keep up.
	lendable = 10
	// grace is how long a publisher that is ending waits for a subscriber.
	grace = time.Second
	// lastCall is how long the end of a plan waits for live frames to be taken.
	lastCall = 50 * time.Millisecond
)

// Publish gives its input to [Subscribe] stages in other processes.
type Publish struct {
	Socket  string `key:"socket" required:"true" path:"true" writes:"true" doc:"The Unix socket to make."`
	Access  Access `key:"access" doc:"Who may subscribe."`
	WaitFor *int   `key:"wait_for" min:"0" max:"32" default:"1 behind a file, 0 behind a live source" doc:"How many subscribers the first frame waits for."`
}

// Access says who may connect to a socket.
type Access = unixsock.Access

// The kinds of access.
const (
	AccessOwner    = unixsock.Owner
	AccessGroup    = unixsock.Group
	AccessEveryone = unixsock.Everyone
)

// Spec implements [pipeline.Stage].
func (Publish) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "publish", Sink: true, Exports: true, Outward: true, Device: device.Open,
		Doc: "Lends frames to other processes: through an EGLStream if they are on the GPU, else in shared memory.",
	}
}

// Validate checks what the tags cannot.
func (p Publish) Validate() error { return checkSocket(p.Socket) }

func checkSocket(path string) error {
	if err := unixsock.CheckPath(path); err != nil {
		return &pipeline.KeyError{Key: "socket", Err: err}
	}
	return nil
}

// Plan implements [pipeline.Operator].
func (p Publish) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	quorum, note := 0, "a subscriber that is behind misses frames"
	if !in[0].Live {
		quorum, note = 1, "every frame waits for every subscriber"
	}
	if p.WaitFor != nil {
		quorum = *p.WaitFor
	}
	start := func(env *pipeline.Env) (pipeline.Worker, error) {
		h, err := pipeline.Keep(env, func() (*hub, error) { return openHub(p, quorum, env) })
		if err != nil {
			return nil, &pipeline.KeyError{Key: "socket", Err: err}
		}
		return &publisher{hub: h, env: env, wanted: quorum}, nil
	}
	return pipeline.Contract{
		Access: pipeline.Untouched, Inputs: []pipeline.Needs{{Holds: lendable}}, Blocks: !in[0].Live || quorum > 0,
		Notes: []string{note}, Work: pipeline.WorkFunc(start),
	}, nil
}

// publisher offers the frames of one plan.
type publisher struct {
	*hub
	env    *pipeline.Env
	wanted int // the quorum by this plan
}

func (p *publisher) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offer == nil {
		if err := p.describe(newOffer(p.env, in[0], p.epochs+1)); err != nil {
			return err
		}
		if p.number > 0 { // behind a subscribe, a file may follow a live source
			p.quorum = p.wanted
			p.started()
		}
	}
	p.number++
	defer p.offer.forget()
	for {
		if done, err := p.serve(ctx, in[0]); done || err != nil {
			return err
		}
		if more := p.await(); !more {
			return ctx.Err()
		}
	}
}

// serve lends the frame to each subscriber that can take it now, and reports whether there is
// nobody left to wait for.
func (p *publisher) serve(ctx context.Context, f *frame.Frame) (done bool, err error) {
	short := p.audience() < p.quorum
	if short {
		p.tellOfWait()
	}
	done = !short
	for _, s := range p.subscribers {
		if s.number < p.number && s.canTake() && (!short || s.peek) {
			parcel, err := p.offer.wrap(ctx, f, s.lane.onGPU())
			if err != nil {
				return false, err
			}
			s.lend(parcel, p.number)
		}
		if p.lossless() && s.counts() && (s.number < p.number || s.behind()) {
			done = false
		}
	}
	if done {
		p.started()
	}
	return done, nil
}

func (p *publisher) Close() error { return p.withdraw() }
