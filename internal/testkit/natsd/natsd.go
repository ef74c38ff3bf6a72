// Package natsd runs a nats-server on loopback for one test. Only tests import it.
package natsd

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// Server is killed when its test ends.
type Server struct {
	URL     string
	Address string // host:port

	t             testing.TB
	dir, settings string
	cmd           *exec.Cmd
}

// Start runs a server on a free port, with these lines in its configuration.
func Start(t testing.TB, settings string) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir(), settings: settings, Address: "127.0.0.1:-1"}
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// StartJetStream also gives it a store, which lasts through a restart.
func StartJetStream(t testing.TB, settings string) *Server {
	t.Helper()
	return Start(t, fmt.Sprintf("jetstream {store_dir: %q}\n%s", t.TempDir(), settings))
}

// Restart kills the server if it runs, and returns once another listens on its port.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	program, err := exec.LookPath("nats-server")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/nats-server"); err != nil { // which Debian keeps off a user's PATH
			testkit.Skip(s.t, "tool", "nats-server")
		}
	}
	config := filepath.Join(s.dir, "server.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, "listen: %q\nports_file_dir: %q\n%s\n", s.Address, s.dir, s.settings), 0o600); err != nil {
		s.t.Fatal(err)
	}
	log := filepath.Join(s.dir, "server.log")
	cmd := exec.Command(program, "-c", config, "-l", log)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(5 * time.Millisecond) {
		var ports struct{ NATS []string }
		text, _ := os.ReadFile(filepath.Join(s.dir, fmt.Sprintf("nats-server_%d.ports", cmd.Process.Pid)))
		if json.Unmarshal(text, &ports) != nil || len(ports.NATS) == 0 {
			continue
		}
		if u, err := url.Parse(ports.NATS[0]); err == nil {
			s.URL, s.Address = u.String(), u.Host
			return
		}
	}
	text, _ := os.ReadFile(log)
	s.t.Fatalf("nats-server has not started:\n%s", text)
}

// Kill ends the server as a power cut would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait() // it reports the signal
		s.cmd = nil
	}
}

// Freeze makes the server stop answering, with its connections open.
func (s *Server) Freeze() {
	if err := s.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		s.t.Fatal(err)
	}
}
