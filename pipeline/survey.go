package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

const cpuAsked = "the backend is cpu"

// Probe describes this machine, as far as these stages can use it.
func Probe(stages []Stage) *Machine {
	m, device := survey(stages, AutoBackend, []frame.Via{frame.EGLStream, frame.EGLImage}, true)
	if device != nil {
		_ = device.Close() // nothing has been loaded or allocated
	}
	return m
}

// survey opens the stages' device, if they have one, and tries out the given hand-overs.
func survey(stages []Stage, b Backend, vias []frame.Via, all bool) (*Machine, frame.Device) {
	m := &Machine{Name: "this machine", NoGPU: "no stage of this graph uses a GPU"}
	var device frame.Device
	if i := slices.IndexFunc(stages, func(s Stage) bool { return s.Spec().Device != nil }); i >= 0 {
		device, m.NoGPU = openDevice(stages[i].Spec().Device, b)
	}
	if m.NoGPU == "" {
		gpu := device.Abilities()
		m.GPU, m.Lacks = &gpu, map[frame.Via]string{}
		for _, v := range vias {
			if sharer, ok := device.(frame.Sharer); !ok {
				m.Lacks[v] = "this device has no EGL"
			} else if err := sharer.Supports(v); err != nil {
				m.Lacks[v] = err.Error()
			}
		}
	}
	for _, s := range stages {
		if look := s.Spec().Survey; look != nil {
			look(m, all)
		}
	}
	return m, device
}

func openDevice(open func(gpu bool) (frame.Device, error), b Backend) (d frame.Device, noGPU string) {
	noGPU = cpuAsked
	if b != CPU {
		gpu, err := open(true)
		if err == nil {
			return gpu, ""
		}
		noGPU = err.Error()
	}
	cpu, err := open(false)
	if err != nil {
		return nil, err.Error()
	}
	return cpu, noGPU
}

// survey looks at as much of this machine as the graph needs.
func (g *Graph) survey() (*Machine, frame.Device) {
	var stages []Stage
	var vias []frame.Via
	for _, n := range g.nodes {
		stages = append(stages, n.stage)
		for _, e := range n.from {
			if n.stage.Spec().Exports {
				e.Via = frame.EGLStream
			}
			byEGL := e.Via == frame.EGLStream || e.Via == frame.EGLImage
			if byEGL && n.stage.Spec().Survey == nil && !slices.Contains(vias, e.Via) {
				vias = append(vias, e.Via)
			}
		}
	}
	return survey(stages, g.Backend, vias, false)
}

// checkStages gathers what each [Checker] finds wrong on this machine.
func (g *Graph) checkStages(m *Machine) error {
	v := validator{graph: g}
	for _, n := range g.nodes {
		if c, ok := n.stage.(Checker); ok && !v.full() {
			v.reportEach(n, safely(func() error { return c.Check(m) }))
		}
	}
	return v.result()
}

// checkMachine refuses what is known to be impossible before any source is opened, which
// for enormous frames takes seconds.
func (g *Graph) checkMachine(m *Machine) error {
	if g.Backend == CUDA && m.GPU == nil {
		return Problems{{Position: g.at.of("backend"), Err: fmt.Errorf("the backend is cuda, but there is no GPU to use: %s; auto would use the CPU", m.NoGPU)}}
	}
	assumed := map[*Node]opening{}
	for _, n := range g.nodes {
		if _, ok := n.stage.(Assumer); ok {
			if o, err := g.assume(context.Background(), n, m); err == nil {
				assumed[n] = o
			}
		}
	}
	if l, _ := plan(g, assumed, m); l != nil && l.tooLarge != nil {
		return Problems{l.tooLarge}
	}
	return nil
}
