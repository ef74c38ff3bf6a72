// Package mediamtx runs a real RTSP server on loopback, with ffmpeg publishing to it, to play a
// network camera in tests. Use a Server from the test's own goroutine.
package mediamtx

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Options say what a reader must present. Anybody may publish.
type Options struct {
	User, Password string
	// Digest asks for digest authentication instead of basic.
	Digest bool
	// TCPOnly refuses UDP.
	TCPOnly bool
}

// Server is one mediamtx, which keeps its ports through a restart and ends with the test.
type Server struct {
	// Addr is the host and port of RTSP.
	Addr string

	t       testing.TB
	config  string
	process *process // nil while stopped
	feeds   []*feed
}

// Start returns a server that is listening.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	s := New(t, options)
	s.Start()
	return s
}

// New returns a server that is absent until its Start.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	need(t, "mediamtx")
	port := freePorts(t)
	s := &Server{t: t, Addr: loopback(port), config: filepath.Join(t.TempDir(), "mediamtx.yml")}
	text, err := json.Marshal(options.config(port))
	if err == nil {
		err = os.WriteFile(s.config, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

func (o Options) config(port int) map[string]any {
	type object = map[string]any
	reader := object{"user": "any", "permissions": []object{{"action": "read"}}}
	if o.User != "" {
		reader["user"], reader["pass"] = o.User, o.Password
	}
	config := object{
		"rtspAddress": loopback(port), "rtpAddress": loopback(port), "rtcpAddress": loopback(port + 1),
		"rtspTransports":    []string{"tcp", "udp"},
		"authInternalUsers": []object{reader, {"user": "any", "permissions": []object{{"action": "publish"}}}},
		"paths":             object{"all_others": object{}},
	}
	for _, other := range []string{"rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"} {
		config[other] = false
	}
	if o.Digest {
		config["rtspAuthMethods"] = []string{"digest"}
	}
	if o.TCPOnly {
		config["rtspTransports"] = []string{"tcp"}
	}
	return config
}

// URL returns the address of a path such as "cam", without credentials.
func (s *Server) URL(path string) string {
	return (&url.URL{Scheme: "rtsp", Host: s.Addr, Path: "/" + path}).String()
}

// Start starts a stopped server, and returns once all that was published is there again.
func (s *Server) Start() {
	s.t.Helper()
	s.process = start(s.t, "mediamtx", s.config)
	s.process.await(s.t, "listener opened", 0)
	for _, f := range s.feeds {
		s.publish(f)
	}
}

// Stop kills the server and its publishers, as a cut in power would.
func (s *Server) Stop() {
	s.process.kill()
	s.process = nil
	for _, f := range s.feeds {
		f.process.kill()
	}
}

// Restart is Stop and Start.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Freeze suspends the server and its publishers: connections stay open, and nothing answers.
func (s *Server) Freeze() { s.signal(syscall.SIGSTOP) }

// Thaw ends a Freeze. The publishers hurry to make up the time.
func (s *Server) Thaw() { s.signal(syscall.SIGCONT) }

func (s *Server) signal(signal syscall.Signal) {
	s.process.signal(signal)
	for _, f := range s.feeds {
		f.process.signal(signal)
	}
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
