package pipeline

import (
	"errors"
	"os"
	"testing"
)

type declaredFiles struct {
	declaredCamera
	Reads  []string `key:"reads" path:"true" numbered:"true"`
	Writes string   `key:"writes" path:"true" numbered:"true" writes:"true"`
	Last   string   `key:"last" path:"true" writes:"true"`
}

func TestAnOutputMayNotReplaceAnInputOrAnotherOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("seq", 0o700), os.Mkdir("links", 0o700), os.WriteFile("seq/007.png", nil, 0o600),
		os.Symlink("seq", "alias"), os.Symlink("../seq/007.png", "links/1.png"))
	if err != nil {
		t.Fatal(err)
	}
	reads := func(path string) declaredFiles { return declaredFiles{Reads: []string{"other", path}} }
	writes := func(path string) declaredFiles { return declaredFiles{Writes: path} }
	const input, output = "b: writes ...would replace what a reads (reads.1 ", "b: ...would replace what a writes ("
	for name, c := range map[string]struct {
		a, b declaredFiles
		want string
	}{
		"one sequence":            {reads("seq/%03d.png"), writes("./seq/%3d.png"), input},
		"one file of a sequence":  {reads("seq/007.png"), writes("seq/%03d.png"), input},
		"into a sequence":         {reads("seq/%03d.png"), writes("seq/007.png"), input},
		"a linked folder":         {reads("seq/%03d.png"), writes("alias/%03d.png"), input},
		"linked inputs":           {reads("links/%d.png"), writes("seq/%03d.png"), input},
		"linked outputs":          {reads("seq/007.png"), writes("links/%d.png"), input},
		"one new file":            {declaredFiles{Last: "seq/new/a%.png"}, writes("alias/new/a%%.png"), output},
		"counters that will meet": {writes("new/%d.png"), writes("new/%05d.png"), output},
		"a counter's later file":  {writes("new/%03d.png"), declaredFiles{Last: "new/042.png"}, output},
		"another width":           {reads("seq/%03d.png"), writes("seq/%05d.png"), ""},
		"another ending":          {writes("seq/%03d.png"), writes("seq/%03d.jpg"), ""},
		"another folder":          {writes("a/%d.png"), writes("b/%d.png"), ""},
		"beside a counter":        {writes("new/%03d.png"), declaredFiles{Last: "new/42.png"}, ""},
		"two readers":             {reads("seq/007.png"), reads("seq/007.png"), ""},
		"a device":                {writes(os.DevNull), writes(os.DevNull), ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := New()
			g.Add("a", c.a)
			g.Add("b", &c.b)
			if c.want == "" {
				expectProblems(t, g.Validate())
			} else {
				expectProblems(t, g.Validate(), c.want)
			}
		})
	}
}
