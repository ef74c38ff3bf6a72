package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/selftest"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
)

// anywhere matches the rows that need no more than Mesa.
const anywhere = `^host memory|^CPU to|^shader to (display|CPU)|shm, host`

func (w workspace) probeTest(status int, env []string, flags ...string) string {
	w.Helper()
	cmd := w.command(append([]string{"probe", "--test"}, flags...)...)
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%v, want status %d\n%s", err, status, out)
	}
	return string(out)
}

func TestProbeTestPassesWhatAMachineHasAndNothingElse(t *testing.T) {
	w, driver := newWorkspace(t), tegra.Build(t)
	const everyBoard, mapped = anywhere + `|^(managed|device) memory|^kernel to kernel: eglstream, device`, `|^zero-copy|^kernel to kernel: eglstream`
	for board, passing := range map[string]string{
		"":         anywhere,
		"unmapped": everyBoard,
		"nano":     everyBoard + mapped,
		"orin":     everyBoard + mapped + `|shm, zero-copy`,
	} {
		env := []string{"CUDA_VISIBLE_DEVICES=-1"}
		if board != "" {
			env = driver.Env(board)
		}
		var report testReport
		w.decode(w.probeTest(0, env, "--json"), &report)
		for _, r := range report.Tests {
			want := selftest.Absent
			if regexp.MustCompile(passing).MatchString(r.Name) {
				want = selftest.Pass
			}
			if r.Verdict != want || (r.Reason == "") != (want == selftest.Pass) || r.Seconds <= 0 {
				t.Errorf("on %q: %+v, want %s", board, r, want)
			}
		}
		if report.count(selftest.Pass) < 6 {
			t.Errorf("on %q: %+v", board, report)
		}
	}
}

func TestProbeTestEndsWithStatus1IfARowFails(t *testing.T) {
	testkit.NeedNative(t)
	w := newWorkspace(t)
	out := w.probeTest(1, []string{"TMPDIR=" + w.dir + "/missing"})
	w.expect(out, "TEST RESULT TIME REASON", "host memory fail", "0 pass,")
	if strings.Contains(out, " 0 fail") {
		t.Error(out)
	}
}
