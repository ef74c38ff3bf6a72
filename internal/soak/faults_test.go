package soak

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
)

// fault returns once its cause is gone.
type fault struct {
	name     string
	ofCamera bool
	inflict  func(*soak)
}

const diskFull = "the disk is full"

var faults = []fault{
	{"the camera is killed", true, func(s *soak) { s.camera.Stop(); s.pause(0, 2); s.camera.Start() }},
	{"the camera freezes", true, func(s *soak) { s.camera.Freeze(); s.pause(1, 4); s.camera.Thaw() }},
	{"the camera comes back at another size", true, func(s *soak) { s.size++; s.publish() }},
	{"a client watches and leaves", false, (*soak).visit},
	{"a client is killed", false, func(s *soak) { _, kill := s.client(); s.pause(1, 2); kill() }},
	{"clients stall", false, (*soak).stall},
	{diskFull, false, (*soak).fillDisk},
	{"SIGHUP with a good file", false, func(s *soak) { s.variant++; s.reload(s.file(), "reloaded ") }},
	{"SIGHUP with a wrong file", false, func(s *soak) { s.reload(s.file()+"  wrong: {type: resize, from: nowhere}\n", "was not reloaded") }},
}

func (s *soak) pause(least, most float64) {
	time.Sleep(time.Duration((least + s.random.Float64()*(most-least)) * float64(time.Second)))
}

func (s *soak) publish() {
	size := []string{"320x240", "256x144"}[s.size%2]
	s.camera.Publish("cam", mediamtx.Live(fmt.Sprintf("testsrc2=s=%s:r=%d", size, fps), "h264")...)
}

// file differs from one variant to the next in a filter's size and an encoder's rate.
func (s *soak) file() string {
	return fmt.Sprintf(`stages:
  cam: {type: rtsp, url: %q}
  small: {type: resize, from: cam, size: %s}
  control: {type: motion, from: small}
  steer: {type: discard, from: control}
  rec: {type: record, from: cam, path: %q, segment: 3s, max_disk: %d, bitrate: 300k}
  link: {type: stream, from: cam, listen: %q, path: /live, bitrate: %s}
  other: {type: test, size: 160x120, fps: %d}
  other-control: {type: discard, from: other}
`, s.camera.URL("cam"), []string{"160x120", "128x96"}[s.variant%2], filepath.Join(*disk, "{n}.mp4"), maxDisk,
		streamAddress(), []string{"300k", "250k"}[s.variant/2%2], fps)
}

func (s *soak) reload(file, answer string) {
	answers := s.pipectl.count(answer)
	must(s.B, os.WriteFile(s.pipectl.file, []byte(file), 0o600))
	must(s.B, s.pipectl.cmd.Process.Signal(syscall.SIGHUP))
	s.await("the log to say "+answer, func() bool { return s.pipectl.count(answer) > answers })
}

func (s *soak) player(ctx context.Context, output ...string) *exec.Cmd {
	args := []string{"-nostdin", "-v", "error", "-rtsp_transport", []string{"tcp", "udp"}[s.random.IntN(2)], "-analyzeduration", "1", "-fpsprobesize", "0", "-i", "rtsp://" + streamAddress() + "/live"}
	cmd := exec.CommandContext(ctx, "ffmpeg", append(append(args, output...), "-f", "null", "-")...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (s *soak) visit() {
	ctx, cancel := context.WithTimeout(s.Context(), 20*time.Second)
	defer cancel()
	if out, err := s.player(ctx, "-frames:v", "10", "-abort_on", "empty_output").CombinedOutput(); err != nil {
		s.Errorf("a client got no pictures: %v\n%s", err, out)
	}
}

func (s *soak) client() (p *os.Process, kill func()) {
	cmd := s.player(s.Context(), "-c", "copy")
	must(s.B, cmd.Start())
	return cmd.Process, func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
}

// stall leaves a player and a browser that have stopped reading, until the next stall.
func (s *soak) stall() {
	s.endStalls()
	player, kill := s.client()
	s.pause(1, 2)
	must(s.B, player.Signal(syscall.SIGSTOP))
	browser, err := net.Dial("tcp", s.pipectl.address)
	must(s.B, err)
	_, err = fmt.Fprintf(browser, "GET /preview/cam HTTP/1.1\r\nHost: %s\r\n\r\nGET /met", s.pipectl.address)
	must(s.B, err)
	s.stalled = []func(){kill, func() { _ = browser.Close() }}
}

func (s *soak) endStalls() {
	for _, end := range s.stalled {
		end()
	}
	s.stalled = nil
}

// fillDisk also takes the room that the recorder frees, until that has failed.
func (s *soak) fillDisk() {
	var fs syscall.Statfs_t
	if must(s.B, syscall.Statfs(*disk, &fs)); fs.Blocks*uint64(fs.Bsize) > 64<<20 {
		s.Fatalf("%s is too large to be meant for filling", *disk)
	}
	ballast, err := os.Create(filepath.Join(*disk, "ballast"))
	must(s.B, err)
	failures := s.pipectl.stats(s.B).Stages["rec"].Errors
	s.await("the recorder to meet the full disk", func() bool {
		for err = nil; err == nil; {
			_, err = ballast.Write(make([]byte, 64<<10))
		}
		return s.pipectl.stats(s.B).Stages["rec"].Errors > failures
	})
	if !errors.Is(err, syscall.ENOSPC) {
		s.Fatal(err)
	}
	s.pause(0, 2)
	must(s.B, errors.Join(ballast.Close(), os.Remove(ballast.Name())))
}
