package video

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
)

const smallBytes = 3 * 96 * 64

func TestPlayersSeeTheRightColoursOverTCPAndUDP(t *testing.T) {
	for _, c := range []struct {
		codec     Codec
		transport string
		color     frame.Color
	}{
		{H264, "tcp", full709},
		{H264, "udp", frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}},
		{H265, "tcp", frame.Color{Matrix: frame.BT601, Range: frame.FullRange}},
		{H265, "udp", frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}},
	} {
		t.Run(c.codec.String()+"/"+c.transport, func(t *testing.T) {
			t.Parallel()
			address := freeAddress(t) // and the next keyframe is beyond the test's patience
			onAir(t, liveSource(greenPicture(smallSize, c.color)), Stream{Listen: address, Encoding: Encoding{Codec: c.codec, KeyframeInterval: time.Minute}})
			url := "rtsp://" + address + "/live"
			gstreamer := launch(t, fmt.Sprintf("rtspsrc location=%s protocols=%s latency=0 ! rtp%sdepay ! %[3]sparse ! avdec_%[3]s", url, c.transport, c.codec))
			wantGreen(t, readBytes(t, gstreamer, 3*smallBytes), smallSize, 3)
			wantGreen(t, watch(t, 3, "-rtsp_transport", c.transport, "-i", url), smallSize, 3)
		})
	}
}

func TestAStreamOfOddSidesIsPaddedAndEncodedOnlyWhileItIsWatched(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	source := liveSource(greenPicture(image.Pt(1365, 717), full709))
	source.FPS = 15
	s := onAir(t, source, Stream{Listen: address})
	if notes := strings.Join(s.Plan().Stages[1].Notes, "\n"); !strings.Contains(notes, "padded from 1365x717 to 1366x718") {
		t.Errorf("the plan says %s", notes)
	}
	encoded := func() uint64 { // each is padded by one copy; this lets some frames pass first
		from := s.Stats().Stages["out0"].Frames
		s.await("frames", func() bool { return s.Stats().Stages["out0"].Frames > from+2 })
		return s.Stats().Edges[0].Copied
	}
	if n := encoded(); n != 1 {
		t.Errorf("%d frames were encoded for nobody, want the first alone", n)
	}
	wantGreen(t, watch(t, 1, "-rtsp_transport", "tcp", "-i", "rtsp://"+address+"/live"), image.Pt(1366, 718), 1)
	s.awaitLog("a client has left")
	if before, after := encoded(), encoded(); before < 2 || after != before {
		t.Errorf("%d frames were encoded until the client left, and %d since", before, after-before)
	}
}

func TestStreamsShareAnAddressAndKeepTheirOwnPasswords(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	s := onAir(t, liveSource(greenPicture(smallSize, full709)),
		Stream{Listen: address, Path: "open/"}, Stream{Listen: strings.TrimPrefix(address, "127.0.0.1"), Path: "/a/b", User: "pilot", Password: "p@ss#1!"})
	wantGreen(t, watch(t, 1, "-i", "rtsp://"+address+"/open"), smallSize, 1)
	wantGreen(t, watch(t, 1, "-i", "rtsp://pilot:p%40ss%231!@"+address+"/a/b"), smallSize, 1)
	gstreamer := launch(t, "rtspsrc location=rtsp://"+address+"/a/b user-id=pilot user-pw=p@ss#1! latency=0 ! rtph264depay ! h264parse ! avdec_h264")
	wantGreen(t, readBytes(t, gstreamer, smallBytes), smallSize, 1)

	if out, err := exec.CommandContext(t.Context(), "ffprobe", "-v", "error", "rtsp://pilot:wrong@"+address+"/a/b").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("401")) {
		t.Errorf("with a wrong password, ffprobe ends with %v: %s", err, out)
	}
	s.awaitLog("refused a wrong user or password")
	for _, c := range [][3]string{{"DESCRIBE", "/a/b", "401"}, {"SETUP", "/a/b/trackID=0", "401"}, {"DESCRIBE", "/other", "404"}} {
		if code, _, _ := dialViewer(t, address).ask(c[0], "rtsp://"+address+c[1], "Transport: RTP/AVP/TCP;unicast"); code != c[2] {
			t.Errorf("%s of %s gives %s, want %s", c[0], c[1], code, c[2])
		}
	}
	if shown := s.text() + fmt.Sprint(s.Plan()); strings.Contains(shown, "p@ss") {
		t.Errorf("the password is shown in %s", shown)
	}
}

