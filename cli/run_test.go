package cli

import (
	"bufio"
	"fmt"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

type statsJSON struct {
	Backend string `json:"backend"`
	Error   string `json:"error"`
	Stages  map[string]struct {
		Frames  int                `json:"frames"`
		Latency map[string]float64 `json:"latency_ms"`
	} `json:"stages"`
	Edges []edgeJSON `json:"edges"`
}

func (w workspace) stats(name string) (s statsJSON) {
	w.Helper()
	w.decode(w.read(name), &s)
	return s
}

func (w workspace) await(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestRunWritesFilesASummaryAndStatistics(t *testing.T) {
	w := newWorkspace(t)
	w.write("sub/p.yaml", smallFile)
	stdout, log := w.pipectl(0, "run", "sub/p.yaml", "--frames", "5", "--backend", "cpu", "--stats", "new/s.json")
	if stdout != "" || strings.ContainsAny(log, "\r\x1b") || w.count("sub/out/*") != 5 {
		t.Errorf("got %d files, the result %q and the log %q", w.count("sub/out/*"), stdout, log)
	}
	w.expect(log, "on the cpu backend", "save 5 ", "cam -> small host direct 0 0")
	s := w.stats("new/s.json")
	if save := s.Stages["save"]; s.Backend != "cpu" || save.Frames != 5 || save.Latency["p99"] <= 0 || len(s.Edges) != 2 || s.Edges[1].Dropped == nil {
		t.Errorf("the statistics are %+v", s)
	}
}

func TestAFailureWhileRunningEndsWithStatus1AndStatistics(t *testing.T) {
	w := newWorkspace(t)
	w.write("out/002.png/in-the-way", "")
	_, log := w.pipectl(1, "run", "p.yaml", "--stats", "s.json")
	w.expect(log, "p.yaml:13:11: save: cannot write out/002.png: is a directory")
	if s := w.stats("s.json"); s.Stages["save"].Frames != 2 || !strings.Contains(s.Error, "002.png") || w.count("out/*") != 3 {
		t.Errorf("the statistics are %+v", s)
	}
}

func TestASignalDrainsAndEndsWithStatus0(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorkspace(t)
			cmd := w.command("run", "p.yaml", "--stats", "s.json")
			w.must(cmd.Start())
			w.await("a frame", func() bool { return w.count("out/*.png") > 0 })
			w.must(cmd.Process.Signal(signal))
			w.must(cmd.Wait())
			if s := w.stats("s.json"); s.Stages["cam"].Frames != w.count("out/*") || s.Error != "" {
				t.Errorf("%d files, with the statistics %+v", w.count("out/*"), s)
			}
		})
	}
}

const screenFile = "stages:\n  cam: {type: test, size: 64x48}\n  screen: {type: display, from: cam, snapshot: last.png}\n"

func TestARunOutlivesTheReaderOfItsLog(t *testing.T) {
	w := newWorkspace(t)
	w.write("p.yaml", screenFile)
	reader, log, err := os.Pipe()
	w.must(err)
	w.must(reader.Close())
	cmd := w.command("run", "p.yaml", "--frames", "2", "--stats", "s.json")
	cmd.Stderr = log
	w.must(cmd.Run())
	w.must(log.Close())
	if s := w.stats("s.json"); s.Stages["cam"].Frames != 2 || w.count("last.png") != 1 {
		t.Errorf("%d snapshots, with the statistics %+v", w.count("last.png"), s)
	}
}

func TestARunSaysThatItDrawsOffscreen(t *testing.T) {
	w := newWorkspace(t)
	w.write("p.yaml", screenFile)
	for _, c := range []struct {
		server, set, want string
		status            int
	}{
		{"", "strict=true", "screen: offscreen, drawn by", 0},
		{"nonsense", "strict=false", "warning: screen: offscreen, drawn by", 0},
		{"nonsense", "strict=true", "p.yaml:3:3: screen: strict forbids this fallback: offscreen", 2},
	} {
		cmd := w.command("run", "p.yaml", "--frames", "2", "--set", c.set)
		cmd.Env = append(cmd.Env, "DISPLAY="+c.server)
		out, err := cmd.CombinedOutput()
		log := "\n" + string(out)
		if cmd.ProcessState.ExitCode() != c.status || strings.Count(log, "\n"+c.want) != 1 || strings.Contains(log, "PlatformError") {
			t.Errorf("%+v: %v%s", c, err, log)
		}
	}
}

func TestAPipeWithoutAReaderFailsTheRun(t *testing.T) {
	for _, flag := range []string{"--stats=pipe.png", "--set=save.path=pipe.png"} {
		t.Run(flag, func(t *testing.T) {
			w := newWorkspace(t)
			w.must(syscall.Mkfifo(filepath.Join(w.dir, "pipe.png"), 0o600))
			_, log := w.pipectl(1, "run", "p.yaml", "--frames", "1", flag)
			w.expect(log, "cannot write pipe.png: it is a pipe that nothing has opened")
		})
	}
}

