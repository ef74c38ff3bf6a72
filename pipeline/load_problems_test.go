package pipeline

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Each case turns old in cleanFile into new.
var wrongEdits = []struct {
	name, old, new string
	want           []string
}{
	{"key typo", "fps: 3", "fsp: 3", []string{`p.yaml:13:5: cam: the key "fsp" is unknown; did you mean "fps"?`}},
	{"required key typo", "size: 640", "sise: 640", []string{`p.yaml:24:5: small: the key "sise" is unknown; did you mean "size"?`}},
	{"from typo", "from: {", "form: {", []string{`p.yaml:23:5: small: the key "form" is unknown; did you mean "from"?`}},
	{"type key typo", "type: resize", "tpye: resize", []string{`p.yaml:22:5: small: type is required; did you mean "type" in place of "tpye"?`}},
	{"stages typo", "stages:", "stage:", []string{`p.yaml:6:1: the key "stage" is unknown; did you mean "stages"?`}},
	{"nested typo", "position", "posiiton", []string{`p.yaml:20:7: cam: the key "mount.posiiton" is unknown; did you mean "position"?`}},
	{"untagged field", "fps: 3", "Untagged: 3", []string{`p.yaml:13:5: cam: the key "Untagged" is unknown; use calibration, `}},
	{"type typo", "type: resize", "type: resise", []string{`p.yaml:22:11: small: type "resise" is unknown; did you mean "resize"?`}},
	{"no type", "    type: resize\n", "", []string{`p.yaml:21:3: small: type is required; use camera, resize, pair or screen`}},
	{"choice typo", "zero-copy", "zerocopy", []string{`p.yaml:23:32: small: memory "zerocopy" is unknown; did you mean "zero-copy"?`}},
	{"choice left out", "eglstream", "upload", []string{`p.yaml:23:48: small: via "upload" is not allowed here; use auto, direct, eglstream or eglimage`}},
	{"input typo", "[small", "[smal", []string{`p.yaml:9:12: screen: there is no stage "smal" to read; did you mean "small"?`}},
	{"missing key", "    size: 640x360\n", "", []string{"p.yaml:21:3: small: size is required"}},
	{"edge without stage", "stage: cam, memory", "memory", []string{"p.yaml:23:11: small: stage is required"}},
	{"no value", "fps: 30000/1001", "fps:", []string{"p.yaml:13:...cam: fps has no value"}},
	{"huge size", "1280x720", "100000x100000", []string{"p.yaml:12:11: cam: size 100000x100000 is out of range; each side must be from 1 to 16384"}},
	{"zero size", "1280x720", "0x0", []string{"p.yaml:12:11: cam: size 0x0 is out of range"}},
	{"size as a list", "1280x720", "[1280, 720]", []string{"p.yaml:12:11: cam: size must be a size, such as 1280x720, not a list"}},
	{"explicit zero", "queue: 3", "queue: 0", []string{"p.yaml:9:39: screen: queue 0 is out of range; it must be from 1 to 1024"}},
	{"overflow", "queue: 3", "queue: 99999999999999999999", []string{"p.yaml:9:39: screen: queue ...is out of range"}},
	{"fraction of a count", "queue: 3", "queue: 2.5", []string{`p.yaml:9:39: screen: queue "2.5" is not a whole number`}},
	{"no unit", "200ms", "200", []string{`p.yaml:9:73: screen: max_age "200" is not a duration with its unit`}},
	{"division by zero", "/1001", "/0", []string{"p.yaml:13:10: cam: fps +Inf is not a finite number"}},
	{"not a number", "30000/1001", "NaN", []string{"p.yaml:13:10: cam: fps NaN is not a finite number"}},
	{"decimal comma", "30000/1001", "29,97", []string{`p.yaml:13:10: cam: fps "29,97" is not a number, such as 29.97`}},
	{"list item", "mean: 0.5", "mean: [1, -1]", []string{"p.yaml:16:15: cam: mean.1 -1 is out of range; it must be at least 0"}},
	{"short array", "[1, 0, -0.25]", "[1, 0]", []string{"p.yaml:20:17: cam: mount.position must be a list of 3 values"}},
	{"later version", "version: 1", "version: 2", []string{"p.yaml:1:10: version 2 is out of range; it must be 1"}},
	{"tab", "    fps", "\tfps", []string{"p.yaml:13:1: a tab indents this line; YAML allows only plain spaces"}},
	{"tab after spaces", "    fps", "    \tfps", []string{"p.yaml:13:5: a tab indents this line"}},
	{"no-break space", "    fps", "\u00a0 \u00a0 fps", []string{"p.yaml:13:1: a no-break or other special space indents this line"}},
	{"no-break space after a key", "fps: 3", "fps:\u00a03", []string{"p.yaml:13:5: this is not valid YAML...no-break or other special space"}},
	{"Latin-1", "front", "cam\xe9ra", []string{"p.yaml:2:7: ...is not UTF-8"}},
	{"binary", "front", "\x00", []string{"p.yaml:2:7: this is not a text file"}},
	{"repeated key", "live: false", "fps: 5", []string{`p.yaml:15:5: cam: the key "fps" is repeated; it is also on line 13`}},
	{"repeated stage", "  small:", "  cam: {}\n  small:", []string{`p.yaml:21:3: the key "cam" is repeated; it is also on line 10`}},
	{"glued colon", "live: false", "live:false", []string{"p.yaml:15:5: this is not valid YAML...put a space after each key's colon"}},
	{"wrong indentation", "    fps", "     fps", []string{"p.yaml:1...this is not valid YAML"}},
	{"open quote", "front", `"front`, []string{"p.yaml:2:7: this is not valid YAML"}},
	{"unknown anchor", "name: front", "x-a: &front a\nname: *frnt", []string{`p.yaml:3:7: no anchor "frnt" ...did you mean "front"?`}},
	{"alias of itself", "name: front", "x-a: &a [*a]", []string{`p.yaml:2:10: no anchor "a" ends above this alias`}},
	{"merged scalar", "live: false", "<<: 5", []string{`p.yaml:15:9: cam: << merges maps, not "5"`}},
	{"two documents", "stages:", "---\nstages:", []string{"p.yaml:7:...a second document starts here"}},
	{"cycle", "{stage: cam, memory", "{stage: small, memory", []string{"p.yaml:23:19: small: the stages form a cycle, small -> small"}},
	{"stage's name", "  screen:", "  my screen:", []string{`p.yaml:7:3: the stage name "my screen" is not allowed`}},
	{"stage's own rules", "  small:", "  p:\n    type: pair\n    from: [cam, small]\n    near: 2\n    far: 1\n  small:",
		[]string{"p.yaml:24:11: p: near is too far", "p.yaml:25:10: p: far is too near"}},
	{"many at once", "cam", "cäm", []string{`p.yaml:10:3: the stage name "cäm"`, `p.yaml:11:11: cäm: type "cämera" is unknown; did you mean "camera"?`}},
}

