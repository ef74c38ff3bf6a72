package capture

import (
	"context"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
	"github.com/eglpipe/eglpipe/pipeline"
)

// usage counts goroutines, threads and descriptors.
func usage(t testing.TB) [3]int {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		t.Fatal(err)
	}
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return [3]int{runtime.NumGoroutine(), len(threads), len(descriptors)}
}

func TestANetworkCameraThatIsAbsentRestartsOrFreezesComesBack(t *testing.T) {
	for _, transport := range []Transport{TCP, UDP} {
		t.Run(transport.String(), func(t *testing.T) {
			server := mediamtx.New(t, mediamtx.Options{})
			v := keepVigil(t, RTSP{URL: server.Publish("cam", smallCamera()...), Transport: transport}, 500*time.Millisecond)
			v.failure()
			server.Start()
			v.frames(3)

			server.Stop()
			v.failure()
			server.Start()
			v.frames(3)

			server.Freeze()
			v.failure()
			server.Thaw()
			v.frames(3)
		})
	}
}

func TestReconnectingLeaksNothing(t *testing.T) {
	server := mediamtx.Start(t, mediamtx.Options{})
	url := server.Publish("cam", append(smallCamera(), "-g", "2")...)
	round := func(transport Transport) {
		r, err := RTSP{URL: url, Transport: transport}.Open(t.Context(), &pipeline.SourceEnv{})
		if err != nil {
			t.Fatal(err)
		}
		next(t, r)
		if transport == TCP { // It closes, and gives up an opening, without an answer.
			server.Freeze()
			defer server.Thaw()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			_, err := RTSP{URL: url}.Open(ctx, &pipeline.SourceEnv{})
			wantError(t, err, context.DeadlineExceeded.Error())
		}
		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
	}
	round(TCP)
	before := usage(t)
	for i := range 24 {
		round([]Transport{TCP, UDP}[i%2])
	}
	// Go and GLib keep a few idle threads, and a goroutine may be on its way out.
	if after := usage(t); after[0] > before[0]+2 || after[1] > before[1]+8 || after[2] > before[2] {
		t.Errorf("goroutines, threads and descriptors went from %v to %v", before, after)
	}
}

// BenchmarkCameraReturns times the first frame from when a camera can be read again. The camera
// sends 720p at 30 fps with a keyframe each second, and has been away for 3 to 4 s.
func BenchmarkCameraReturns(b *testing.B) {
	for _, fault := range []string{"restart", "freeze"} {
		for _, transport := range []Transport{TCP, UDP} {
			b.Run(fault+"/"+transport.String(), func(b *testing.B) {
				server := mediamtx.Start(b, mediamtx.Options{})
				url := server.Publish("cam", looped(encode(b, "clip.mp4", "testsrc2=s=1280x720:r=30:d=4", "-g 30 -bf 0 -preset veryfast -b:v 2M"))...)
				v := keepVigil(b, RTSP{URL: url, Transport: transport}, 0)
				leave, comeBack := server.Stop, server.Start
				if fault == "freeze" {
					leave, comeBack = server.Freeze, server.Thaw
				}
				var waits []float64
				for b.Loop() {
					v.frames(10)
					leave()
					time.Sleep(3*time.Second + time.Duration(len(waits)*370%1000)*time.Millisecond)
					comeBack()
					back := time.Now()
					v.frames(1)
					waits = append(waits, time.Since(back).Seconds())
				}
				slices.Sort(waits)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(waits[len(waits)/2], "s-median")
				b.ReportMetric(waits[len(waits)-1], "s-worst")
			})
		}
	}
}
