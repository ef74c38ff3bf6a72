package link_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link"
)

// role is one side's graph, to run in this process or in a child.
type role struct {
	Socket  string
	Backend pipeline.Backend
	// A publisher has formats. It gives Each frames of one before it goes on to the next.
	Formats []frame.Format
	Each    int
	Frames  int
	FPS     float64
	Live    bool
	Memory  frame.Memory
	View    frame.View
	WaitFor *int
	Queue   int
	Stamp   bool // capture times are those of the hand-over's start, and no pixels are written
	// A subscriber stops for good, with the frame in its hands, at this count.
	HangAt      int
	ConsumeOnly bool
}

const (
	roleVariable = "EGLPIPE_TEST_ROLE"
	pictures     = 23 // more than any pool has buffers
	endless      = 1 << 40
)

var small = frame.Format{Pixel: frame.NV12, Size: image.Pt(321, 241), Color: frame.Color{Matrix: frame.BT709, Range: frame.FullRange}}

func TestMain(m *testing.M) {
	text := os.Getenv(roleVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	var r role
	err := json.Unmarshal([]byte(text), &r)
	if err == nil {
		err = r.play()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// play opens the drivers, and runs from the first line of its input to the end of it. A
// subscriber prints a line for each frame.
func (r role) play() error {
	if r.Backend == pipeline.CUDA {
		_, _ = device.Open(true)
		_, _ = egl.Open()
	}
	in := bufio.NewReader(os.Stdin)
	if _, err := in.ReadString('\n'); err != nil {
		return nil
	}
	if r.ConsumeOnly {
		return consumeOnly(in)
	}
	g, seen := r.publisher(), 0
	if r.Formats == nil {
		g = r.subscriber(func(ctx context.Context, f *frame.Frame) error {
			fmt.Println(f.Seq)
			if seen++; seen == r.HangAt {
				<-ctx.Done()
			}
			return nil
		})
	}
	run := g.Start(context.Background(), pipeline.Options{})
	go func() {
		_, _ = io.Copy(io.Discard, in)
		run.Stop()
	}()
	return run.Wait()
}

// consumeOnly connects to the EGLStream that it has inherited, and does no more.
func consumeOnly(in io.Reader) error {
	display, err := egl.Open()
	if err != nil {
		return err
	}
	stream, err := display.ImportStream(3)
	if err != nil {
		return err
	}
	if _, err = stream.ConnectConsumer(frame.DeviceMemory, 0); err == nil {
		fmt.Println("connected")
		_, err = io.Copy(io.Discard, in)
	}
	return err
}

func (r role) picture(i int) rig.Picture {
	if r.Each > 0 {
		return rig.Noise(r.Formats[i/r.Each%len(r.Formats)], byte(i%pictures))
	}
	return rig.Noise(r.Formats[0], byte(i%pictures))
}

func (r role) publisher() *pipeline.Graph {
	if r.Formats == nil {
		return nil
	}
	source := rig.Source{Frames: r.Frames, FPS: r.FPS, Live: r.Live, View: r.View, Pad: 3}
	count := max(pictures, r.Each*len(r.Formats))
	if r.Stamp {
		source.Pictures = []rig.Picture{rig.NewPicture(small)}
		count = 0
	}
	for i := range count {
		source.Pictures = append(source.Pictures, r.picture(i))
	}
	g := &pipeline.Graph{Backend: r.Backend}
	last := g.Add("cam", source)
	if r.Stamp {
		last = g.Add("stamp", stamper{r.Formats[0]}, last)
	}
	edge := last.In(r.Memory)
	edge.Queue = r.Queue
	g.Add("out", link.Publish{Socket: r.Socket, WaitFor: r.WaitFor}, edge)
	return g
}

func (r role) subscriber(sink pipeline.Sink) *pipeline.Graph {
	g := &pipeline.Graph{Backend: r.Backend}
	g.Add("sink", sink, g.Add("in", link.Subscribe{Socket: r.Socket}).In(r.Memory))
	return g
}

// stamper leaves its frames as they are allocated, and sets their capture time.
type stamper struct{ format frame.Format }

func (stamper) Spec() pipeline.Spec { return pipeline.Spec{Type: "stamper"} }

func (s stamper) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	start := func(*pipeline.Env) (pipeline.Worker, error) { return s, nil }
	return pipeline.Contract{Access: pipeline.OnDevice, Format: s.format, Work: pipeline.WorkFunc(start)}, nil
}

func (stamper) Process(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
	out.Captured = time.Now()
	return nil
}

func (stamper) Close() error { return nil }

// child is a role in a process of its own.
type child struct {
	t     testing.TB
	cmd   *exec.Cmd
	input io.WriteCloser
	lines *bufio.Scanner
	log   bytes.Buffer
}

// prepare starts a child that waits for begin.
func prepare(t testing.TB, r role, files ...*os.File) *child {
	c := &child{t: t, cmd: exec.Command(must(os.Executable())(t))}
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), roleVariable+"="+string(must(json.Marshal(r))(t))), &c.log
	c.input, c.lines = must(c.cmd.StdinPipe())(t), bufio.NewScanner(must(c.cmd.StdoutPipe())(t))
	c.cmd.ExtraFiles = files
	ok(t, c.cmd.Start())
	t.Cleanup(c.kill)
	return c
}

