package vision

import (
	"fmt"

	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Provider is one of ONNX Runtime's ways of running a model.
type Provider uint8

// The providers. One that is missing gives way to the one before it.
const (
	AutoProvider Provider = iota
	CPUProvider
	CUDAProvider
	TensorRTProvider
)

// Choices lists the names that a file may use, indexed by value.
func (Provider) Choices() []string { return []string{"auto", onnx.CPU, onnx.CUDA, onnx.TensorRT} }

func (p Provider) String() string { return enum.Name(p) }

// first leaves TensorRT to those who ask, because it takes minutes to build an engine.
func (p Provider) first() Provider {
	if p == AutoProvider {
		return CUDAProvider
	}
	return p
}

func (p Provider) survey(m *pipeline.Machine, all bool) {
	last := p.first()
	if m.GPU == nil || onnx.Load() != nil {
		last = CPUProvider
	} else if all {
		last = TensorRTProvider
	}
	for try := CPUProvider; try <= last; try++ {
		if err := onnx.Has(try.String()); err != nil {
			if m.LacksProviders == nil {
				m.LacksProviders = map[string]string{}
			}
			m.LacksProviders[try.String()] = err.Error()
		}
	}
}

// plan names the best provider that the machine has, and tells the contract of it and its copies.
func (p Provider) plan(c *pipeline.Contract, m *pipeline.Machine) string {
	lack := func(p Provider) string {
		switch why := m.LacksProviders[p.String()]; {
		case m.GPU == nil:
			return "there is no GPU to use"
		case why != "":
			return fmt.Sprintf("this ONNX Runtime cannot use %s (%s)", p, why)
		}
		return ""
	}
	got := p.first()
	for got > CPUProvider && lack(got) != "" {
		got--
	}
	note := fmt.Sprintf("runs on ONNX Runtime's %s provider", got)
	if got == CPUProvider {
		note += ", which reads the tensor where it lies"
	} else {
		// The binding can only hand over addresses of the CPU's.
		note += ", which copies the tensor to the GPU, and the outputs back"
		c.Inputs[0].Copies = 1
	}
	switch {
	case got == p.first():
	case p != AutoProvider:
		c.Fallbacks = append(c.Fallbacks, fmt.Sprintf("provider %s in place of %s: %s", got, p, lack(p)))
	case m.GPU != nil:
		note += "; " + lack(CUDAProvider)
	}
	c.Notes = append(c.Notes, note)
	return got.String()
}
