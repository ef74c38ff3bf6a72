package nats

import (
	"context"
	"image"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	gonats "github.com/nats-io/nats.go"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

var tiny = frame.Format{Pixel: frame.Gray8, Size: image.Pt(33, 17)}

const forEver = 1 << 30

func noise(f frame.Format, count int) (pictures []rig.Picture) {
	for i := range count {
		pictures = append(pictures, rig.Noise(f, byte(i)))
	}
	return pictures
}

func camera(f frame.Format, fps float64) rig.Source {
	return rig.Source{Pictures: noise(f, 7), Frames: forEver, FPS: fps, Live: true, Pad: 3}
}

func file(f frame.Format, frames int) rig.Source {
	return rig.Source{Pictures: noise(f, 7), Frames: frames}
}

// row is a graph of stages that each read the one before. They are named a, b, c and so on.
func row(stages ...pipeline.Stage) *pipeline.Graph {
	g := pipeline.New()
	var from []pipeline.Input
	for i, s := range stages {
		from = []pipeline.Input{g.Add(string(rune('a'+i)), s, from...)}
	}
	return g
}

func start(t testing.TB, g *pipeline.Graph) *pipeline.Run {
	var o pipeline.Options
	if testing.Verbose() {
		o.Log = slog.New(slog.NewTextHandler(os.Stderr, nil)).With("test", t.Name())
	}
	r := g.Start(t.Context(), o)
	t.Cleanup(func() { <-r.Done() })
	return r
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func result(t testing.TB, r *pipeline.Run) error {
	t.Helper()
	select {
	case <-r.Done():
	case <-time.After(30 * time.Second):
		t.Fatalf("the run does not end: %+v", r.Stats())
	}
	return r.Wait()
}

func finish(t testing.TB, runs ...*pipeline.Run) {
	t.Helper()
	for _, r := range runs {
		must(t, result(t, r))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func drops(r *pipeline.Run, to, reason string) (count uint64) {
	for _, e := range r.Stats().Edges {
		if e.To == to {
			count += e.DroppedBy[reason]
		}
	}
	return count
}

// album keeps the frames that reach its sink.
type album struct {
	mu       sync.Mutex
	pictures []rig.Picture
}

func (a *album) sink() pipeline.Sink {
	return func(_ context.Context, f *frame.Frame) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pictures = append(a.pictures, rig.Snapshot(f))
		return nil
	}
}

func (a *album) all() []rig.Picture {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.pictures)
}

func (a *album) await(t testing.TB, more int) []rig.Picture {
	t.Helper()
	want := len(a.all()) + more
	await(t, "frames", func() bool { return len(a.all()) >= want })
	return a.all()
}

// detector passes frames on with one detection, whose class is the frame's first number and
// whose score is its first byte. It calls its function first.
type detector func(ctx context.Context, f *frame.Frame) error

func (detector) Spec() pipeline.Spec { return pipeline.Spec{Type: "detector"} }

func (d detector) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	work := pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
		out.Results.Detections = append(out.Results.Detections, frame.Detection{Class: int(in[0].Provenance().Seq), Score: float64(in[0].Row(0, 0)[0]) / 255})
		return d(ctx, in[0])
	})
	return pipeline.Contract{Passes: true, Work: pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) { return work, nil })}, nil
}

func taking(d time.Duration) detector {
	return func(ctx context.Context, _ *frame.Frame) error {
		pause(ctx, d)
		return ctx.Err()
	}
}

func worker(s Server, d detector) *pipeline.Graph {
	return row(In{Server: s, Subject: "frames", Group: "g"}, d, Out{Server: s, Subject: "answers", Send: ResultsOnly})
}

// vehicle sends a source's frames to workers, and joins their answers.
func vehicle(s Server, source pipeline.Stage, deadline time.Duration, sink pipeline.Stage) *pipeline.Graph {
	g := pipeline.New()
	cam := g.Add("cam", source)
	g.Add("out", Out{Server: s, Subject: "frames"}, cam)
	g.Add("sink", sink, g.Add("join", Join{Server: s, Subject: "answers", Deadline: deadline}, cam))
	return g
}

func client(t testing.TB, url string) *gonats.Conn {
	c, err := gonats.Connect(url, gonats.NoReconnect())
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// slowLink is the URL of a relay to a server, which carries so many bytes a second each way.
func slowLink(t testing.TB, address string, rate int) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	carry := func(to, from net.Conn) {
		defer func() { _, _ = to.Close(), from.Close() }()
		for b := make([]byte, 4096); ; {
			n, err := from.Read(b)
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
			if _, failed := to.Write(b[:n]); err != nil || failed != nil {
				return
			}
		}
	}
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", address)
			if err != nil {
				_ = near.Close()
				continue
			}
			go carry(near, far)
			go carry(far, near)
		}
	}()
	return "nats://" + l.Addr().String()
}