func TestAStalledClientCostsOthersNothingAndResumesAtAKeyframe(t *testing.T) {
	t.Parallel()
	address, format := freeAddress(t), frame.Format{Pixel: frame.I420, Size: image.Pt(256, 192), Color: full709}
	s := onAir(t, liveSource(rig.Noise(format, 1), rig.Noise(format, 2), rig.Noise(format, 3)),
		Stream{Listen: address, Encoding: Encoding{Bitrate: "10M", KeyframeInterval: 300 * time.Millisecond}})
	stalled, healthy := playViewer(t, address, "/live"), playViewer(t, address, "/live")
	if !strings.Contains(healthy.sdp, "sprop-parameter-sets=Z") {
		t.Errorf("the description lacks the parameter sets: %s", healthy.sdp)
	}
	got := []seen{healthy.picture()}
	take := func() {
		last, p := got[len(got)-1], healthy.picture()
		if got = append(got, p); p.first != last.last+1 {
			t.Fatalf("packet %d follows %d", p.first, last.last)
		}
	}
	for !strings.Contains(s.text(), "cannot keep up") {
		take()
	}
	if n := strings.Count(s.text(), "cannot keep up"); n != 1 || !strings.Contains(s.text(), "may help\" stage=out0 client="+stalled.conn.LocalAddr().String()) {
		t.Fatal("the stalled client is not the only one that skips")
	}
	for range 15 {
		take()
	}
	// It has the same bytes, so there was one encode. Then comes its gap.
	first := stalled.picture()
	for !bytes.Equal(first.data, got[0].data) {
		first = stalled.picture()
	}
	for _, want := range got[1:] {
		p := stalled.picture()
		if skipped := int32((p.stamp - first.stamp) - (want.stamp - got[0].stamp)); skipped > 10 {
			if !p.key() {
				t.Error("the stalled client resumes with no keyframe")
			}
			return
		}
		if !bytes.Equal(p.data, want.data) {
			t.Fatal("the clients have different bytes for one picture")
		}
	}
	t.Error("the stalled client skipped nothing")
}

func TestClientsStayAcrossANewFormatAndAReload(t *testing.T) {
	t.Parallel()
	stream := Stream{Listen: freeAddress(t)}
	small, large := greenPicture(smallSize, full709), greenPicture(smallSize.Mul(2), full709)
	s := onAir(t, liveSource(small, small, small, large, large, large), stream)
	v := playViewer(t, stream.Listen, "/live")
	var packets []frame.Packet
	last := v.picture()
	take := func() {
		for range 12 {
			p := v.picture()
			if p.first != last.last+1 || int32(p.stamp-last.stamp) <= 0 {
				t.Fatalf("packet %d at %d follows %d at %d", p.first, p.stamp, last.last, last.stamp)
			}
			if last = p; p.key() || packets != nil {
				packets = append(packets, frame.Packet{Data: p.data})
			}
		}
	}
	take()
	check(t, s.Reload(streamGraph(liveSource(greenPicture(smallSize.Mul(3), full709)), stream)))
	take()
	take()
	widths := string(testkit.Tool(t, "ffprobe", "-v", "error", "-show_entries", "frame=width:frame_side_data=", "-of", "default=nw=1", savePackets(t, H264, packets)))
	for _, want := range []string{"width=96\n", "width=192\n", "width=288\n"} {
		if !strings.Contains(widths, want) {
			t.Errorf("the client saw no %s", want)
		}
	}
}

func TestPlainRTPNeedsNoListenerAndPlaysFromAnyKeyframe(t *testing.T) {
	for _, codec := range []Codec{H264, H265} {
		t.Run(codec.String(), func(t *testing.T) {
			t.Parallel()
			address, sdp := freeAddress(t), filepath.Join(t.TempDir(), "link.sdp")
			s := onAir(t, liveSource(greenPicture(smallSize, full709)),
				Stream{To: "rtp://" + address, SDP: sdp, Encoding: Encoding{Codec: codec, KeyframeInterval: 200 * time.Millisecond}})
			// It joins between keyframes, and complains until the next.
			out, err := exec.CommandContext(t.Context(), "timeout", "30", "ffmpeg", "-probesize", "32", "-protocol_whitelist", "file,udp,rtp", "-localaddr", "127.0.0.1", "-i", sdp,
				"-vf", "select=key", "-frames:v", "2", "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-").Output()
			check(t, err)
			wantGreen(t, out, smallSize, 2)

			_, port, _ := net.SplitHostPort(address) // with no SDP, as QGroundControl does
			gstreamer := launch(t, fmt.Sprintf("udpsrc address=127.0.0.1 port=%s caps=application/x-rtp,media=video,clock-rate=90000,payload=96,encoding-name=%s ! rtp%sdepay ! %[3]sparse ! avdec_%[3]s",
				port, strings.ToUpper(codec.String()), codec))
			wantGreen(t, readBytes(t, gstreamer, 2*smallBytes), smallSize, 2)
			if strings.Contains(s.text(), "WARN") {
				t.Error("there is a warning")
			}
		})
	}
}

