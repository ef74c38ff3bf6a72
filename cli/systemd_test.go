package cli

import (
	"context"
	"errors"
	"image"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// manager is systemd's side of a run.
type manager struct {
	workspace
	socket *net.UnixConn
	cmd    *exec.Cmd
	status string // the latest
}

func (w workspace) newManager() *manager {
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Net: "unixgram"})
	w.must(err)
	w.Cleanup(func() { _ = socket.Close() })
	return &manager{workspace: w, socket: socket}
}

func (m *manager) environment() []string {
	return []string{"NOTIFY_SOCKET=" + m.socket.LocalAddr().String(), "WATCHDOG_USEC=200000", "WATCHDOG_PID="}
}

func (w workspace) startService(args ...string) *manager {
	m := w.newManager()
	m.cmd = w.command(append([]string{"run", "p.yaml"}, args...)...)
	m.cmd.Env = append(m.cmd.Env, m.environment()...)
	w.must(m.cmd.Start())
	w.Cleanup(func() { _, _ = m.cmd.Process.Kill(), m.cmd.Wait() })
	return m
}

func (m *manager) next(limit time.Duration) (string, error) {
	text := make([]byte, 4096)
	m.must(m.socket.SetReadDeadline(time.Now().Add(limit)))
	n, err := m.socket.Read(text)
	message := string(text[:max(n, 0)])
	if status, ok := strings.CutPrefix(message, "STATUS="); ok {
		m.status = status
	}
	return message, err
}

// until returns the first message that holds a text. Only pings and statuses may come before it.
func (m *manager) until(want string) string {
	m.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		got, err := m.next(time.Until(deadline))
		if strings.Contains(got, want) {
			return got
		}
		if err != nil || got != "WATCHDOG=1" && !strings.HasPrefix(got, "STATUS=") {
			m.Fatalf("got %q and %v in place of %q", got, err, want)
		}
	}
}

func (m *manager) microseconds() int64 {
	var now unix.Timespec
	m.must(unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return now.Nano() / 1000
}

func TestAServiceReportsItsStartItsReloadsAndItsStop(t *testing.T) {
	w := newWorkspace(t)
	m := w.startService("--set", "cam.live=true")
	m.until("READY=1")
	m.until("WATCHDOG=1")
	for _, file := range []string{"stages: [", smallFile + "  more: {type: discard, from: cam}\n"} {
		w.write("p.yaml", file)
		before := m.microseconds()
		w.must(m.cmd.Process.Signal(syscall.SIGHUP))
		stamp, _ := strings.CutPrefix(m.until("RELOADING=1"), "RELOADING=1\nMONOTONIC_USEC=")
		if at, _ := strconv.ParseInt(strings.TrimSpace(stamp), 10, 64); at < before || at > m.microseconds() {
			t.Errorf("a reload asked for at %d began at %q", before, stamp)
		}
		m.until("READY=1")
	}
	if want := "4 of 4 stages running"; m.status != want {
		m.until(want)
	}
	w.must(m.cmd.Process.Signal(syscall.SIGTERM))
	m.until("STOPPING=1")
	w.must(m.cmd.Wait())
}

func TestAServiceIsReadyWithoutItsCamera(t *testing.T) {
	w := newWorkspace(t)
	w.write("p.yaml", "stages:\n  cam: {type: subscribe, socket: absent.sock}\n  end: {type: discard, from: cam}\n")
	m := w.startService()
	m.until("STATUS=Waiting for the first frame")
	m.until("READY=1")
	m.until("WATCHDOG=1")
}

// No built-in stage ignores its context, so this one runs in the test's own process.
func TestAServiceStopsItsPingsWhileAStageHangs(t *testing.T) {
	m := workspace{T: t}.newManager()
	for _, setting := range m.environment() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	freed := make(chan struct{})
	g := pipeline.New()
	stuck := g.Add("stuck", pipeline.Sink(func(context.Context, *frame.Frame) error {
		<-freed
		return nil
	}), g.Add("cam", rig.Source{Pictures: []rig.Picture{rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(8, 8)})}, Frames: 1 << 30, Live: true}))
	stuck.OnError, stuck.Watchdog = pipeline.RestartOnError, 200*time.Millisecond
	var s service
	options := pipeline.Options{Log: slog.New(slog.DiscardHandler)}
	m.must(s.open(g, &options))
	run := g.Start(t.Context(), options)
	s.follow(run)
	m.until("READY=1")
	m.until("stuck is hung")
	if got, err := m.next(400 * time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %q and %v while the stage hangs", got, err)
	}
	close(freed)
	m.until("WATCHDOG=1")
	run.Stop()
	m.until("STOPPING=1")
	m.must(errors.Join(run.Wait(), s.close()))
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	w := newWorkspace(t)
	unit, err := os.ReadFile(filepath.Join(testkit.Root(t), "configs", "systemd", "eglpipe.service"))
	w.must(err)
	w.write("eglpipe.service", strings.NewReplacer("/usr/local/bin/pipectl", "/bin/true", "/bin/kill", "/bin/true").Replace(string(unit)))
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
	out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", filepath.Join(w.dir, "eglpipe.service")).CombinedOutput()
	if err != nil || strings.Contains(string(out), "eglpipe.service") { // an unknown key is only a warning
		t.Errorf("%v\n%s", err, out)
	}
}
