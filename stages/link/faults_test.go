package link_test

import (
	"context"
	"errors"
	"image"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

func sourceEnv(t testing.TB, b pipeline.Backend) *pipeline.SourceEnv {
	env := &pipeline.SourceEnv{Holds: 6}
	if b == pipeline.CUDA {
		env.Device = must(device.Open(true))(t)
		env.Alloc = env.Device.Alloc
	}
	return env
}

func read(t testing.TB, r pipeline.Reader) *frame.Frame {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		if f, err := r.Read(ctx); !errors.Is(err, pipeline.ErrNewInfo) {
			return must(f, err)(t)
		}
	}
}

// fetch copies a frame as the GPU sees it, if that can.
func fetch(t testing.TB, f *frame.Frame) rig.Picture {
	if f.Memory == frame.Host {
		return rig.Snapshot(f)
	}
	s := must(must(device.Open(true))(t).NewStream())(t)
	p, seen := rig.NewPicture(f.Format), &frame.Frame{Format: f.Format, Buffer: f.Buffer}
	p.Meta, seen.Memory = f.Meta, frame.DeviceMemory
	ok(t, errors.Join(s.Copy(p.Frame(), seen), s.Close()))
	return p
}

func expectLive(t *testing.T, w *watcher, pub role) {
	t.Helper()
	for _, got := range w.seen() {
		expectPicture(t, got, pub.picture(pub.index(got)))
	}
}

func TestFrozenSubscribersStallAndCorruptNobody(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub = pub.live()
		run := start(t, pub.publisher())
		w := watch(t, sub)
		frozen := []*child{spawn(t, sub), spawn(t, sub), spawn(t, sub)}
		for _, c := range frozen { // each with other frames, and more between them than can be lent
			c.awaitFrames(3)
			c.signal(syscall.SIGSTOP)
			w.awaitFrames(15)
		}
		// The source's frames are copied once in any case.
		extra := func() int { e := run.Stats().Edges[0]; return int(e.Copied) - int(e.Frames+e.Dropped) }
		if w.awaitFrames(30); extra() < 20 {
			t.Errorf("only %d copies are counted", extra())
		}
		frozen[0].kill()
		frozen[1].kill()
		frozen[2].signal(syscall.SIGCONT)
		frozen[2].awaitFrames(20)
		eventually(t, "the buffers are back, and the copying stops", func() bool {
			before := extra()
			w.awaitFrames(20)
			return extra() < before+5
		})
		expectLive(t, w, pub)
	})
}

func TestAFrameThatIsKeptOutlivesItsReaderAndItsPublisher(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub = pub.live()
		c := spawn(t, pub)
		reader := must(link.Subscribe{Socket: sub.Socket}.Open(t.Context(), sourceEnv(t, sub.Backend)))(t)
		kept := read(t, reader)
		defer kept.Release()
		want := pub.picture(pub.index(fetch(t, kept)))
		w := watch(t, sub)
		w.awaitFrames(20)
		for range 10 {
			read(t, reader).Release()
		}
		if ok(t, reader.Close()); reader.Progress().DriverDropped == 0 {
			t.Error("the frames that it missed are not counted")
		}
		w.awaitFrames(40)
		expectPicture(t, fetch(t, kept), want)
		c.kill()
		expectPicture(t, fetch(t, kept), want)
	})
}

func TestASubscriberOutlastsItsPublishers(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub = pub.live()
		calibrated := pub
		calibrated.View.Camera = &frame.Camera{Size: small.Size, K: frame.Identity(), R: frame.Identity()}
		smaller := pub
		smaller.Formats = []frame.Format{{Pixel: frame.Gray8, Size: image.Pt(7, 5)}}
		w := watch(t, sub)
		for _, next := range []role{pub, pub, calibrated, smaller} {
			c := spawn(t, next)
			w.awaitFrames(15)
			seen := w.seen()
			if last := seen[len(seen)-1]; last.Format != next.Formats[0] || (last.View.Camera == nil) != (next.View.Camera == nil) {
				t.Errorf("the frames are %s, with the camera %v", last.Format, last.View.Camera)
			}
			c.kill()
		}
		seen := w.seen()
		for i := 1; i < len(seen); i++ {
			if seen[i].Time <= seen[i-1].Time {
				t.Fatalf("the time goes from %v to %v", seen[i-1].Time, seen[i].Time)
			}
		}
	})
}

