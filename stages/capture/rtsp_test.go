package capture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
	"github.com/eglpipe/eglpipe/pipeline"
)

// looped are ffmpeg's arguments to send a file for ever, in packets that the server passes on as they are.
func looped(path string) []string {
	return []string{"-re", "-stream_loop", "-1", "-i", path, "-c", "copy", "-pkt_size", "1200"}
}

func smallCamera() []string { return mediamtx.Live("testsrc2=s=160x120:r=50", "h264") }

// receive reads frames, and keeps their packets.
func receive(t *testing.T, r pipeline.Reader, count int, pause time.Duration) (shots []shot, packets []frame.Packet) {
	t.Helper()
	var last frame.Meta
	for n := range count {
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if age := time.Since(f.Captured); n > 0 && (f.Time <= last.Time || f.Captured.Before(last.Captured)) || age < 0 || age > time.Minute {
			t.Errorf("frame %d has %+v after %+v", n, f.Meta, last)
		}
		s := shot{Format: f.Format, time: f.Time}
		if !r.Info().NoPixels {
			s = snap(f)
		}
		last, shots, packets = f.Meta, append(shots, s), append(packets, f.Packets...)
		f.Release()
		time.Sleep(pause)
	}
	for i, p := range packets {
		if i == 0 && !p.Key || i > 0 && p.DTS <= packets[i-1].DTS || p.DTS > p.PTS {
			t.Errorf("packet %d has the times %v and %v, and its key is %v", i, p.PTS, p.DTS, p.Key)
		}
	}
	return shots, packets
}

// replay returns ffmpeg's frames of the packets.
func replay(t *testing.T, codec frame.Codec, packets []frame.Packet, pixel string) []byte {
	var stream []byte
	for _, p := range packets {
		stream = append(stream, p.Data...)
	}
	return decode(t, save(t, filepath.Join(t.TempDir(), "packets."+codec.String()), stream), pixel)
}

func TestANetworkCamerasFramesAndPacketsAreFFmpegs(t *testing.T) {
	const source, frameBytes, x265 = "testsrc2=s=160x120:r=50:d=0.8", 160 * 120 * 3 / 2, "-c:v libx265 -g 10 -x265-params log-level=error:"
	server := mediamtx.Start(t, mediamtx.Options{})
	for name, c := range map[string]struct {
		options   string
		codec     frame.Codec
		transport Transport
		pause     time.Duration
	}{
		"h264 with sound":         {"-f lavfi -i sine=d=0.8 -map 1 -map 0 -c:a aac -g 10 -bf 0", frame.H264, AutoTransport, 0},
		"h264 with B-frames":      {"-g 10 -bf 3 -b_strategy 0", frame.H264, UDP, 0},
		"h264 to a slow reader":   {"-g 10 -bf 0", frame.H264, TCP, 45 * time.Millisecond},
		"h265":                    {x265 + "bframes=0", frame.H265, UDP, 0},
		"h265 with an open group": {x265 + "bframes=3:b-adapt=0:open-gop=1", frame.H265, TCP, 0},
	} {
		t.Run(name, func(t *testing.T) {
			path := encode(t, "clip.mp4", source, c.options)
			want := decode(t, path, "yuv420p")
			r := start(t, RTSP{URL: server.Publish("cam", looped(path)...), Transport: c.transport})
			shots, packets := receive(t, r, 15, c.pause)
			replayed := replay(t, c.codec, packets, "yuv420p")
			var shown []time.Duration
			for _, p := range packets {
				shown = append(shown, p.PTS)
			}
			slices.Sort(shown)
			if len(replayed) != len(packets)*frameBytes || r.Info().Codec != c.codec || !r.Info().Live {
				t.Fatalf("%d packets gave %d frames, with %+v", len(packets), len(replayed)/frameBytes, r.Info())
			}
			for i, s := range shots {
				at, found := slices.BinarySearch(shown, s.time)
				if !found || !bytes.Contains(want, s.pixels) || !bytes.Equal(replayed[at*frameBytes:][:frameBytes], s.pixels) {
					t.Errorf("frame %d, at %v, is not the clip's or not its packet's, among %v", i, s.time, shown)
				}
			}
			if dropped := int(r.Progress().DriverDropped); c.pause > 0 && (len(packets) <= len(shots) || dropped < len(packets)-len(shots)) {
				t.Errorf("%d frames came with %d packets, and %d count as dropped", len(shots), len(packets), dropped)
			}
		})
	}
}

