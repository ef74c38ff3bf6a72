package main

import (
	"context"
	_ "embed"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

//go:generate clang++-14 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=. --cuda-gpu-arch=sm_53 -Xclang -target-feature -Xclang +ptx65 -include __clang_cuda_builtin_vars.h -D__global__=__attribute__((global)) -O3 -fno-verbose-asm -S gain.cu -o gain.ptx

//go:embed gain.ptx
var gainPTX []byte

var gainKernel = &frame.Kernel{Name: "gain", PTX: gainPTX}

// gainArgs is Args of gain.cu.
type gainArgs struct {
	from, to                          uintptr
	fromPitch, toPitch, width, height int32
	factor                            float32
}

// Gain multiplies the brightness.
type Gain struct {
	Factor float32 `key:"factor" required:"true" min:"0.01" max:"100" doc:"What each level is multiplied by."`
}

// Spec implements [pipeline.Stage].
func (Gain) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "gain", Doc: "Multiplies the brightness, and gives grey.", Device: cuda.Open}
}

// Plan implements [pipeline.Operator].
func (g Gain) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	inputs, gray := cuda.As(in[0], frame.Gray8)
	if m.GPU == nil {
		return pipeline.Contract{Inputs: inputs, Format: gray, Work: pipeline.WorkerFunc(g.onCPU)}, nil
	}
	return pipeline.Contract{Inputs: inputs, Format: gray, Access: pipeline.OnDevice, Work: cuda.Launch(gainKernel, g.onGPU)}, nil
}

func (g Gain) onGPU(args *gainArgs, in []*frame.Frame, out *frame.Frame) frame.Shape {
	from, to, size := in[0].Planes[0], out.Planes[0], out.Format.Size
	*args = gainArgs{from.Ptr, to.Ptr, int32(from.Pitch), int32(to.Pitch), int32(size.X), int32(size.Y), g.Factor}
	return frame.Shape{Work: size}
}

func (g Gain) onCPU(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	for y := range out.Format.Size.Y {
		to := out.Row(0, y)
		for x, level := range in[0].Row(0, y) {
			to[x] = byte(min(float32(level)*g.Factor, 255))
		}
	}
	return nil
}
