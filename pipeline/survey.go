package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

const cpuAsked = "the backend is cpu"

// Probe describes this machine, as far as these stages can use it.
func Probe(stages []Stage) *Machine {
	device, noGPU := openDevice(deviceOpener(stages), AutoBackend)
	m := survey(stages, device, noGPU, []frame.Via{frame.EGLStream, frame.EGLImage}, true)
	if device != nil {
		_ = device.Close() // nothing has been loaded or allocated
	}
	return m
}

// deviceOpener returns the first [Spec.Device], if any stage has one.
func deviceOpener(stages []Stage) func(gpu bool) (frame.Device, error) {
	if i := slices.IndexFunc(stages, func(s Stage) bool { return s.Spec().Device != nil }); i >= 0 {
		return stages[i].Spec().Device
	}
	return nil
}

// survey describes a device, tries out the given hand-overs, and lets the stages look.
func survey(stages []Stage, device frame.Device, noGPU string, vias []frame.Via, all bool) *Machine {
	m := &Machine{Name: "this machine", NoGPU: noGPU, noDevice: device == nil}
	if m.NoGPU == "" {
		gpu := device.Abilities()
		m.GPU, m.Lacks = &gpu, map[frame.Via]string{}
		for _, v := range vias {
			if sharer, ok := device.(driver.Sharer); !ok {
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
	return m
}

func openDevice(open func(gpu bool) (frame.Device, error), b Backend) (d frame.Device, noGPU string) {
	if open == nil {
		return nil, "no stage of this graph uses a GPU"
	}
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

// survey opens the graph's device, if it has one, and looks at as much of this machine as it needs.
func (g *Graph) survey() (*Machine, frame.Device) {
	device, noGPU := openDevice(deviceOpener(g.stages()), g.Backend)
	return g.surveyWith(device, noGPU), device
}

func (g *Graph) surveyWith(device frame.Device, noGPU string) *Machine {
	var vias []frame.Via
	for _, n := range g.nodes {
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
	return survey(g.stages(), device, noGPU, vias, false)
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
