package video

import (
	"bytes"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

// Each picture has its number in its top left corner, as black and white cells.
const (
	numberBits, cell = 7, 16
	numbers          = 1 << numberBits
)

// stopwatch is a live source that notes when it gives each picture.
type stopwatch struct {
	rig.Source
	given *[numbers]atomic.Pointer[time.Time]
}

func newStopwatch(b *testing.B) stopwatch {
	raw := testkit.Tool(b, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=1280x720:r=30", "-frames:v", "128", "-f", "rawvideo", "-pix_fmt", "yuv420p", "-")
	var pictures []rig.Picture
	for n := range numbers {
		p := rig.NewPicture(frame.Format{Pixel: frame.I420, Size: image.Pt(1280, 720), Color: frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}})
		for _, plane := range p.Planes {
			raw = raw[copy(plane, raw):]
		}
		for y := range cell {
			for bit := range numberBits {
				copy(p.Planes[0][y*1280+bit*cell:], bytes.Repeat([]byte{byte(16 + n>>bit&1*219)}, cell))
			}
		}
		pictures = append(pictures, p)
	}
	s := stopwatch{liveSource(pictures...), new([numbers]atomic.Pointer[time.Time])}
	s.Amend = func(n int, _ *frame.Frame) { s.given[n%numbers].Store(new(time.Now())) }
	return s
}

// throughMediamtx feeds the pictures to ffmpeg, which encodes them as a stream stage does.
func (s stopwatch) throughMediamtx(b *testing.B) (url string) {
	pipe := filepath.Join(b.TempDir(), "frames")
	check(b, syscall.Mkfifo(pipe, 0o600))
	to, err := os.OpenFile(pipe, os.O_RDWR, 0)
	check(b, err)
	b.Cleanup(func() { check(b, to.Close()) })
	r, err := s.Open(b.Context(), nil)
	check(b, err)
	go func() {
		for f, err := r.Read(b.Context()); err == nil; f, err = r.Read(b.Context()) {
			for _, plane := range f.Planes {
				_, _ = to.Write(plane.Data) // it fails only at the end
			}
			f.Release()
		}
	}()
	return mediamtx.Start(b, mediamtx.Options{}).Publish("live", slices.Concat(
		strings.Fields("-probesize 32 -f rawvideo -pix_fmt yuv420p -s 1280x720 -framerate 30 -i"), []string{pipe},
		strings.Fields("-c:v libx264 -preset superfast -tune zerolatency -g 30 -b:v 2M -maxrate 2M -bufsize 1M -flush_packets 1"))...)
}

// BenchmarkStreamLatency times 720p30 from a source's giving a frame until an RTSP client has decoded it.
func BenchmarkStreamLatency(b *testing.B) {
	s := newStopwatch(b)
	ours := func(b *testing.B) string {
		address := freeAddress(b)
		onAir(b, s, Stream{Listen: address, Encoding: Encoding{Bitrate: "2M", Encoder: X264}})
		return "rtsp://" + address + "/live"
	}
	for _, transport := range []string{"tcp", "udp"} {
		b.Run("eglpipe/"+transport, func(b *testing.B) { s.measure(b, ours(b), transport) })
		b.Run("ffmpeg+mediamtx/"+transport, func(b *testing.B) { s.measure(b, s.throughMediamtx(b), transport) })
	}
}

func (s stopwatch) measure(b *testing.B, url, transport string) {
	const width = numberBits * cell
	launched := time.Now()
	corners := launch(b, "rtspsrc location="+url+" protocols="+transport+" latency=0 ! rtph264depay ! avdec_h264 max-threads=1 ! videocrop right=1168 bottom=704")
	next := func() int {
		rgb, n := readBytes(b, corners, 3*width*cell), 0
		for bit := range numberBits {
			n |= int(rgb[3*(cell/2*width+bit*cell+cell/2)+1]>>7) << bit
		}
		return n
	}
	next()
	first := time.Since(launched)
	for range 30 { // until a keyframe has come, the numbers may be wrong
		next()
	}
	var delays []time.Duration
	for b.Loop() {
		given := s.given[next()].Load()
		if given == nil {
			b.Fatal("the client shows a number that the source has not given")
		}
		delays = append(delays, time.Since(*given))
	}
	slices.Sort(delays)
	b.ReportMetric(first.Seconds()*1000, "first-ms")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
