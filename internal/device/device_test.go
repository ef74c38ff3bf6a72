package device_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"math/rand/v2"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	operators "github.com/eglpipe/eglpipe/stages/cuda"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestCPULaunchesCoverEveryRowOnce(t *testing.T) {
	d, err := device.Open(false)
	ok(t, err)
	defer func() { ok(t, d.Close()) }()
	mark, err := d.Load(&frame.Kernel{CPU: func(rows []byte, first, end int) {
		for y := first; y < end; y++ {
			rows[y]++
		}
	}})
	ok(t, err)
	var streams sync.WaitGroup
	for seed := range uint64(4) {
		streams.Go(func() {
			s, err := d.NewStream()
			ok(t, err)
			random := rand.New(rand.NewPCG(seed, 0))
			for range 500 {
				work := image.Pt(1+random.IntN(5000), 1+random.IntN(300))
				rows := make([]byte, work.Y)
				ok(t, s.Launch(mark, frame.Shape{Work: work}, rows))
				if !bytes.Equal(rows, bytes.Repeat([]byte{1}, work.Y)) {
					t.Errorf("work of %v visited its rows %v times", work, rows)
					return
				}
			}
		})
	}
	streams.Wait()
}

func TestGPUCopiesKeepEveryByte(t *testing.T) {
	rig.NeedGPU(t)
	d, err := device.Open(true)
	ok(t, err)
	s, err := d.NewStream()
	ok(t, err)
	defer func() { ok(t, s.Close()) }()
	for _, format := range []frame.Format{
		{Pixel: frame.NV12, Size: image.Pt(321, 241)}, {Pixel: frame.I420, Size: image.Pt(404, 7)},
		{Pixel: frame.RGB, Size: image.Pt(322, 5)}, {Pixel: frame.Gray8, Size: image.Pt(1, 1)}, {Pixel: frame.Gray8, Size: image.Pt(3, 4)},
	} {
		want, got := rig.Noise(format, 7), rig.NewPicture(format)
		route := []*frame.Frame{want.Frame()}
		add := func(b frame.Buffer, err error) {
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { ok(t, b.Owner.Free()) })
			route = append(route, &frame.Frame{Format: format, Buffer: b})
		}
		add(d.(driver.Sharer).AllocImage(format))
		for i, m := range []frame.Memory{frame.DeviceMemory, frame.ZeroCopy, frame.DeviceMemory, frame.Managed, frame.DeviceMemory} {
			add(frame.NewBuffer(format, m, 64<<(i/2), d.Alloc))
		}
		add(d.(driver.Sharer).AllocImage(format))
		add(frame.NewBuffer(format, frame.DeviceMemory, 64, d.Alloc))
		route = append(route, got.Frame())
		for i := range route[1:] {
			if err := s.Copy(route[i+1], route[i]); err != nil {
				t.Errorf("%s, copy %d: %v", format, i, err)
			}
		}
		fence, err := s.Signal()
		ok(t, err)
		ok(t, fence.Wait(t.Context(), nil))
		if !bytes.Equal(bytes.Join(got.Planes, nil), bytes.Join(want.Planes, nil)) {
			t.Errorf("%s changed on the way", format)
		}
	}
}

type jetsonSource struct{ rig.Source }

func (s jetsonSource) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "pictures", Device: device.OpenWithJetsonRule}
}

func swapped(p rig.Picture) []byte {
	out := bytes.Clone(p.Planes[0])
	for i := 0; i < len(out); i += 4 {
		out[i], out[i+2] = out[i+2], out[i]
	}
	return out
}

func noise(size image.Point, count int) (pictures []rig.Picture) {
	for i := range count {
		pictures = append(pictures, rig.Noise(frame.Format{Pixel: frame.RGBA, Size: size}, byte(i)))
	}
	return pictures
}

func TestManagedMemoryWorksUnderTheAttachRule(t *testing.T) {
	rig.NeedGPU(t)
	pictures := noise(image.Pt(322, 241), 20)
	g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
	cam := g.Add("cam", jetsonSource{rig.Source{Pictures: pictures}})
	swap := g.Add("swap", operators.Convert{Format: frame.BGRA}, cam.In(pipeline.Managed))
	var got [2][]rig.Picture
	for i := range got {
		g.Add(fmt.Sprint("sink", i), rig.Collect(&got[i]), swap.In(pipeline.Managed))
	}
	if edges := rig.Run(t, g).Edges; edges[1].Copied != 0 || edges[2].Copied != 20 {
		t.Errorf("the second reader of managed memory must get a copy: %+v", edges)
	}
	for i, p := range pictures {
		if want := swapped(p); !bytes.Equal(got[0][i].Planes[0], want) || !bytes.Equal(got[1][i].Planes[0], want) {
			t.Errorf("frame %d is wrong", i)
		}
	}
}

// The sink only enqueues its copy, so a buffer that was reused too early would show.
func TestWhatAGoSinkEnqueuesIsFenced(t *testing.T) {
	rig.NeedGPU(t)
	for size, count := range map[image.Point]int{{1280, 720}: 24, {7680, 4320}: 1} {
		for _, via := range []frame.Via{frame.Direct, frame.EGLStream} {
			pictures := noise(size, count)
			var kept []*frame.Frame
			g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
			g.Add("swap", operators.Convert{Format: frame.BGRA}, g.Add("cam", rig.Source{Pictures: pictures}))
			g.Add("mine", pipeline.Sink(func(ctx context.Context, f *frame.Frame) error {
				if f.Planes[0].Data != nil || f.Planes[0].Ptr == 0 {
					return fmt.Errorf("got %+v, not a device pointer", f.Planes[0])
				}
				b, err := frame.NewBuffer(f.Format, frame.ZeroCopy, 1, func(size int, _ frame.Memory) (frame.Block, error) { return cuda.AllocPinned(size) })
				if err != nil {
					return err
				}
				kept = append(kept, &frame.Frame{Format: f.Format, Buffer: b})
				return pipeline.StreamOf(ctx).Copy(kept[f.Seq], f)
			}), pipeline.Edge{Stage: "swap", Memory: pipeline.DeviceMemory, Via: via})
			rig.Run(t, g)
			for i, p := range pictures {
				if !bytes.Equal(kept[i].Planes[0].Data, swapped(p)) {
					t.Errorf("%v by %s: frame %d is wrong", size, via, i)
				}
				ok(t, kept[i].Owner.Free())
			}
		}
	}
}

func TestRunsGiveTheirGPUMemoryBack(t *testing.T) {
	rig.NeedGPU(t)
	pictures := noise(image.Pt(1280, 720), 2)
	free := func(runs, frames int) uint64 {
		for i := range runs {
			g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
			g.Add("cam", rig.Source{Pictures: pictures, Frames: frames})
			swap := g.Add("swap", operators.Convert{Format: frame.BGRA}, pipeline.Edge{Stage: "cam", Via: frame.Direct + frame.Via(i%3)})
			g.Add("end", pipeline.Sink(func(context.Context, *frame.Frame) error { return nil }), swap.In(pipeline.DeviceMemory))
			rig.Run(t, g)
		}
		bytes, err := cuda.FreeBytes()
		ok(t, err)
		return bytes
	}
	// The driver keeps up to 124 MB of deleted textures, which the first runs fill. After that,
	// one leaked pool in every third run would take 100 MB.
	if before, after := free(72, 5), free(24, 20); after+32<<20 < before {
		t.Errorf("%d MB of GPU memory are gone", (before-after)>>20)
	}
}
