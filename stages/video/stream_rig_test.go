package video

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"image"
	"io"
	"log/slog"
	"net"
	"net/textproto"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pion/rtp"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// patience is how long a test waits for what must come. It is no goal for speed.
const patience = 30 * time.Second

var (
	smallSize = image.Pt(96, 64)
	full709   = frame.Color{Matrix: frame.BT709, Range: frame.FullRange}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeAddress(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, l.Close())
	return l.Addr().String()
}

func liveSource(pictures ...rig.Picture) rig.Source {
	return rig.Source{Pictures: pictures, Frames: 1 << 30, Live: true}
}

func streamGraph(source pipeline.Stage, streams ...Stream) *pipeline.Graph {
	g := pipeline.New()
	g.Backend = pipeline.CPU
	in := g.Add("in", source)
	for i, s := range streams {
		g.Add("out"+strconv.Itoa(i), s, in)
	}
	return g
}

// station is a run that ends with its test, and its log.
type station struct {
	testing.TB
	*pipeline.Run
	mu   sync.Mutex
	said strings.Builder
}

func (s *station) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.said.Write(p)
}

func (s *station) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.said.String()
}

// onAir returns once each stream has had a frame.
func onAir(t testing.TB, source pipeline.Stage, streams ...Stream) *station {
	s := &station{TB: t}
	s.Run = streamGraph(source, streams...).Start(context.Background(), pipeline.Options{Log: slog.New(slog.NewTextHandler(s, nil))})
	t.Cleanup(func() {
		s.Stop()
		if err := s.Wait(); err != nil || t.Failed() {
			t.Errorf("the run ended with %v, and said:\n%s", err, s.text())
		}
	})
	for i := range streams {
		s.await("a frame", func() bool { return s.Stats().Stages["out"+strconv.Itoa(i)].Frames > 0 })
	}
	return s
}

func (s *station) await(what string, is func() bool) {
	s.Helper()
	for start := time.Now(); !is(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

func (s *station) awaitLog(text string) {
	s.Helper()
	s.await(text, func() bool { return strings.Contains(s.text(), text) })
}

// watch has ffmpeg decode some frames to RGB. Any damage is a failure.
func watch(t testing.TB, frames int, input ...string) []byte {
	t.Helper()
	return testkit.Tool(t, "timeout", append(append([]string{"30", "ffmpeg", "-v", "error", "-xerror", "-probesize", "32", "-threads", "1"}, input...),
		"-frames:v", strconv.Itoa(frames), "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")...)
}

// launch starts a GStreamer source, and returns its frames as RGB. They go by way of 16 bits,
// since the direct conversion is up to 5 too dark.
func launch(t testing.TB, source string) io.Reader {
	testkit.Tool(t, "gst-launch-1.0", "--version")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	cmd := exec.CommandContext(ctx, "gst-launch-1.0", strings.Fields("-q "+source+" ! videoconvert ! video/x-raw,format=ARGB64 ! videoconvert dither=none ! video/x-raw,format=RGB ! fdsink sync=false")...)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed
	})
	return out
}

func readBytes(t testing.TB, r io.Reader, n int) []byte {
	t.Helper()
	data := make([]byte, n)
	_, err := io.ReadFull(r, data)
	check(t, err)
	return data
}

// viewer is an RTSP client over TCP that reads only when it is told to.
type viewer struct {
	testing.TB
	conn    net.Conn
	in      *textproto.Reader
	session string
	sdp     string
}

func dialViewer(t testing.TB, address string) *viewer {
	conn, err := net.Dial("tcp", address)
	check(t, err)
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { _ = conn.Close() })
	return &viewer{TB: t, conn: conn, in: textproto.NewReader(bufio.NewReader(conn))}
}

func (v *viewer) ask(method, url string, headers ...string) (code string, h textproto.MIMEHeader, body string) {
	v.Helper()
	if v.session != "" {
		headers = append(headers, "Session: "+v.session)
	}
	_, err := fmt.Fprintf(v.conn, "%s %s RTSP/1.0\r\n%s\r\n\r\n", method, url, strings.Join(append(headers, "CSeq: 1"), "\r\n"))
	check(v, err)
	line, err := v.in.ReadLine()
	check(v, err)
	h, err = v.in.ReadMIMEHeader()
	check(v, err)
	length, _ := strconv.Atoi(h.Get("Content-Length"))
	return strings.Fields(line)[1], h, string(readBytes(v, v.in.R, length))
}

func playViewer(t testing.TB, address, path string) *viewer {
	t.Helper()
	v := dialViewer(t, address)
	described, h, sdp := v.ask("DESCRIBE", "rtsp://"+address+path, "Accept: application/sdp")
	base := h.Get("Content-Base")
	setUp, h, _ := v.ask("SETUP", base+"trackID=0", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
	v.session, _, _ = strings.Cut(h.Get("Session"), ";")
	if played, _, _ := v.ask("PLAY", base, "Range: npt=0.000-"); described+setUp+played != "200200200" {
		t.Fatalf("DESCRIBE, SETUP and PLAY give %s, %s and %s", described, setUp, played)
	}
	v.sdp = sdp
	return v
}

// seen is one H.264 picture, as it came.
type seen struct {
	data        []byte // in Annex B form
	stamp       uint32
	first, last uint16 // its packets' numbers
}

func (s seen) key() bool { return bytes.Contains(s.data, []byte{0, 0, 1, 0x65}) }

// picture reads up to a packet with the marker, and undoes RFC 6184.
func (v *viewer) picture() (s seen) {
	v.Helper()
	for {
		head := readBytes(v, v.in.R, 4)
		data := readBytes(v, v.in.R, int(head[2])<<8|int(head[3]))
		if head[1] != 0 {
			continue // RTCP
		}
		var p rtp.Packet
		check(v, p.Unmarshal(data))
		if s.stamp, s.last = p.Timestamp, p.SequenceNumber; s.data == nil {
			s.first = s.last
		}
		switch b := p.Payload; b[0] & 31 {
		case 24:
			for b = b[1:]; len(b) > 0; {
				n := int(b[0])<<8 | int(b[1])
				s.data, b = append(append(s.data, 0, 0, 1), b[2:2+n]...), b[2+n:]
			}
		case 28:
			if b[1]&0x80 != 0 {
				s.data = append(s.data, 0, 0, 1, b[0]&0xe0|b[1]&31)
			}
			s.data = append(s.data, b[2:]...)
		default:
			s.data = append(append(s.data, 0, 0, 1), b...)
		}
		if p.Marker {
			return s
		}
	}
}