func TestNoOutputReplacesAnotherFileOfTheRun(t *testing.T) {
	w := newWorkspace(t)
	w.pipectl(0, "run", "p.yaml", "--frames", "2")
	w.write("again.yaml", "stages:\n  in: {type: file, path: out/%03d.png}\n  save: {type: images, from: in, path: out/%03d.png}\n")
	w.write("screen.yaml", screenFile+"  save: {type: images, from: cam, path: last.png}\n")
	for call, want := range map[string]string{
		"run again.yaml":       `again.yaml:3:40: save: path "out/%03d.png" would replace what in reads`,
		"validate screen.yaml": `screen.yaml:4:41: save: path "last.png" would replace what screen writes`,
		"run again.yaml --set save.path=b.png --stats out/001.png": "--stats would replace what in reads",
		"run p.yaml --stats out/100.png":                           "--stats would replace what save writes",
	} {
		_, log := w.pipectl(2, strings.Fields(call)...)
		w.expect(log, want)
	}
}

func TestAMissingGPUIsBlamedOnTheFlagThatAskedForIt(t *testing.T) {
	w := newWorkspace(t)
	for _, command := range []string{"run", "plan"} {
		for _, flag := range []string{"--backend cuda", "--set backend=cuda"} {
			cmd := w.command(strings.Fields(command + " p.yaml " + flag)...)
			cmd.Env = append(cmd.Env, "CUDA_VISIBLE_DEVICES=-1")
			if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.HasPrefix(string(out), flag+": the backend is cuda") {
				t.Errorf("%s %s: %v\n%s", command, flag, err, out)
			}
		}
	}
}

func TestRepeatedSignalsEndARunThatCannotDrain(t *testing.T) {
	w := newWorkspace(t)
	w.write("out/keep", "")
	w.must(syscall.Mkfifo(filepath.Join(w.dir, "out", "001.png"), 0o600)) // nobody reads it
	cmd := w.command("run", "p.yaml", "--stats", "s.json")
	pipe, err := cmd.StderrPipe()
	w.must(err)
	w.must(cmd.Start())
	w.await("a frame", func() bool { return w.count("out/000.png") > 0 })
	log := bufio.NewScanner(pipe)
	for _, answer := range []string{"Stopping", "Abandoning"} {
		time.Sleep(3 * signalEcho)
		w.must(cmd.Process.Signal(os.Interrupt))
		for log.Scan() && !strings.HasPrefix(log.Text(), answer) {
		}
	}
	for log.Scan() {
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(w.stats("s.json").Error, "interrupted twice") {
		t.Errorf("the run ended with %v", err)
	}
}

func TestOneRequestDeliveredTwiceCountsOnce(t *testing.T) {
	var i interrupts
	now := time.Now()
	got := [3]int{i.count(now), i.count(now.Add(time.Millisecond)), i.count(now.Add(time.Second))}
	if got != [3]int{1, 0, 2} {
		t.Errorf("the signals count as %v", got)
	}
}

// onTerminal gives the command a terminal of this width, and returns the other end.
func (w workspace) onTerminal(cmd *exec.Cmd, columns uint16) io.ReadCloser {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	w.must(err)
	w.Cleanup(func() { _ = master.Close() }) // a test may have hung up
	fd := int(master.Fd())
	w.must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	w.must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	w.must(err)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	w.must(err)
	cmd.Stderr = slave
	w.must(cmd.Start())
	w.must(slave.Close())
	return master
}

func TestATerminalShowsProgressOnOneLine(t *testing.T) {
	w := newWorkspace(t)
	testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=64x48:r=10:d=2", filepath.Join(w.dir, "in.mkv"))
	w.write("p.yaml", "stages:\n  in: {type: file, path: in.mkv, realtime: true}\n  end: {type: discard, from: in}\n")
	cmd := w.command("run", "p.yaml")
	shown, _ := io.ReadAll(w.onTerminal(cmd, 60)) // it ends with EIO
	w.must(cmd.Wait())
	updates := strings.Split(string(shown), eraseLine)
	w.expect(string(shown), "[#", "%, 0:0", "dropped end: ")
	w.expect(updates[len(updates)-1], "Ran for")
	for _, line := range updates[1 : len(updates)-1] {
		if len(line) >= 60 || strings.Contains(line, "\n") {
			t.Errorf("this status takes more than a line: %q", line)
		}
	}
}

func TestTheDemoLeavesAPictureWithoutAScreen(t *testing.T) {
	w := newWorkspace(t)
	config, err := os.ReadFile(filepath.Join(testkit.Root(t), "configs", "camera.yaml"))
	w.must(err)
	w.write("configs/camera.yaml", string(config))
	_, log := w.pipectl(0, "run", "configs/camera.yaml", "--frames", "3", "--set", "cam.device=/dev/video-absent")
	w.expect(log, "warning: cam: no camera")
	picture, err := png.DecodeConfig(strings.NewReader(w.read("out/camera.png")))
	if err != nil || picture.Width != 960 || picture.Height != 540 {
		t.Errorf("the picture is %dx%d: %v", picture.Width, picture.Height, err)
	}
}

func TestDurationEndsALiveSource(t *testing.T) {
	w := newWorkspace(t)
	w.pipectl(0, "run", "p.yaml", "--set", "cam.live=true", "--set", "cam.fps=0.01", "--duration", "300ms", "--stats", "s.json")
	if s := w.stats("s.json"); s.Stages["save"].Frames > 1 || s.Error != "" {
		t.Errorf("the statistics are %+v", s)
	}
}

func TestTheSummaryCountsCopiesInsideASource(t *testing.T) {
	w := newWorkspace(t)
	w.write("p.yaml", "stages:\n  in: {type: gstreamer, launch: 'videotestsrc ! video/x-raw,format=YV12'}\n  end: {type: discard, from: in}\n")
	_, log := w.pipectl(0, "run", "p.yaml", "--frames", "7")
	w.expect(log, "7 copies inside the source")
}