func TestASubscriberThatSleepsThroughChangesCatchesUp(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub = pub.live()
		changing := pub
		changing.Formats, changing.Each = []frame.Format{small, {Pixel: frame.RGB, Size: image.Pt(50, 40)}}, 60
		c, sleeper, w := spawn(t, changing), spawn(t, sub), watch(t, sub)
		sleeper.awaitFrames(3)
		sleeper.signal(syscall.SIGSTOP)
		w.awaitFrames(130)
		sleeper.signal(syscall.SIGCONT)
		sleeper.awaitFrames(20)

		sleeper.signal(syscall.SIGSTOP)
		w.awaitFrames(10)
		c.kill()
		spawn(t, pub)
		sleeper.signal(syscall.SIGCONT)
		sleeper.awaitFrames(200)
	})
}

func TestTheEndReachesASubscriberThatIsFrozen(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub.Live, pub.Frames, pub.WaitFor = true, 60, new(1)
		c, sleeper := spawn(t, pub), spawn(t, sub)
		sleeper.awaitFrames(2)
		sleeper.signal(syscall.SIGSTOP)
		c.wait()
		sleeper.signal(syscall.SIGCONT)
		sleeper.wait()
	})
}

func TestASubscriberThatFreezesWhileItConnectsStallsNobody(t *testing.T) {
	rig.NeedGPU(t)
	pub, sub := roles(t, pipeline.CUDA)
	pub = pub.live()
	start(t, pub.publisher())
	w := watch(t, sub)
	w.awaitFrames(1)
	conn := must(unixsock.Dial(sub.Socket, unix.SOCK_SEQPACKET))(t)
	defer conn.Close()
	ok(t, conn.Send(encode(t, wire.Message{Kind: wire.Hello, Window: 1, GPU: true}), unixsock.NoFD))
	data, fd, err := conn.Receive(t.Context(), make([]byte, wire.MaxBytes))
	ok(t, err)
	stream := os.NewFile(uintptr(fd), "stream")
	sub.ConsumeOnly = true
	c := prepare(t, sub, stream).begin()
	ok(t, stream.Close())
	c.awaitFrames(1)
	c.signal(syscall.SIGSTOP)
	w.awaitFrames(5)
	ok(t, conn.Send(encode(t, wire.Message{Kind: wire.Ready, Epoch: must(wire.Parse(data))(t).Epoch}), unixsock.NoFD))
	w.awaitFrames(200)
	expectLive(t, w, pub)
}

func TestAPoolTooLargeForAStreamOrForTheSlotsCrosses(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub.Frames, pub.Queue = 320, 300
		w := watch(t, sub)
		spawn(t, pub).wait()
		expectAll(t, w, pub)
	})
}

// usage counts this process's descriptors, and its mappings of shared memory.
func usage(t testing.TB) (fds, mappings int) {
	return len(must(os.ReadDir("/proc/self/fd"))(t)), strings.Count(string(must(os.ReadFile("/proc/self/maps"))(t)), "memfd:eglpipe")
}

// duel keeps one side running in this process, and returns a function that starts the other
// side, waits for frames to flow, and kills it.
func duel(t testing.TB, b pipeline.Backend, victim string, ahead int) (round func()) {
	pub, sub := roles(t, b)
	pub, sub.HangAt = pub.live(), 3
	other, flowing := sub, func(c *child) { c.awaitFrames(3) }
	if victim == "publisher" {
		run := start(t, sub.subscriber(func(context.Context, *frame.Frame) error { return nil }))
		other, flowing = pub, func(*child) { awaitFrames(t, run, "sink", 5) }
	} else {
		start(t, pub.publisher())
	}
	var ready []*child // opening a GPU takes far longer than a round
	return func() {
		for len(ready) <= ahead {
			ready = append(ready, prepare(t, other))
		}
		flowing(ready[0].begin())
		ready[0].kill()
		ready = ready[1:]
	}
}

func TestKillsLeakNothing(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, victim := range []string{"publisher", "subscriber"} {
			t.Run(victim, func(t *testing.T) {
				round := duel(t, b, victim, 2)
				round()
				fds, mappings := usage(t)
				for range 8 {
					round()
				}
				eventually(t, "descriptors and mappings are as before", func() bool {
					nowFDs, nowMappings := usage(t)
					return nowFDs <= fds+2 && nowMappings <= mappings // a look for the publisher has one
				})
			})
		}
	})
}
