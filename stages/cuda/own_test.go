package cuda_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// One buffer is lent again and again, behind a fence, so that any wait that is missing shows.
func TestDevicePointersGoInAndComeOut(t *testing.T) {
	rig.NeedGPU(t)
	gpu, err := cuda.Open(true)
	must(t, err)
	defer func() { must(t, gpu.Close()) }()
	stream, err := gpu.NewStream()
	must(t, err)
	defer func() { must(t, stream.Close()) }()
	const frames = 6
	format := frame.Format{Pixel: frame.RGB, Size: image.Pt(67, 9)}
	for _, memory := range []frame.Memory{pipeline.DeviceMemory, pipeline.ZeroCopy} {
		if memory == pipeline.ZeroCopy && !gpu.Abilities().MapHost {
			continue
		}
		mine := &frame.Frame{Format: format}
		mine.Buffer, err = frame.NewBuffer(format, memory, 1, gpu.Alloc)
		must(t, err)
		var same, swapped []rig.Picture
		download := func(into *[]rig.Picture, inPlace bool) cuda.Sink {
			return func(_ context.Context, f *frame.Frame, s frame.Stream) error {
				if s.Handle() == 0 || f.Planes[0].Ptr == 0 || inPlace != (f.Planes[0].Ptr == mine.Planes[0].Ptr) {
					return errors.New("the stream or the pointer is wrong")
				}
				*into = append(*into, rig.NewPicture(f.Format))
				return s.Copy((*into)[f.Seq].Frame(), f)
			}
		}
		g := &pipeline.Graph{Backend: pipeline.CUDA}
		in := g.Add("in", pipeline.Inlet{})
		g.Add("same", download(&same, true), in.In(memory))
		g.Add("swapped", download(&swapped, false), g.Add("bgr", cuda.Convert{Format: frame.BGR}, in.In(memory)))
		r := g.Start(t.Context(), pipeline.Options{})
		p, err := r.Pusher("in")
		must(t, err)

		odd := pipeline.Loan{Format: frame.Format{Pixel: frame.Gray16, Size: format.Size}, Memory: memory, Planes: mine.Planes}
		if err := p.Lend(t.Context(), odd, pipeline.Stamp{}); err == nil || !strings.Contains(err.Error(), "multiples of 2") {
			t.Errorf("an odd pitch gives %v", err)
		}
		idle := make(chan struct{}, 1)
		loan := pipeline.Loan{Format: format, Memory: memory, Planes: mine.Planes, Done: func() { idle <- struct{}{} }}
		for i := range byte(frames) {
			must(t, stream.Copy(mine, rig.Noise(format, i).Frame()))
			loan.Written, err = stream.Signal()
			must(t, errors.Join(err, p.Lend(t.Context(), loan, pipeline.Stamp{})))
			<-idle
		}
		p.Close()
		must(t, errors.Join(r.Wait(), mine.Owner.Free()))
		for i := range byte(frames) {
			want := rig.Noise(format, i).Planes[0]
			intact := bytes.Equal(same[i].Planes[0], want)
			for j := 0; j < len(want); j += 3 {
				want[j], want[j+2] = want[j+2], want[j]
			}
			if !intact || !bytes.Equal(swapped[i].Planes[0], want) {
				t.Errorf("frame %d from %s memory has wrong pixels", i, memory)
			}
		}
		for _, e := range r.Stats().Edges {
			if e.Copied > 0 {
				t.Errorf("from %s memory: %+v", memory, e)
			}
		}
	}
}

// planned is a program's stage with whatever mistakes a test gives it.
type planned struct {
	opens    bool
	contract pipeline.Contract
	reads    frame.Pixel
}

func (p planned) Spec() (s pipeline.Spec) {
	if s.Type = "planned"; p.opens {
		s.Device = cuda.Open
	}
	return s
}

func (p planned) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	p.contract.Inputs, p.contract.Format = cuda.As(in[0], p.reads)
	return p.contract, nil
}

func launching[A any](name string, access pipeline.Access) pipeline.Contract {
	const ptx = `.version 6.5
.target sm_53
.address_size 64
.visible .entry one(.param .align 8 .b8 args[16]) { ret; }
.visible .entry two(.param .u64 from, .param .u64 to) { ret; }
`
	prepare := func(*A, []*frame.Frame, *frame.Frame) frame.Shape { return frame.Shape{} }
	return pipeline.Contract{Access: access, Work: cuda.Launch(&frame.Kernel{Name: name, PTX: []byte(ptx)}, prepare)}
}

func TestAStagesOwnMistakesAreNamed(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		right := launching[[2]uintptr]("one", pipeline.OnDevice)
		cases := map[string]planned{
			`no kernel "on"`:            {true, launching[[2]uintptr]("on", pipeline.OnDevice), frame.RGB},
			"must have one parameter":   {true, launching[[2]uintptr]("two", pipeline.OnDevice), frame.RGB},
			"16 bytes, but [3]uintptr":  {true, launching[[3]uintptr]("one", pipeline.OnDevice), frame.RGB},
			"numbers of a fixed size":   {true, launching[struct{ a, b int }]("one", pipeline.OnDevice), frame.RGB},
			`"yuy2" cannot be written`:  {true, right, frame.YUY2},
			"has no Work":               {true, right, frame.NV12},
			"Access: pipeline.OnDevice": {true, launching[[2]uintptr]("one", pipeline.OnCPU), frame.RGB},
		}
		if b == pipeline.CPU {
			cases = map[string]planned{"needs a GPU": {true, right, frame.RGB}, "Device: cuda.Open": {false, right, frame.Gray8}, "its Spec needs": {false, right, frame.RGB},
				"must have one parameter": cases["must have one parameter"]}
		}
		for want, stage := range cases {
			g := &pipeline.Graph{Backend: b}
			g.Add("mine", stage, g.Add("cam", rig.Source{Pictures: []rig.Picture{rig.Noise(frame.Format{Pixel: frame.RGB, Size: image.Pt(4, 4)}, 0)}}))
			if err := g.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestAProgramsOwnMemoryKeepsTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^(TestDevicePointersGoInAndComeOut|TestAStagesOwnMistakesAreNamed)$" })
}
