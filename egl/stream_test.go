package egl_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"testing"
	"time"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

type gpu struct {
	device frame.Device
	stream frame.Stream
}

func newGPU(t *testing.T) gpu {
	rig.NeedGPU(t)
	d := must(device.Open(true))(t)
	closing(t, d.Close)
	s := must(d.NewStream())(t)
	closing(t, s.Close)
	return gpu{d, s}
}

func (g gpu) copy(t *testing.T, dst, src *frame.Frame) {
	t.Helper()
	ok(t, g.stream.Copy(dst, src))
	ok(t, must(g.stream.Signal())(t).Wait(t.Context(), nil))
}

func (g gpu) frameOf(t *testing.T, p rig.Picture, m frame.Memory, align int) *frame.Frame {
	f := &frame.Frame{Format: p.Format, Buffer: must(frame.NewBuffer(p.Format, m, align, g.device.Alloc))(t)}
	closing(t, f.Owner.Free)
	g.copy(t, f, p.Frame())
	return f
}

func (g gpu) expect(t *testing.T, f *frame.Frame, want rig.Picture) {
	t.Helper()
	got := rig.NewPicture(f.Format)
	g.copy(t, got.Frame(), f)
	for i := range want.Planes {
		if !bytes.Equal(got.Planes[i], want.Planes[i]) {
			t.Errorf("plane %d starts %v, want %v", i, got.Planes[i][:8], want.Planes[i][:8])
		}
	}
}

func seen(f frame.Format, a egl.Acquired) *frame.Frame {
	for i := range a.Planes {
		a.Planes[i].Pitch = a.Planes[0].Pitch
	}
	return &frame.Frame{Format: f, Buffer: frame.Buffer{Memory: frame.DeviceMemory, Planes: a.Planes}}
}

func newStream(t *testing.T, o egl.StreamOptions) *egl.Stream {
	s := must(must(egl.Open())(t).NewStream(o))(t)
	closing(t, s.Close)
	return s
}

