package capture

import (
	"context"
	"errors"
	"image"
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

var tiny = image.Pt(64, 48)

func TestAReadCanBeCancelledWhileItWaits(t *testing.T) {
	for name, s := range map[string]pipeline.Source{
		"in GStreamer": GStreamer{Launch: "videotestsrc is-live=true ! video/x-raw,framerate=1/3600"},
		"while paced":  Test{Size: tiny, FPS: 1.0 / 3600},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, s)
			next(t, r)
			for range 3 {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
				if _, err := r.Read(ctx); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v", err)
				}
				cancel()
			}
		})
	}
}

func TestCancellingLosesNoFrame(t *testing.T) {
	r := start(t, GStreamer{Launch: "videotestsrc num-buffers=50 ! video/x-raw,framerate=10/1,format=ARGB ! identity sleep-time=1000"})
	frames, cancelled := 0, 0
	for i := 0; ; i++ {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i%20)*50*time.Microsecond)
		f, err := r.Read(ctx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			cancelled++
			continue
		}
		if err != nil {
			if !errors.Is(err, io.EOF) || frames != 50 || cancelled == 0 {
				t.Errorf("%v after %d frames and %d cancelled reads", err, frames, cancelled)
			}
			return
		}
		if want := time.Duration(frames) * 100 * time.Millisecond; f.Time != want {
			t.Fatalf("frame %d is at %v, want %v", frames, f.Time, want)
		}
		f.Release()
		frames++
	}
}

func TestALiveSourceKeepsTheNewestFrame(t *testing.T) {
	const period = 5 * time.Millisecond
	for name, s := range map[string]pipeline.Source{
		"gstreamer": GStreamer{Launch: "videotestsrc is-live=true ! video/x-raw,framerate=200/1,width=64,height=48"},
		"test":      Test{Size: tiny, FPS: 200},
		"black":     Test{Size: tiny, FPS: 200, Pattern: Black},
		"realtime":  File{Path: encode(t, "a.mp4", "testsrc=s=64x48:r=200", "-frames 7"), Realtime: true, Loop: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, s)
			read := 0
			var last shot
			for ; r.Progress().DriverDropped < 10; read++ {
				last = next(t, r)
				time.Sleep(10 * period)
			}
			if err := r.Close(); err != nil || !r.Info().Live || r.Info().NoReopen == (name == "gstreamer") {
				t.Fatalf("closing gave %v, with %+v", err, r.Info())
			}
			// Every frame up to the last one read was either read or counted.
			made := int((last.time+period/2)/period) + 1
			if dropped := int(r.Progress().DriverDropped); read+dropped < made {
				t.Errorf("of %d frames, %d were read and %d counted as dropped", made, read, dropped)
			}
		})
	}
}

func TestRetainedFramesOutliveTheReader(t *testing.T) {
	path := encode(t, "a.mp4", "testsrc=s=64x48", "-frames 40 -pix_fmt yuv420p")
	r := start(t, File{Path: path})
	var held []*frame.Frame
	for range 30 {
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		held = append(held, f)
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	got := showing{shots: make([]shot, len(held))}
	var all sync.WaitGroup
	for i, f := range held {
		all.Go(func() {
			got.shots[i] = snap(f)
			f.Release()
		})
	}
	all.Wait()
	wantBytes(t, got.pixels(), decode(t, path, "yuv420p")[:30*64*48*3/2], 0)
}

func TestReadAllocatesNothing(t *testing.T) {
	for name, s := range map[string]pipeline.Source{
		"file":      File{Path: encode(t, "a.mp4", "testsrc=s=64x48", "-frames 250 -preset ultrafast")},
		"converted": GStreamer{Launch: "videotestsrc ! video/x-raw,format=ARGB,width=64,height=48"},
		"black":     Test{Size: tiny, Pattern: Black, Live: notLive},
		"live":      Test{Size: tiny, FPS: 5000, Frames: 250},
	} {
		r := start(t, s)
		allocations := testing.AllocsPerRun(200, func() {
			f, err := r.Read(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			f.Release()
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations a frame", name, allocations)
		}
	}
}

func TestOpeningAndClosingLeaksNothing(t *testing.T) {
	video := encode(t, "a.mp4", "testsrc=s=64x48", "-f lavfi -i sine -t 1")
	sources := []pipeline.Source{
		File{Path: video},
		File{Path: video, Realtime: true, Loop: true},
		File{Path: encode(t, "a.png", "testsrc=s=64x48", "-frames 1 -pix_fmt gray16be"), Loop: true},
		File{Path: encode(t, "sound.mp4", "sine=d=1", "")},
		Test{Size: tiny},
		GStreamer{Launch: "videotestsrc is-live=true ! queue"},
		GStreamer{Launch: "videotestsrc ! fakesink"},
	}
	cycle := func(rounds int) (descriptors, threads int) {
		for round := range rounds {
			for _, s := range sources {
				r, err := s.Open(t.Context(), &pipeline.SourceEnv{})
				if err != nil {
					continue
				}
				if round%2 == 0 { // otherwise it closes while it is starting
					if f, err := r.Read(t.Context()); err == nil {
						f.Release()
					}
				}
				if err := r.Close(); err != nil {
					t.Fatal(err)
				}
			}
		}
		return entries(t, "/proc/self/fd"), entries(t, "/proc/self/task")
	}
	descriptors, threads := cycle(4)
	// Go and GLib both keep a few idle threads. A leak would be one for each round.
	if d, n := cycle(40); d > descriptors || n > threads+10 {
		t.Errorf("descriptors went from %d to %d, and threads from %d to %d", descriptors, d, threads, n)
	}
}

func entries(t *testing.T, dir string) int {
	list, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return len(list)
}

func BenchmarkRead(b *testing.B) {
	for name, s := range map[string]Test{
		"black-1080p": {Size: image.Pt(1920, 1080), Pattern: Black, Live: notLive},
		"moving-tiny": {Size: image.Pt(16, 16), Live: notLive},
	} {
		b.Run(name, func(b *testing.B) {
			r := start(b, s)
			b.ReportAllocs()
			for b.Loop() {
				f, err := r.Read(b.Context())
				if err != nil {
					b.Fatal(err)
				}
				f.Release()
			}
		})
	}
}

// The first picture races with the pipeline's change to PLAYING.
func TestOpeningNeverWaitsForAReader(t *testing.T) {
	for range 500 {
		r := start(t, Test{Size: image.Pt(2, 2), Live: notLive})
		next(t, r)
		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
