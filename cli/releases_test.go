package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// eachRelease runs a subtest for each folder of releases/.
func eachRelease(t *testing.T, test func(t *testing.T, folder string)) {
	lists, _ := filepath.Glob(filepath.Join(testkit.Root(t), "releases", "*", "commands.txt"))
	if len(lists) == 0 {
		t.Fatal("releases/ is empty")
	}
	for _, list := range lists {
		t.Run(filepath.Base(filepath.Dir(list)), func(t *testing.T) { test(t, filepath.Dir(list)) })
	}
}

// releases/README.md has the form of commands.txt.
func TestEachReleasesCommandLinesStillWork(t *testing.T) {
	eachRelease(t, func(t *testing.T, folder string) {
		list, err := os.ReadFile(filepath.Join(folder, "commands.txt"))
		if err != nil {
			t.Fatal(err)
		}
		for block := range strings.SplitSeq(strings.TrimSpace(string(list)), "\n\n") {
			lines := strings.Split(block, "\n")
			t.Run(strings.TrimPrefix(lines[0], "# "), func(t *testing.T) {
				w := newWorkspace(t)
				w.must(os.CopyFS(w.dir, os.DirFS(filepath.Join(folder, "files"))))
				w.play(lines[1:])
			})
		}
	})
}

func (w workspace) play(lines []string) {
	var printed string
	for _, line := range lines {
		words := strings.Fields(line)
		status, err := strconv.Atoi(words[0])
		switch {
		case err == nil && words[1] == "pipectl":
			printed, _ = w.pipectl(status, words[2:]...)
		case words[0] == "prints":
			w.expect(printed, strings.Join(words[1:], " "))
		case words[0] == "saved":
			w.write(words[1], printed)
		case words[0] == "file":
			w.expect(w.read(words[1]), strings.Join(words[2:], " "))
		default:
			w.Fatalf("cannot read %q", line)
		}
	}
}
