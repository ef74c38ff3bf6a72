package cli

import (
	"bytes"
	"strings"
	"syscall"
	"testing"
	"time"
)

type logRecord struct {
	Time                    time.Time
	Level, Msg, Stage, From string
	Status                  int
	Stats                   *statsJSON
}

// records wants every line to be one.
func (w workspace) records(log string) (all []logRecord) {
	w.Helper()
	for line := range strings.Lines(log) {
		var r logRecord
		if w.decode(line, &r); r.Time.IsZero() || r.Level == "" || r.Msg == "" {
			w.Errorf("%q is no record", line)
		}
		all = append(all, r)
	}
	return all
}

func TestAJSONLogHasEverythingOfARun(t *testing.T) {
	w := newWorkspace(t)
	w.write("p.yaml", smallFile+"  screen: {type: display, from: cam}\n")
	var log bytes.Buffer
	cmd := w.command("run", "--log", "JSON", "p.yaml", "--set", "cam.live=true")
	cmd.Stderr, cmd.Env = &log, append(cmd.Env, "GST_DEBUG=GST_INIT:4") // which C prints
	w.must(cmd.Start())
	w.await("a frame", func() bool { return w.count("out/*.png") > 0 })
	w.must(cmd.Process.Signal(syscall.SIGTERM))
	w.must(cmd.Wait())
	var stage, stray, signal, summary bool
	for _, r := range w.records(log.String()) {
		stage = stage || r.Stage == "screen" && strings.HasPrefix(r.Msg, "offscreen")
		stray = stray || r.From == "stderr" && strings.Contains(r.Msg, "GST_INIT")
		signal = signal || strings.HasPrefix(r.Msg, "Stopping")
		summary = summary || r.Msg == "summary" && r.Stats.Stages["save"].Frames == w.count("out/*")
	}
	if !stage || !stray || !signal || !summary {
		t.Errorf("the log is:\n%s", &log)
	}
}

func TestAJSONLogEndsWithTheFailure(t *testing.T) {
	w := newWorkspace(t)
	w.write("out/002.png/in-the-way", "")
	for call, want := range map[string]logRecord{
		"run p.yaml --log json":                    {Status: 1, Stage: "save", Msg: "is a directory"},
		"run p.yaml --log json --set cam.sise=8x8": {Status: 2, Stage: "cam", Msg: `"sise" is unknown`},
		"run p.yaml --frames x --log=json":         {Status: 2, Msg: "--frames"},
	} {
		_, log := w.pipectl(want.Status, strings.Fields(call)...)
		all := w.records(log)
		if got := all[len(all)-1]; got.Level != "ERROR" || got.Status != want.Status || got.Stage != want.Stage || !strings.Contains(got.Msg, want.Msg) {
			t.Errorf("%s ends with %+v", call, got)
		}
	}
	_, log := w.pipectl(2, "run", "p.yaml", "--log", "jsno")
	w.expect(log, `did you mean "json"?`)
}

// systemd's watchdog sends this signal.
func TestACrashIsReportedPastAJSONLog(t *testing.T) {
	w := newWorkspace(t)
	var log bytes.Buffer
	cmd := w.command("run", "p.yaml", "--log", "json", "--set", "cam.live=true")
	cmd.Stderr = &log
	w.must(cmd.Start())
	w.await("a frame", func() bool { return w.count("out/*.png") > 0 })
	w.must(cmd.Process.Signal(syscall.SIGABRT))
	_ = cmd.Wait()
	w.expect(log.String(), "SIGABRT", "pipeline.(*chain).run")
}
