package mavlink

import (
	"context"
	"image"
	"log/slog"
	"math"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/monotonic"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 20 * time.Second

var (
	theAutopilot = wire.Sender{System: 1, Component: 1}
	forward      = frame.Mount{Rotation: frame.Matrix{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}}
	below        = frame.Target{Valid: true, Direction: [3]float64{0, 0, 1}}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func near(got []float32, want ...float64) bool {
	for i := range want {
		if !(math.Abs(float64(got[i])-want[i]) < 1e-4) {
			return false
		}
	}
	return true
}

// journal is a log that a test may read.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(b []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(b)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) has(text string) bool { return strings.Contains(j.String(), text) }

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

// desk is an outbox with no line.
type desk struct {
	*outbox
	log journal
}

func newDesk(a Autopilot, line port.Address) *desk {
	d := &desk{}
	d.outbox = newOutbox(MAVLink{Autopilot: a}, line, &pipeline.Vehicle{}, &losses{log: d.log.logger()}, nil)
	return d
}

func shot(source string, at time.Time, mount *frame.Mount, r frame.Results) *frame.Frame {
	return &frame.Frame{Meta: frame.Meta{Source: source, Captured: at, Time: at.Sub(monotonic.Zero()), View: &frame.View{Mount: mount}}, Results: r}
}

// send returns the message for results that are captured and sent at one time.
func (d *desk) send(at time.Time, mount *frame.Mount, r frame.Results) wire.Message {
	d.post(shot("cam", at, mount, r))
	m, _ := d.take(at)
	return m
}

// finder is a stage that makes results up.
type finder func(f *frame.Frame)

func (finder) Spec() pipeline.Spec { return pipeline.Spec{Type: "finder"} }

func (f finder) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Passes: true, Work: pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		f(out)
		return nil
	})}, nil
}

func pictures(frames int, live bool) rig.Source {
	return rig.Source{Pictures: []rig.Picture{rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(8, 8)})}, Frames: frames, Live: live, FPS: 200}
}

// fly runs a live camera into the stage until the test ends.
func fly(t *testing.T, m MAVLink, find finder) (*pipeline.Run, *journal) {
	g, log := pipeline.New(), &journal{}
	g.Add("out", m, g.Add("find", find, g.Add("cam", pictures(math.MaxInt, true))))
	r := g.Start(context.Background(), pipeline.Options{Log: log.logger()})
	t.Cleanup(func() {
		r.Stop()
		if err := r.Wait(); err != nil || t.Failed() {
			t.Errorf("the run gave %v, and this log:\n%v", err, log)
		}
	})
	return r, log
}

func seeTarget(f *frame.Frame) { f.Results.Target = below }

// peer is the other end of a line.
type peer struct {
	t    *testing.T
	conn interface {
		Read([]byte) (int, error)
		SetReadDeadline(time.Time) error
	}
	write  func([]byte) (int, error)
	parser wire.Parser
	found  []wire.Packet
}

// listener reads on a free port, and answers whoever has written last.
type listener struct {
	*net.UDPConn
	from net.Addr
}

func (l *listener) Read(b []byte) (int, error) {
	n, from, err := l.ReadFrom(b)
	if err == nil {
		l.from = from
	}
	return n, err
}

func listen(t *testing.T) (*peer, *listener) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	l := &listener{UDPConn: conn}
	return &peer{t: t, conn: l, write: func(b []byte) (int, error) { return l.WriteTo(b, l.from) }}, l
}

func (l *listener) url(scheme string) string { return scheme + "://" + l.LocalAddr().String() }

func (p *peer) say(from wire.Sender, m wire.Message) { _, _ = p.write(wire.Append(nil, from, 0, m)) }

// within fills m from the next packet of its kind, and passes over all others.
func (p *peer) within(limit time.Duration, m wire.Message) bool {
	data := make([]byte, 4096)
	must(p.t, p.conn.SetReadDeadline(time.Now().Add(limit)))
	for {
		for len(p.found) > 0 {
			packet := p.found[0]
			if p.found = p.found[1:]; packet.ID == m.ID() {
				packet.Decode(m)
				return true
			}
		}
		n, err := p.conn.Read(data)
		if err != nil {
			return false
		}
		p.parser.Feed(data[:n], func(packet *wire.Packet) { p.found = append(p.found, *packet) })
	}
}

func (p *peer) await(m wire.Message) {
	p.t.Helper()
	if !p.within(patience, m) {
		p.t.Fatalf("no %T came", m)
	}
}