func TestANetworkCamerasColoursAreRightWithAndWithoutDecoding(t *testing.T) {
	server := mediamtx.Start(t, mediamtx.Options{})
	for _, c := range []struct{ codec, scale, tags, want string }{
		{"h264", "bt709:out_range=pc,format=yuv420p", "-colorspace bt709 -color_range pc", "i420 160x120 bt709 full"},
		{"h264", "bt601:out_range=pc,format=yuv420p", "-color_range pc", "i420 160x120 bt601 full"},
		{"h265", "bt709:out_range=tv,format=yuv420p", "-colorspace bt709", "i420 160x120 bt709 limited"},
		{"mjpeg", "bt601:out_range=pc,format=yuvj420p", "", "i420 160x120 bt601 full"},
	} {
		graph := "color=0x20C040:s=160x120:r=50,format=rgb24,scale=out_color_matrix=" + c.scale
		camera := RTSP{URL: server.Publish("cam", append(mediamtx.Live(graph, c.codec), strings.Fields(c.tags)...)...)}
		got := next(t, start(t, camera))
		if got.String() != c.want {
			t.Errorf("%+v gave %s", c, got.Format)
		}
		// The equations of BT.601 and BT.709 for (32, 192, 64).
		yuv := map[string][]byte{"bt709 full": {149, 82, 54}, "bt601 full": {130, 91, 58}, "bt709 limited": {144, 88, 63}}
		wantBytes(t, []byte{got.pixels[0], got.pixels[160*120], got.pixels[160*120*5/4]}, yuv[c.want[len("i420 160x120 "):]], 3)

		r, err := camera.Open(t.Context(), &pipeline.SourceEnv{NoPixels: true})
		if err != nil {
			t.Fatal(err)
		}
		shots, packets := receive(t, r, 3, 0)
		if err := r.Close(); err != nil || !r.Info().NoPixels || shots[0].Format != got.Format || len(packets) != 3 {
			t.Errorf("without pixels, %+v gave %s, %d packets and %v", c, shots[0].Format, len(packets), err)
		}
		wantBytes(t, replay(t, r.Info().Codec, packets, "gray")[3*160*120-1:], []byte{map[frame.ColorMatrix]byte{frame.BT709: 149, frame.BT601: 130}[got.Color.Matrix]}, 3)
	}
}

func TestANetworkCameraMayChangeItsSize(t *testing.T) {
	var stream []byte
	sizes := map[image.Point][]byte{{160, 120}: nil, {96, 64}: nil}
	for size := range sizes {
		path := encode(t, "part.h264", fmt.Sprintf("testsrc2=s=%dx%d:r=50:d=0.2", size.X, size.Y), "-bf 0")
		stream, sizes[size] = append(stream, load(t, path)...), decode(t, path, "yuv420p")
	}
	joined := save(t, filepath.Join(t.TempDir(), "joined.h264"), bytes.Repeat(stream, 100))
	r := start(t, RTSP{URL: mediamtx.Start(t, mediamtx.Options{}).Publish("cam", "-re", "-r", "50", "-i", joined, "-c", "copy")})
	for changes, last := 0, next(t, r); changes < 3; {
		got := next(t, r)
		if !bytes.Contains(sizes[got.Size], got.pixels) || got.time <= last.time {
			t.Fatalf("a frame of %v at %v is not the clip's", got.Size, got.time)
		}
		if got.Size != last.Size {
			changes++
		}
		last = got
	}
}

func TestLatencyHoldsFramesAndCountsInTheirAge(t *testing.T) {
	const latency = 300 * time.Millisecond
	r := start(t, RTSP{URL: mediamtx.Start(t, mediamtx.Options{}).Publish("cam", smallCamera()...), Latency: latency})
	for range 5 {
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if age := time.Since(f.Captured); age < latency {
			t.Errorf("a frame is only %v old", age)
		}
		f.Release()
	}
	wantText(t, fmt.Sprint(r.Info().Notes), "h264 over TCP, held for up to 300ms", "decoded by")
}

func TestOnlyWhatWillNotPassIsBlamedOnAKey(t *testing.T) {
	server := mediamtx.Start(t, mediamtx.Options{TCPOnly: true})
	for _, c := range []struct {
		RTSP
		key, text string
	}{
		{RTSP{URL: mediamtx.New(t, mediamtx.Options{}).URL("cam")}, "", "nothing listens"},
		{RTSP{URL: server.URL("unpublished")}, "", "no stream at this path"},
		{RTSP{URL: server.Publish("sound", "-re", "-f", "lavfi", "-i", "sine", "-c:a", "aac")}, "url", "only audio (mpeg4-generic/44100/1)"},
		{RTSP{URL: server.Publish("cam", smallCamera()...), Transport: UDP}, "transport", "refuses this transport"},
		{RTSP{URL: server.URL("cam"), Password: "alone"}, "password", "needs a user"},
		{RTSP{URL: server.Addr}, "url", "must start with rtsp://"},
	} {
		_, err := try(t, c.RTSP)
		wantError(t, err, c.text)
		if keyed, ok := errors.AsType[*pipeline.KeyError](err); ok != (c.key != "") || ok && keyed.Key != c.key {
			t.Errorf("%v should blame %q", err, c.key)
		}
	}
}

func TestANetworkCameraCanBeAssumed(t *testing.T) {
	calibration := save(t, filepath.Join(t.TempDir(), "front.yaml"), []byte("image_width: 640\nimage_height: 480\ndistortion_model: plumb_bob\n"+
		"camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}\ndistortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}\n"))
	format, info, err := RTSP{Common: Common{Calibration: calibration}}.Assume(&pipeline.Machine{})
	if err != nil || format.String() != "i420 640x480 bt601 limited" || !info.Live || info.Codec != frame.H264 {
		t.Errorf("got %s, %+v and %v", format, info, err)
	}
}