func TestAMistakeGetsItsLineAndASuggestion(t *testing.T) {
	for _, c := range wrongEdits {
		t.Run(c.name, func(t *testing.T) {
			_, err := loadDeclared(strings.ReplaceAll(cleanFile, c.old, c.new))
			expectProblems(t, err, c.want...)
		})
	}
}

func TestEveryProblemIsReportedInTheFilesOrder(t *testing.T) {
	_, err := loadDeclared(strings.NewReplacer(
		"640x360", "640", "[small", "[big", "live: false", "size: 1x1", "cpu", "gpu", "nv12", "nv13").Replace(cleanFile))
	expectProblems(t, err, "p.yaml:3:10: backend", "p.yaml:9:12: screen: there is no stage",
		"p.yaml:14:13: cam: format", "p.yaml:15:5: ...repeated", "p.yaml:24:11: small: size")
}

func TestAFileWithoutStagesIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "p.yaml:1:1: a pipeline is a map with the key stages, but this file holds nothing",
		"# only this\n":     "p.yaml:1:1: ...holds nothing",
		"- a\n":             "p.yaml:1:1: ...holds a list",
		"name: a\n":         "p.yaml:1:1: stages is required",
		"stages: [a]\n":     "p.yaml:1:9: stages must be a map",
		"stages: {}\n":      "p.yaml:1:9: no stage makes frames",
		"stages: {a: test}": `p.yaml:1:10: a: a stage is a map with a type`,
		"stages:\n  a:\n":   `p.yaml:2:3: a: a stage is a map with a type`,
	} {
		_, err := loadDeclared(text)
		expectProblems(t, err, want)
	}
}

