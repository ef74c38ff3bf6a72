package blackbox_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

func flownAt(milliseconds ...int) flown {
	f := flownGray(len(milliseconds))
	for _, ms := range milliseconds {
		f.captures = append(f.captures, time.Duration(ms)*time.Millisecond)
	}
	return f
}

// openPaced returns a real-time replay whose first frame has been taken, as for a plan.
func openPaced(t *testing.T, path, topic string) pipeline.Reader {
	reader, err := blackbox.Replay{Path: path, Topic: topic, Realtime: true}.Open(t.Context(), &pipeline.SourceEnv{Name: topic})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	f, err := reader.Read(t.Context())
	if err != nil || !reader.Info().Live {
		t.Fatal(err, reader.Info())
	}
	f.Release()
	return reader
}

func TestRealTimeKeepsCamerasInStepAndSkipsSilence(t *testing.T) {
	path := fly(t, blackbox.Blackbox{}, map[string]pipeline.Stage{
		"a": flownAt(0, 100, 1100, 2100, 3100, 60_000, 60_100),
		"b": flownAt(30, 130, 3000, 60_050, 90_000),
	})
	want := map[string][]time.Duration{"a": {100, 1100, 2100, 3100, 3200, 3300}, "b": {130, 3000, 3250, 3400}}
	synctest.Test(t, func(t *testing.T) {
		readers := map[string]pipeline.Reader{"b": openPaced(t, path, "b")}
		time.Sleep(time.Second) // a slow start
		readers["a"] = openPaced(t, path, "a")
		time.Sleep(5 * time.Second)
		start := time.Now()
		var all sync.WaitGroup
		for name, reader := range readers {
			all.Go(func() {
				var got []time.Duration
				f, err := reader.Read(t.Context())
				for ; err == nil; f, err = reader.Read(t.Context()) {
					if got = append(got, time.Since(start)/time.Millisecond); time.Since(f.Captured) != 0 {
						t.Errorf("%s: a frame is %v old as it falls due", name, time.Since(f.Captured))
					}
					f.Release()
				}
				if !errors.Is(err, io.EOF) || !slices.Equal(got, want[name]) {
					t.Errorf("%s: frames came after %d ms, then %v; want %d", name, got, err, want[name])
				}
			})
		}
		all.Wait()
	})
}

func TestRealTimeDropsWhatASlowReaderMisses(t *testing.T) {
	source := flownGray(1)
	source.Frames = 90
	path := flyOne(t, blackbox.Blackbox{}, source)
	synctest.Test(t, func(t *testing.T) {
		reader, given := openPaced(t, path, "cam"), 1
		for f, err := reader.Read(t.Context()); err == nil; f, err = reader.Read(t.Context()) {
			if age := time.Since(f.Captured); age > 250*time.Millisecond {
				t.Errorf("a frame is %v old", age)
			}
			given++
			f.Release()
			time.Sleep(200 * time.Millisecond)
		}
		if dropped := int(reader.Progress().DriverDropped); given+dropped != 90 || given > 20 {
			t.Errorf("got %d frames and %d drops", given, dropped)
		}
	})
}

// fickle ends after some looks at it.
type fickle struct {
	context.Context
	looks int
}

func (f *fickle) Err() error {
	if f.looks--; f.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestACancelledReadLosesNoFrame(t *testing.T) {
	const frames = 20
	b := &bag{Messages: grayClip("/cam/image_raw", 0, frames)}
	writeBags(t, b)
	for _, path := range []string{b.Path, flyOne(t, blackbox.Blackbox{}, flownGray(frames))} {
		for _, realtime := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				reader, err := blackbox.Replay{Path: path, Realtime: realtime}.Open(t.Context(), &pipeline.SourceEnv{})
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = reader.Close() }()
				random, given, cancelled := rand.New(rand.NewPCG(5, 6)), 0, 0
				for {
					ctx, stop := context.WithTimeout(t.Context(), 7*time.Millisecond)
					if !realtime {
						ctx = &fickle{ctx, random.IntN(5)}
					}
					f, err := reader.Read(ctx)
					if stop(); errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
						cancelled++
						continue
					}
					if err != nil {
						break
					}
					if !equalPictures(rig.Snapshot(f), rig.Noise(smallGray, byte(given))) {
						t.Errorf("frame %d is another", given)
					}
					given++
					f.Release()
				}
				if given != frames || cancelled < frames/2 {
					t.Errorf("got %d frames between %d cancelled reads", given, cancelled)
				}
			})
		}
	}
}
