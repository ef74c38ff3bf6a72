package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// glimpseTime is how long a plan waits for a source's first frame.
const glimpseTime = 15 * time.Second

// Plan says what a run would do on the target, or on this machine if that is nil. It opens
// the sources to learn their formats; for a target, only those that are no [Assumer].
func (g *Graph) Plan(ctx context.Context, target *Machine) (_ *Plan, err error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	var m Machine
	var device frame.Device
	if target == nil {
		var local *Machine
		local, device = g.survey()
		if m = *local; device != nil {
			defer func() { err = errors.Join(err, device.Close()) }()
		}
		if err := g.checkStages(&m); err != nil {
			return nil, err
		}
	} else if m = *target; g.Backend == CPU {
		m.GPU, m.NoGPU = nil, cpuAsked
	}
	if err := g.checkMachine(&m); err != nil {
		return nil, err
	}
	openings := map[*Node]opening{}
	for _, n := range g.nodes {
		if _, ok := n.stage.(Source); !ok {
			continue
		}
		if target == nil {
			openings[n], err = n.glimpse(ctx, g.sourceEnv(n, &m, device, slog.New(slog.DiscardHandler)), nil)
		} else {
			openings[n], err = g.assume(ctx, n, &m)
		}
		if err != nil {
			return nil, n.blame(err)
		}
	}
	l, problems := plan(g, openings, &m)
	if problems != nil {
		return nil, problems
	}
	return l.report(), nil
}

// glimpse learns what a source gives, and leaves it closed. If keep is set, it gets a reference
// to the first frame.
func (n *Node) glimpse(ctx context.Context, env *SourceEnv, keep **frame.Frame) (opening, error) {
	limited, cancel := context.WithTimeout(ctx, glimpseTime)
	defer cancel()
	t := &tap{node: n}
	env.ForPlan = true
	err := safely(func() error {
		reader, err := n.stage.(Source).Open(limited, env)
		if err != nil {
			return err
		}
		return t.open(limited, reader)
	})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no frame came within %v, so its format is unknown", glimpseTime)
	}
	if err == nil && keep != nil {
		*keep = t.pending.Retain()
	}
	return t.opening, errors.Join(err, t.close())
}

// assume learns what a source would give on another machine.
func (g *Graph) assume(ctx context.Context, n *Node, m *Machine) (o opening, err error) {
	if assumer, ok := n.stage.(Assumer); ok {
		o.format, o.info, err = assumer.Assume(m)
	} else {
		o, err = n.glimpse(ctx, g.sourceEnv(n, &Machine{}, nil, slog.New(slog.DiscardHandler)), nil)
	}
	o.memory, o.arrays, o.shared = Host, false, o.info.UsesAlloc
	switch pinned, onGPU := g.wantedOf(n, m); {
	case o.info.OnGPU || o.info.Arrays && onGPU:
		o.memory, o.arrays, o.shared = DeviceMemory, o.info.Arrays, false
	case o.info.Arrays:
		o.info.Copies++
		o.info.Notes = append(o.info.Notes, "each picture is copied into RAM, where the run wants it")
	case pinned && o.info.UsesAlloc:
		o.memory = ZeroCopy
	}
	return o, err
}