func repeatLine(count int, line func(i int) string) string {
	var b strings.Builder
	for i := range count {
		b.WriteString(line(i) + "\n")
	}
	return b.String()
}

func chainFile(stages int, writer string) string {
	return "stages:\n  s0: {type: camera}\n" + repeatLine(stages-1, func(i int) string {
		return fmt.Sprintf("  s%d:\n    type: resize\n    size: 8x8\n    from: %s%d", i+1, writer, i)
	})
}

func TestLimits(t *testing.T) {
	bomb := func(form string) string {
		return "x-0: &a0 {k: v}\n" + repeatLine(30, func(i int) string {
			return fmt.Sprintf("x-%d: &a%[1]d "+form, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9)+"*a0")
		})
	}
	for name, c := range map[string]struct{ text, want string }{
		"alias bomb":      {bomb("[%s]"), "p.yaml:7:...more than 200000 values"},
		"merge bomb":      {bomb("{<<: [%s]}"), "p.yaml:7:...more than 200000 values"},
		"nested brackets": {"a: " + strings.Repeat("[", 20_000), "p.yaml:1:35: values are nested too deeply; the limit is 32"},
		"nested dashes":   {strings.Repeat("- ", 20_000), "p.yaml:1:65: values are nested too deeply"},
		"nested keys":     {repeatLine(500, func(i int) string { return strings.Repeat(" ", i) + "a:" }), "p.yaml:33:33: values are nested too deeply"},
		"nested aliases": {"x-0: &a0 v\n" + repeatLine(40, func(i int) string { return fmt.Sprintf("x-%d: &a%[1]d [*a%d]", i+1, i) }),
			"p.yaml:...nested too deeply"},
		"long key":    {strings.Repeat("k", 1000) + ": 1", "p.yaml:1:1: ...longer than 200 bytes"},
		"large file":  {strings.Repeat("#", 512<<10+1), "p.yaml: the file is larger than 512 KiB"},
		"many keys":   {repeatLine(5000, func(i int) string { return fmt.Sprintf("k%d: 1", i) }), "p.yaml:4097:1: this map or list has more than 4096 entries"},
		"many values": {"x-a: [" + strings.Repeat("1,", 30_000), "p.yaml:1:...more than 50000 keys, values and signs"},
		"many stages": {chainFile(2049, "s"), "p.yaml:2:3: 2049 stages are too many; the limit is 2048"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadDeclared(c.text)
			expectProblems(t, err, c.want)
		})
	}
	if g, err := loadDeclared(chainFile(2048, "s")); err != nil || len(g.nodes) != 2048 {
		t.Errorf("a graph at the limit gives %v", err)
	}
	_, err := loadDeclared(chainFile(500, "t"))
	if p, _ := errors.AsType[Problems](err); len(p) != 101 || p[100].Error() != "p.yaml: stopped after 100 problems" {
		t.Errorf("499 mistakes give %d problems", len(p))
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range savedForms() {
		f.Add(text, "small.from.memory=host")
	}
	for _, c := range wrongEdits {
		f.Add(strings.ReplaceAll(cleanFile, c.old, c.new), "cam.mount={position: [1, 2, 3]}")
	}
	f.Fuzz(func(t *testing.T, text, set string) {
		g, err := loadDeclared(text, set)
		if err == nil {
			expectProblems(t, g.Validate())
			return
		}
		problems, _ := errors.AsType[Problems](err)
		if len(problems) == 0 || g != nil {
			t.Fatalf("got %v with the error %#v", g, err)
		}
		for _, p := range problems {
			if p.Position.File == "" {
				t.Errorf("no file is named in: %v", p)
			}
		}
	})
}
