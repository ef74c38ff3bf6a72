package mediamtx

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// patience is how long a program may take to start on a busy machine.
const patience = 30 * time.Second

// process is a child and what it has printed. A nil one is not running.
type process struct {
	cmd   *exec.Cmd
	ended chan struct{}

	mu      sync.Mutex
	printed bytes.Buffer
}

func need(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testkit.Skip(t, "tool", err.Error()+"; scripts/test installs it, for mediamtx with micromamba")
	}
}

func start(t testing.TB, program string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	// The child dies with the thread that started it, and so with a test that crashes.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer close(p.ended)
		started <- p.cmd.Start()
		_ = p.cmd.Wait()
	}()
	if err := <-started; err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(text)
}

func (p *process) output() string {
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

// await returns once p has printed text, at offset from or later. It fails if p or a helper ends.
func (p *process) await(t testing.TB, text string, from int, helpers ...*process) {
	t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(p.output()[from:], text); time.Sleep(5 * time.Millisecond) {
		for _, q := range append(helpers, p) {
			select {
			case <-q.ended:
				t.Fatalf("%s ended early:\n%s", q.cmd, q.output())
			default:
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s did not say %q:\n%s", p.cmd, text, p.output())
		}
	}
}

func (p *process) signal(signal os.Signal) {
	if p != nil {
		_ = p.cmd.Process.Signal(signal) // It may have ended.
	}
}

func (p *process) kill() {
	if p != nil {
		p.signal(os.Kill)
		<-p.ended
	}
}