func (c *child) begin() *child {
	must(io.WriteString(c.input, "\n"))(c.t)
	return c
}

func spawn(t testing.TB, r role) *child { return prepare(t, r).begin() }

// awaitFrames waits until a subscriber has had some more.
func (c *child) awaitFrames(count int) {
	c.t.Helper()
	defer time.AfterFunc(patience, func() { _ = c.cmd.Process.Kill() }).Stop()
	for range count {
		if !c.lines.Scan() {
			c.t.Fatalf("the subscriber ended: %v\n%s", c.cmd.Wait(), &c.log)
		}
	}
}

func (c *child) signal(s syscall.Signal) { ok(c.t, c.cmd.Process.Signal(s)) }

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

func (c *child) wait() {
	c.t.Helper()
	defer time.AfterFunc(patience, func() { _ = c.cmd.Process.Kill() }).Stop()
	if err := c.cmd.Wait(); err != nil {
		c.t.Fatalf("%v\n%s", err, &c.log)
	}
}

// watcher is a subscriber in this process, which keeps copies of its frames.
type watcher struct {
	*pipeline.Run
	t      testing.TB
	mu     sync.Mutex
	frames []rig.Picture
}

func watch(t testing.TB, r role) *watcher {
	w := &watcher{t: t}
	w.Run = start(t, r.subscriber(func(_ context.Context, f *frame.Frame) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.frames = append(w.frames, rig.Snapshot(f))
		return nil
	}))
	return w
}

func (w *watcher) seen() []rig.Picture {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.frames)
}

func (w *watcher) awaitFrames(more int) {
	w.t.Helper()
	awaitFrames(w.t, w.Run, "sink", more)
}

func awaitFrames(t testing.TB, r *pipeline.Run, stage string, more int) {
	t.Helper()
	count := func() uint64 { return r.Stats().Stages[stage].Frames }
	want := count() + uint64(more)
	eventually(t, "frames come", func() bool {
		select {
		case <-r.Done():
			t.Fatalf("the run has ended: %v", r.Wait())
		default:
		}
		return count() >= want
	})
}

// patience only ends a test that has failed.
const patience = 20 * time.Second

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func start(t testing.TB, g *pipeline.Graph) *pipeline.Run {
	r := g.Start(t.Context(), pipeline.Options{})
	t.Cleanup(func() { <-r.Done() })
	return r
}

func outcome(t testing.TB, r *pipeline.Run) error {
	t.Helper()
	select {
	case <-r.Done():
	case <-time.After(patience):
		t.Fatal("the run does not end")
	}
	return r.Wait()
}

// socketPath is short, which a test's own folder need not be.
func socketPath(t testing.TB) string {
	dir := must(os.MkdirTemp("", "link"))(t) //nolint:usetesting // its name would be too long for a socket
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

// onEachPath runs a test in shared memory and through an EGLStream.
func onEachPath(t *testing.T, test func(t *testing.T, pub, sub role)) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		pub, sub := roles(t, b)
		test(t, pub, sub)
	})
}

func roles(t testing.TB, b pipeline.Backend) (pub, sub role) {
	sub = role{Socket: socketPath(t), Backend: b}
	pub = sub
	if pub.Formats, pub.FPS = []frame.Format{small}, 200; b == pipeline.CUDA {
		pub.Memory = frame.DeviceMemory
	}
	return pub, sub
}

func (r role) live() role {
	r.Live, r.Frames = true, endless
	return r
}

// index is the publisher's number of a frame, from a time that has not been shifted.
func (r role) index(p rig.Picture) int { return int(p.Time.Seconds()*r.FPS + 0.5) }

func expectPicture(t testing.TB, got, want rig.Picture) {
	t.Helper()
	if got.Format != want.Format || !slices.EqualFunc(got.Planes, want.Planes, bytes.Equal) {
		t.Fatalf("frame %d is not the one that was sent (%s, want %s)", got.Seq, got.Format, want.Format)
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return v
	}
}
