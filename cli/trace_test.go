package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestATraceReplacesAnOlderOneAndOutlivesAKill(t *testing.T) {
	w := newWorkspace(t)
	w.write("t.json", strings.Repeat("older ", 1e5))
	w.pipectl(0, "run", "p.yaml", "--frames", "3", "--trace", "t.json")
	if trace := testkit.ReadTrace(t, []byte(w.read("t.json"))); !trace.Whole || len(trace.Find("Stages", "save")) != 3 {
		t.Errorf("the trace is %s", w.read("t.json"))
	}

	cmd := w.command("run", "p.yaml", "--set", "cam.live=true", "--trace", "new/killed.json")
	w.must(cmd.Start())
	w.await("five frames in the trace", func() bool {
		return w.count("new/*.json") > 0 && strings.Count(w.read("new/killed.json"), `"name":"save","ts"`) > 5
	})
	w.must(cmd.Process.Kill())
	_ = cmd.Wait()
	if trace := testkit.ReadTrace(t, []byte(w.read("new/killed.json"))); trace.Whole || len(trace.Find("Stages", "save")) < 5 {
		t.Errorf("the trace is %s", w.read("new/killed.json"))
	}
}

func TestATraceThatCannotBeWrittenDoesNotFailTheRun(t *testing.T) {
	w := newWorkspace(t)
	_, log := w.pipectl(0, "run", "p.yaml", "--frames", "3", "--trace", "/dev/full")
	if w.expect(log, "warning: the trace is incomplete: write /dev/full: no space left on device left_out="); w.count("out/*") != 3 {
		t.Errorf("%d frames arrived", w.count("out/*"))
	}
}

func TestATracesPathIsCheckedFirst(t *testing.T) {
	w := newWorkspace(t)
	w.must(syscall.Mkfifo(filepath.Join(w.dir, "pipe"), 0o600))
	w.must(os.Symlink(".", filepath.Join(w.dir, "here")))
	for flags, want := range map[string]string{
		"--trace p.yaml":                     "--trace would replace the pipeline's own file",
		"--trace p.yaml/t.json":              "--trace: cannot write p.yaml/t.json: not a directory",
		"--trace pipe":                       "nothing reads the pipe",
		"--trace s.json --stats here/s.json": "--trace and --stats name the same file",
	} {
		_, log := w.pipectl(2, strings.Fields("run p.yaml "+flags)...)
		w.expect(log, want)
	}
	if w.read("p.yaml") != smallFile || w.count("out") != 0 {
		t.Error("a wrong call has had an effect")
	}
}
