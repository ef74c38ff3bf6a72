package cli

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

func (w workspace) page(name string) string {
	text, err := os.ReadFile(filepath.Join(testkit.Root(w), "docs", name))
	w.must(err)
	return string(text)
}

func TestTheStagesPageIsCurrent(t *testing.T) {
	w := newWorkspace(t)
	if made, _ := w.pipectl(0, "stages", "--markdown"); made != w.page("stages.md") {
		t.Error("docs/stages.md is stale; run: go run ./cmd/pipectl stages --markdown > docs/stages.md")
	}
}

func TestTheFileFormatPageNamesEveryKeyOfAnEdge(t *testing.T) {
	w := newWorkspace(t)
	page := w.page("file-format.md")
	for _, k := range settings.Keys(pipeline.Edge{}) {
		w.expect(page, "| `"+k.Name+"` |")
	}
}

func TestThePipectlPageNamesEveryCommandAndFlag(t *testing.T) {
	w := newWorkspace(t)
	page := strings.ReplaceAll(w.page("pipectl.md"), "`", " ")
	for _, cmd := range newRoot(stages.All()).Commands() {
		w.expect(page, "pipectl "+cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				w.expect(page, "--"+f.Name+" ")
			}
		})
	}
}

// manual gives the text of every page, by its path from the top of the checkout.
func (w workspace) manual() map[string]string {
	names, _ := fs.Glob(os.DirFS(testkit.Root(w)), "docs/*.md")
	pages := map[string]string{}
	for _, name := range append(names, "README.md", "releases/README.md") {
		pages[name] = w.page("../" + name)
	}
	return pages
}

// blocks gives a page's code in one language.
func blocks(page, language string) (code []string) {
	for _, block := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```").FindAllStringSubmatch(page, -1) {
		if block[1] == language {
			code = append(code, block[2])
		}
	}
	return code
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsListed(t *testing.T) {
	w := newWorkspace(t)
	pages := w.manual()
	anchor := func(heading string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	for name, page := range pages {
		if name != "README.md" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			_, err := os.Stat(filepath.Join(testkit.Root(t), target))
			headings := regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(pages[target], -1)
			if err != nil || link[2] != "" && !slices.ContainsFunc(headings, func(h []string) bool { return anchor(h[1]) == link[2] }) {
				t.Errorf("%s: %s leads nowhere", name, link[0])
			}
		}
	}
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	w, count := newWorkspace(t), 0
	for name, page := range w.manual() {
		code := strings.Join(slices.Concat(blocks(page, "sh"), blocks(page, "")), "")
		for _, line := range regexp.MustCompile(`(?m)^(?:\./)?pipectl ([^#&|>\n]*)`).FindAllStringSubmatch(code, -1) {
			root := newRoot(stages.All())
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(strings.Fields(line[1]))
			if count++; err == nil {
				err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()))
			}
			if err != nil {
				t.Errorf("%s: %s: %v", name, line[0], err)
			}
		}
	}
	if count == 0 {
		t.Error("the manual has no command")
	}
}
