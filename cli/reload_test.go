package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// logged starts a command whose log goes to a file, and returns a wait for some text there.
func (w workspace) logged(cmd *exec.Cmd) (await func(text string)) {
	log, err := os.Create(filepath.Join(w.dir, "log"))
	w.must(err)
	cmd.Stderr = log
	w.must(cmd.Start())
	w.must(log.Close())
	return func(text string) {
		w.Helper()
		w.await(text, func() bool { return strings.Contains(w.read("log"), text) })
	}
}

func TestAHangupReloadsTheFileUnlessItIsWrong(t *testing.T) {
	w := newWorkspace(t)
	cmd := w.command("run", "p.yaml", "--set", "cam.live=true", "--stats", "s.json", "--trace", "t.mkv")
	nohup, err := exec.LookPath("nohup")
	w.must(err)
	cmd.Path, cmd.Args = nohup, append([]string{nohup}, cmd.Args...)
	await := w.logged(cmd)
	w.await("a frame", func() bool { return w.count("out/*.png") > 0 })

	for _, wrong := range [][2]string{
		{strings.Replace(smallFile, "32x24", "32by24", 1), "error: p.yaml:9:11: small: size"},
		{"", "error: p.yaml"},
		{smallFile + "  part: {type: crop, from: cam, size: 640x480}\n", "error: p.yaml:14:"},
		{smallFile + "  in: {type: file, path: p.yaml}\n", "error: p.yaml:14:"},
		{smallFile + "  rec: {type: record, from: cam, path: t.mkv, overwrite: true}\n", "error: --trace would replace what rec writes"},
	} {
		w.must(os.Truncate(filepath.Join(w.dir, "log"), 0))
		w.write("p.yaml", wrong[0])
		w.must(cmd.Process.Signal(syscall.SIGHUP))
		await("was not reloaded")
		w.expect(w.read("log"), wrong[1])
		before := w.count("out/*.png")
		w.await("more frames", func() bool { return w.count("out/*.png") > before })
	}

	w.write("p.yaml", strings.Replace(smallFile, "out/", "new/", 1))
	w.must(cmd.Process.Signal(syscall.SIGHUP))
	await("reloaded p.yaml")
	w.await("a frame in the new folder", func() bool { return w.count("new/*.png") > 0 })
	w.must(cmd.Process.Signal(syscall.SIGTERM))
	w.must(cmd.Wait())
	if s := w.stats("s.json"); s.Stages["save"].Frames != w.count("*/*.png") || s.Error != "" {
		t.Errorf("%d files, with the statistics %+v", w.count("*/*.png"), s)
	}
}

func TestClosingTheTerminalStopsTheRun(t *testing.T) {
	w := newWorkspace(t)
	cmd := w.command("run", "p.yaml", "--stats", "s.json")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	terminal := w.onTerminal(cmd, 80)
	w.await("a frame", func() bool { return w.count("out/*.png") > 0 })
	w.must(terminal.Close())
	w.must(cmd.Wait())
	if s := w.stats("s.json"); s.Stages["cam"].Frames != w.count("out/*") {
		t.Errorf("%d files, with the statistics %+v", w.count("out/*"), s)
	}
}

func TestADisabledStageLeavesStatus0AndIsNamedAtTheEnd(t *testing.T) {
	w := newWorkspace(t)
	w.write("out/002.png/in-the-way", "")
	w.write("p.yaml", smallFile+"    on_error: Disable\n  control: {type: discard, from: small}\n")
	_, log := w.pipectl(0, "run", "p.yaml", "--frames", "9", "--stats", "s.json")
	w.expect(log, "error: save: cannot write out/002.png: is a directory; the rest goes on without it", "disabled, failures: 1", "6 stage_down")
	if s := w.stats("s.json"); s.Stages["control"].Frames != 9 {
		t.Errorf("the statistics are %+v", s)
	}
	for key, want := range map[string]string{"on_error=restrat": `did you mean "restart"?`, "on-error=stop": `did you mean "on_error"?`, "watchdog=1ms": "200ms"} {
		_, log := w.pipectl(2, "validate", "p.yaml", "--set", fmt.Sprint("cam.", key))
		w.expect(log, want)
	}
}
