package cli

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/stages"
)

// The tests start this test binary as the command, so that they cover a real process, with
// the race detector, and need no second build.
const asCommand = "PIPECTL_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main(stages.All()))
	}
	if signal.Ignored(syscall.SIGHUP) { // under nohup; a caught signal is not inherited
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	m.Run()
}

const smallFile = `stages:
  cam:
    type: test
    size: 64x48
    live: false
  small:
    type: resize
    from: cam
    size: 32x24
  save:
    type: images
    from: small
    path: out/%03d.png
`

// workspace is a working folder that holds smallFile as p.yaml.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T) workspace {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.write("p.yaml", smallFile)
	return w
}

func (w workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workspace) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.dir, name)), 0o700))
	w.must(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w workspace) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	w.must(err)
	return string(data)
}

func (w workspace) count(pattern string) int {
	files, _ := filepath.Glob(filepath.Join(w.dir, pattern))
	return len(files)
}

func (w workspace) decode(text string, into any) {
	w.Helper()
	w.must(json.Unmarshal([]byte(text), into))
}

func (w workspace) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute) // a hang fails this test only
	w.Cleanup(cancel)
	cmd := testkit.Self(ctx, args...)
	cmd.Dir = w.dir
	cmd.Env = append(os.Environ(), asCommand+"=1", tokenVariable+"=", "DISPLAY=", "WAYLAND_DISPLAY=", "TERM=xterm", "XDG_CACHE_HOME="+filepath.Join(w.dir, "cache"), "GORACE=atexit_sleep_ms=0")
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("GST_REGISTRY") == "" {
		// GStreamer would otherwise scan its plugins into each test's own cache.
		cmd.Env = append(cmd.Env, "GST_REGISTRY="+filepath.Join(cache, "gstreamer-1.0", "registry.pipectl-test.bin"))
	}
	return cmd
}

// pipectl runs the command, and wants it to end with this status.
func (w workspace) pipectl(status int, args ...string) (stdout, stderr string) {
	w.Helper()
	var out, log strings.Builder
	cmd := w.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status || strings.Contains(log.String(), "goroutine ") {
		w.Fatalf("pipectl %q: %v, want status %d\n%s%s", args, err, status, &out, &log)
	}
	return out.String(), log.String()
}

// expect looks for each part, with any run of white space counting as one space.
func (w workspace) expect(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			w.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestAWrongCallEndsWithStatus2(t *testing.T) {
	w := newWorkspace(t)
	w.write("other.json", "{}")
	for call, want := range map[string]string{
		"":                                 "name a command",
		"rnu p.yaml":                       "Did you mean this? run",
		"run":                              "run takes one YAML file, not 0",
		"run absent.yaml":                  "absent.yaml: no such file",
		"run p.yaml --fast":                "unknown flag: --fast",
		"run p.yaml --frames 0":            "--frames must be at least 1",
		"run p.yaml --frames -1":           "--frames",
		"run p.yaml --duration 5":          "missing unit",
		"run p.yaml --duration -1s":        "--duration must be more than 0",
		"run p.yaml --backend cdua":        `did you mean "cuda"?`,
		"run p.yaml --set cam.sise=8x8":    `--set cam.sise=8x8: cam: the key "sise" is unknown`,
		"run p.yaml --stats p.yaml/s.json": "--stats: cannot write p.yaml/s.json: not a directory",
		"run p.yaml --stats p.yaml":        "--stats would replace the pipeline's own file",
		"plan p.yaml --json --dot":         "choose one of --json and --dot",
		"plan p.yaml --target orion":       `did you mean "orin"?`,
		"plan p.yaml --target p.yaml":      "is not the output of pipectl probe --json",
		"plan p.yaml --target other.json":  "is not the output of pipectl probe --json",
		"stages resise":                    `did you mean "resize"?`,
		"probe now":                        `"now"`,
	} {
		stdout, stderr := w.pipectl(2, strings.Fields(call)...)
		if w.expect(stderr, want); stdout != "" {
			t.Errorf("%q printed a result: %s", call, stdout)
		}
	}
	if w.count("out") != 0 {
		t.Error("a wrong call started the pipeline")
	}
}

func TestValidateListsEveryProblemOnItsOwnLine(t *testing.T) {
	w := newWorkspace(t)
	if stdout, stderr := w.pipectl(0, "validate", "p.yaml"); stdout != "p.yaml: ok\n" || stderr != "" || w.count("out") != 0 {
		t.Errorf("a good file gives %q and %q", stdout, stderr)
	}
	w.write("p.yaml", strings.NewReplacer("from: cam", "from: {stage: cam, memory: zerocopy}", "from: small", "from: smal").Replace(smallFile))
	want := `p.yaml:8:32: small: memory "zerocopy" is unknown; did you mean "zero-copy"?
p.yaml:12:11: save: there is no stage "smal" to read; did you mean "small"?
`
	for _, command := range []string{"validate", "plan", "run"} {
		if _, stderr := w.pipectl(2, command, "p.yaml"); stderr != want {
			t.Errorf("%s says:\n%s", command, stderr)
		}
	}
}

func TestAUsersTextCannotSteerTheTerminal(t *testing.T) {
	w := newWorkspace(t)
	w.write("named.yaml", `name: "a\e[2J\n\"b\" \\N &lt;"`+"\n"+smallFile)
	w.write("wrong.yaml", `stages: {"a\e[2J": {type: tset}}`)
	text, _ := w.pipectl(0, "plan", "named.yaml")
	dot, _ := w.pipectl(0, "plan", "named.yaml", "--dot")
	_, problems := w.pipectl(2, "validate", "wrong.yaml")
	w.expect(text, `a\x1b[2J\n"b" \N &lt;`)
	w.expect(dot, `label="a\\x1b[2J\\n\"b\" \\N &amp;lt; on `, `"cam" -> "small" [`)
	if all := text + dot + problems; strings.ContainsRune(all, '\x1b') {
		t.Errorf("an escape got through: %q", all)
	}
}

func TestStagesSchemaAndVersion(t *testing.T) {
	w := newWorkspace(t)
	list, _ := w.pipectl(0, "stages")
	w.expect(list, "camera source", "undistort operator", "display sink")
	resize, _ := w.pipectl(0, "stages", "resize")
	w.expect(resize, "size: WIDTHxHEIGHT; required", "fit: stretch, letterbox or crop; default: stretch")
	version, _ := w.pipectl(0, "version")
	w.expect(version, "pipectl ", ", go1.")

	var schema struct{ Definitions map[string]any }
	text, _ := w.pipectl(0, "schema")
	if w.decode(text, &schema); schema.Definitions["stage-images"] == nil {
		t.Errorf("the schema lacks images: %v", schema)
	}
}
