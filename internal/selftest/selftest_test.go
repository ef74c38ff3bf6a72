package selftest

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestACrashOrAHangFailsItsOwnRowOnly(t *testing.T) {
	const passes = `printf 'a driver talks\nresult: {"result": "pass"}\nand talks'`
	last := len(rows) - 1
	cases := map[int]struct{ script, reason string }{
		0:    {"echo it is all over >&2; kill -SEGV $$", "it is all over"},
		2:    {"exec sleep 60", "it hung"},
		3:    {"true", "no answer"},
		4:    {passes + "; exit 3", "exit status 3"},
		last: {"exit 4", "exit status 4"}, // and its peer waits
	}
	results := Run(t.Context(), func(ctx context.Context, part string) *exec.Cmd {
		script := passes
		for i, c := range cases {
			if part == rows[i].part(0) {
				script = c.script
			} else if part == rows[i].part(1) {
				script = "exec sleep 60"
			}
		}
		return exec.CommandContext(ctx, "sh", "-c", script)
	}, 2*time.Second)
	for i, r := range results {
		want := Pass
		if _, bad := cases[i]; bad {
			want = Fail
		}
		if r.Name != rows[i].name || r.Verdict != want || !strings.Contains(r.Reason, cases[i].reason) {
			t.Errorf("row %d: %+v, want %s with %q", i, r, want, cases[i].reason)
		}
	}
}

func TestAWrongPictureIsNoticed(t *testing.T) {
	for name, at := range map[string]func(x, y int) [3]byte{
		"stale":       func(x, y int) [3]byte { return colour(x, y, 4) },
		"upside down": func(x, y int) [3]byte { return colour(x, size.Y-1-y, 5) },
		"swapped":     func(x, y int) [3]byte { c := colour(x, y, 5); return [3]byte{c[2], c[1], c[0]} },
		"short":       func(x, y int) [3]byte { return colour(x-x/321*(y/240), y, 5) }, // of its last pixel
	} {
		if compare(5, size, false, at) == nil {
			t.Errorf("a picture that is %s passes", name)
		}
	}
}