func expectState(t *testing.T, s *egl.Stream, want egl.State) {
	t.Helper()
	if got := must(s.State())(t); got != want {
		t.Errorf("the state is %q, want %q", got, want)
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestStreamLendsTheProducersOwnMemory(t *testing.T) {
	for _, pixel := range []frame.Pixel{frame.RGBA, frame.BGRA, frame.NV12} {
		for _, memory := range []frame.Memory{frame.DeviceMemory, frame.ZeroCopy} {
			t.Run(pixel.String()+"/"+memory.String(), func(t *testing.T) {
				g, format := newGPU(t), frame.Format{Pixel: pixel, Size: image.Pt(322, 242)}
				first, second, ctx := rig.Noise(format, 1), rig.Noise(format, 2), within(t, 5*time.Second)
				f := g.frameOf(t, first, memory, 64)
				s := newStream(t, egl.StreamOptions{FIFO: 1})
				expectState(t, s, egl.StateCreated)
				consumer := must(s.ConnectConsumer(memory, g.stream.Handle()))(t)
				closing(t, consumer.Close)
				expectState(t, s, egl.StateConnecting)
				producer := must(s.ConnectProducer(format, g.stream.Handle()))(t)
				closing(t, producer.Close)
				expectState(t, s, egl.StateEmpty)

				ok(t, producer.Present(&f.Buffer))
				expectState(t, s, egl.StateNewFrame)
				a := must(consumer.Acquire(ctx))(t)
				g.expect(t, seen(format, a), first)
				g.copy(t, f, second.Frame()) // against the rules, to show that nothing was copied
				g.expect(t, seen(format, a), second)
				ok(t, consumer.Release(a))
				if back := must(producer.Return(ctx))(t); back != f.Planes[0].Ptr {
					t.Errorf("%#x came back, not %#x", back, f.Planes[0].Ptr)
				}
			})
		}
	}
}

func TestFIFOKeepsEveryFrameAndMailboxTheNewest(t *testing.T) {
	for fifo, want := range map[int][]byte{3: {0, 1, 2}, 0: {2}} {
		t.Run(map[int]string{3: "fifo", 0: "mailbox"}[fifo], func(t *testing.T) {
			g := newGPU(t)
			var frames []*frame.Frame
			for i := range 3 {
				frames = append(frames, g.frameOf(t, rig.Noise(rgba, byte(i)), frame.DeviceMemory, 64))
			}
			s := newStream(t, egl.StreamOptions{FIFO: fifo})
			consumer := must(s.ConnectConsumer(frame.DeviceMemory, g.stream.Handle()))(t)
			closing(t, consumer.Close)
			producer := must(s.ConnectProducer(rgba, g.stream.Handle()))(t)
			closing(t, producer.Close)
			for _, f := range frames {
				ok(t, producer.Present(&f.Buffer))
			}
			for _, seed := range want {
				a := must(consumer.Acquire(within(t, 5*time.Second)))(t)
				g.expect(t, seen(rgba, a), rig.Noise(rgba, seed))
				ok(t, consumer.Release(a))
			}
			if _, err := consumer.Acquire(within(t, 50*time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("an empty stream gave %v", err)
			}
		})
	}
}

func TestProducerRefusesWhatBreaksTheDriver(t *testing.T) {
	g, picture := newGPU(t), rig.Noise(rgba, 0)
	s := newStream(t, egl.StreamOptions{FIFO: 1})
	if _, err := s.ConnectProducer(rgba, g.stream.Handle()); err == nil {
		t.Fatal("a producer connected before the consumer")
	}
	closing(t, must(s.ConnectConsumer(frame.DeviceMemory, g.stream.Handle()))(t).Close)
	producer := must(s.ConnectProducer(rgba, g.stream.Handle()))(t)
	closing(t, producer.Close)
	for name, f := range map[string]*frame.Frame{
		"managed memory":  g.frameOf(t, picture, frame.Managed, 64),
		"host memory":     g.frameOf(t, picture, frame.Host, 64),
		"a pitch of 1288": g.frameOf(t, picture, frame.DeviceMemory, 1),
	} {
		if producer.Present(&f.Buffer) == nil {
			t.Errorf("it presented %s", name)
		}
	}
}

func TestEachEndLearnsThatTheOtherHasGone(t *testing.T) {
	for _, gone := range []string{"producer", "consumer"} {
		t.Run(gone, func(t *testing.T) {
			g := newGPU(t)
			f := g.frameOf(t, rig.Noise(rgba, 0), frame.DeviceMemory, 64)
			s := newStream(t, egl.StreamOptions{FIFO: 1})
			consumer := must(s.ConnectConsumer(frame.DeviceMemory, g.stream.Handle()))(t)
			producer := must(s.ConnectProducer(rgba, g.stream.Handle()))(t)
			var err error
			if gone == "producer" {
				ok(t, producer.Close())
				closing(t, consumer.Close)
				_, err = consumer.Acquire(within(t, 5*time.Second))
			} else {
				ok(t, consumer.Close())
				closing(t, producer.Close)
				err = producer.Present(&f.Buffer)
			}
			expectState(t, s, egl.StateDisconnected)
			if !errors.Is(err, egl.ErrDisconnected) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// The display's tests compare the pixels that arrive in such a texture.
func TestTextureConsumerWaitsAndSeesTheDisconnect(t *testing.T) {
	g, gl := newGPU(t), newContext(t)
	f := g.frameOf(t, rig.Noise(rgba, 0), frame.DeviceMemory, 64)
	s := newStream(t, egl.StreamOptions{FIFO: 1})
	ok(t, gl.Do(func() error {
		const external = 0x8D65
		var texture uint32
		gles2.GenTextures(1, &texture)
		gles2.BindTexture(external, texture)
		consumer := must(s.ConnectTexture())(t)
		producer := must(s.ConnectProducer(rgba, g.stream.Handle()))(t)
		if err := consumer.Acquire(within(t, 20*time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an empty stream gave %v", err)
		}
		ok(t, producer.Present(&f.Buffer))
		ok(t, consumer.Acquire(within(t, 5*time.Second)))
		ok(t, consumer.Release())
		must(producer.Return(within(t, 5*time.Second)))(t)
		ok(t, producer.Close())
		if err := consumer.Acquire(within(t, 5*time.Second)); !errors.Is(err, egl.ErrDisconnected) {
			t.Errorf("after the producer had gone: %v", err)
		}
		return nil
	}))
}