func TestACopyStartsANewClientAtOnceAndOutlastsItsCamera(t *testing.T) {
	t.Parallel()
	camera, address := mediamtx.Start(t, mediamtx.Options{}), freeAddress(t)
	// Keyframes come for two seconds, so that the source can start, and then no more.
	url := camera.Publish("cam", append(mediamtx.Live("color=0x20C040:s=96x64:r=30", "h264"), "-g", "100000", "-force_key_frames", "expr:lt(n,90)*not(mod(n,10))")...)
	s := onAir(t, capture.RTSP{URL: url}, Stream{Listen: address, Encoding: Encoding{Codec: Copy}})
	early := playViewer(t, address, "/live")
	for since := 0; since < 30; since++ {
		if early.picture().key() {
			since = 0
		}
	}

	late := playViewer(t, address, "/live")
	first := late.picture()
	if !first.key() {
		t.Fatal("a new client starts with no keyframe")
	}
	// The second since then passes at ten times the speed, and then the camera's rate returns.
	last := late.picture()
	if step := last.stamp - first.stamp; step < 200 || step > 400 {
		t.Errorf("the first step is %d ticks, want 300", step)
	}
	for step := uint32(0); step < 2900; {
		p := late.picture()
		step, last = p.stamp-last.stamp, p
	}
	wantGreen(t, watch(t, 5, "-rtsp_transport", "udp", "-i", "rtsp://"+address+"/live"), smallSize, 5)
	if edge := s.Stats().Edges[0]; edge.Copied != 0 {
		t.Errorf("%d frames were copied", edge.Copied)
	}

	camera.Restart()
	for p := last; !p.key(); last = p {
		if p = late.picture(); int32(p.stamp-last.stamp) <= 0 {
			t.Fatalf("time goes from %d to %d", last.stamp, p.stamp)
		}
	}
}

func TestWrongStreamSettingsSayWhatToDo(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { check(t, taken.Close()) }()
	free := freeAddress(t)
	for keys, want := range map[string]string{
		"listen: 'rtsp://127.0.0.1:8554/cam'":     "the path has its own key",
		"listen: 99999":                           "from 1 to 65535",
		"path: /my cam":                           "only letters",
		"to: '127.0.0.1:5600'":                    "rtp://HOST:PORT",
		"to: 'rtp://127.0.0.1'":                   "rtp://HOST:PORT",
		"to: 'rtp://127.0.0.1:5600', path: /a":    "path is for an RTSP server",
		"sdp: a.sdp":                              "set to",
		"user: pilot":                             "needs a password",
		"password: secret":                        "needs a user",
		"bitrate: 2000":                           "such as 2M",
		"bitrate: fast":                           "such as 2M",
		"keyframe_interval: 30":                   "a duration with its unit",
		"encoder: x265enc":                        "set codec: h265",
		"encoder: x264":                           "x264enc",
		"codec: copy, bitrate: 2M":                "no effect with codec: copy",
		"codec: copy":                             "cam has none; read an rtsp source directly",
		"encoder: nvv4l2h264enc":                  "install nvidia-l4t-gstreamer",
		"listen: '" + taken.Addr().String() + "'": "is in use",
		"listen: '" + free + "'}\n  two: {type: stream, from: cam, listen: '" + free + "'":            "give each its own path",
		"codec: h264}\n  file: {type: test, live: false}\n  two: {type: stream, from: file, path: /b": "realtime: true",
	} {
		file := filepath.Join(t.TempDir(), "p.yaml")
		check(t, os.WriteFile(file, []byte("backend: cpu\nstages:\n  cam: {type: test, size: 64x48}\n  out: {type: stream, from: cam, "+keys+"}\n"), 0o600))
		g, err := pipeline.Load(file, []pipeline.Stage{capture.Test{}, Stream{}})
		if err == nil {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			err = g.Run(ctx)
			cancel()
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "p.yaml:") {
			t.Errorf("%s gives %v, want a line and %q", keys, err, want)
		}
	}
}

func TestAddressesAndBitratesAreReadAsUsersWriteThem(t *testing.T) {
	for listen, want := range map[string]string{
		"": "127.0.0.1:8554", "9000": "127.0.0.1:9000", ":9000": "127.0.0.1:9000", "LocalHost:9000": "127.0.0.1:9000",
		"0.0.0.0:554": "0.0.0.0:554", "[::1]:9000": "[::1]:9000",
	} {
		if got, err := (Stream{Listen: listen}).address(); got != want {
			t.Errorf("listen %q is %q, %v; want %s", listen, got, err, want)
		}
	}
	for text, want := range map[string]int{"2M": 2e6, "2m": 2e6, "500k": 5e5, "500 K": 5e5, "1.5Mbps": 15e5, "2.3 Mbit/s": 23e5, "750000": 75e4, "1G": 0, "2MB": 0, "-1M": 0} {
		if got, err := (Encoding{Bitrate: text}).bitrate(); got != want || (err == nil) != (want > 0) {
			t.Errorf("bitrate %q is %d, %v; want %d", text, got, err, want)
		}
	}
}
