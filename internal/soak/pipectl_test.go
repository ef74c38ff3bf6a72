package soak

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/pipeline"
)

// streamAddress lies below the ports that Linux gives to outgoing connections.
var streamAddress = sync.OnceValue(func() string { return freeAddress(18554) })

func freeAddress(port int) string {
	for range 100 {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && listener.Close() == nil {
			break
		}
		port += 2
	}
	return fmt.Sprint("127.0.0.1:", port)
}

// pipectl is the process under trial.
type pipectl struct {
	cmd           *exec.Cmd
	file, address string
	logged        chan struct{} // closed at the log's end

	mu    sync.Mutex
	lines []string
}

func startPipectl(b *testing.B, file string) *pipectl {
	p := &pipectl{file: filepath.Join(b.TempDir(), "soak.yaml"), address: freeAddress(19090), logged: make(chan struct{})}
	must(b, os.WriteFile(p.file, []byte(file), 0o600))
	p.cmd = exec.CommandContext(b.Context(), *program, "run", p.file, "--http", p.address, "--log", "json")
	log, err := p.cmd.StderrPipe()
	must(b, err)
	must(b, p.cmd.Start())
	b.Cleanup(func() { _ = p.cmd.Wait() })
	go func() {
		defer close(p.logged)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			p.mu.Lock()
			p.lines = append(p.lines, lines.Text())
			p.mu.Unlock()
		}
	}()
	return p
}

// stop returns the processor time that it has used.
func (p *pipectl) stop(b *testing.B) time.Duration {
	must(b, p.cmd.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(30*time.Second, func() { _ = p.cmd.Process.Signal(syscall.SIGABRT) }).Stop()
	<-p.logged
	if err := p.cmd.Wait(); err != nil {
		b.Errorf("pipectl ended with %v\n%s", err, p.tail())
	}
	if i := slices.IndexFunc(p.lines, func(line string) bool { return !json.Valid([]byte(line)) }); i >= 0 {
		b.Errorf("a line of the log is not JSON: %s", p.lines[i])
	}
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

func (p *pipectl) tail() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines[max(len(p.lines)-60, 0):], "\n")
}

// count says how many lines of the log hold a text.
func (p *pipectl) count(text string) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, line := range p.lines {
		if strings.Contains(line, `"msg":"`+text) || strings.Contains(line, " "+text+";") {
			n++
		}
	}
	return n
}

var browser = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{}}

// get returns nil unless the answer is a success.
func (p *pipectl) get(path string) []byte {
	answer, err := browser.Get("http://" + p.address + path)
	if err != nil {
		return nil
	}
	defer func() { _ = answer.Body.Close() }()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		return nil
	}
	return body
}

func (p *pipectl) stats(b *testing.B) pipeline.Stats {
	var status struct{ Stats pipeline.Stats }
	if err := json.Unmarshal(p.get("/status.json"), &status); err != nil {
		b.Fatalf("pipectl gives no status: %v\n%s", err, p.tail())
	}
	return status.Stats
}

// watch looks at previews and metrics as a browser and Prometheus would. stop says how many previews came.
func (p *pipectl) watch(b *testing.B) (stop func() int) {
	stopping, count := make(chan struct{}), make(chan int, 1)
	go func() {
		previews := 0
		defer func() { count <- previews }()
		for turn := 0; ; turn++ {
			select {
			case <-stopping:
				return
			case <-time.After(500 * time.Millisecond):
			}
			if p.get("/preview/"+[]string{"cam", "small", "control", "other"}[turn%4]) != nil {
				previews++
			}
			if turn%4 == 0 && p.get("/metrics") == nil {
				b.Error("/metrics did not answer")
			}
		}
	}()
	return sync.OnceValue(func() int {
		close(stopping)
		return <-count
	})
}

type usage struct{ kilobytes, threads, descriptors int }

func (u usage) String() string {
	return fmt.Sprintf("%.1f MB, %d threads, %d descriptors", float64(u.kilobytes)/1e3, u.threads, u.descriptors)
}

var usageFields = regexp.MustCompile(`(?s)VmRSS:\s*(\d+).*Threads:\s*(\d+)`)

func (p *pipectl) usage(b *testing.B) (u usage) {
	folder := fmt.Sprint("/proc/", p.cmd.Process.Pid)
	status, _ := os.ReadFile(folder + "/status")
	files, err := os.ReadDir(folder + "/fd")
	fields := usageFields.FindStringSubmatch(string(status))
	if err != nil || fields == nil {
		b.Fatalf("pipectl has ended\n%s", p.tail())
	}
	u.kilobytes, _ = strconv.Atoi(fields[1])
	u.threads, _ = strconv.Atoi(fields[2])
	u.descriptors = len(files)
	return u
}

func median(samples []usage) usage {
	middle := func(field func(usage) int) int {
		var values []int
		for _, u := range samples {
			values = append(values, field(u))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return usage{middle(func(u usage) int { return u.kilobytes }), middle(func(u usage) int { return u.threads }), middle(func(u usage) int { return u.descriptors })}
}
