package stages_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

const module = "github.com/eglpipe/eglpipe/"

type listed struct {
	ImportPath, Name                        string
	Imports, Deps, CgoLDFLAGS, CgoPkgConfig []string
	GoFiles, CgoFiles                       []string
}

// listPackages gives the module's packages and all that they import, with the module's path cut off.
func listPackages(t *testing.T) (ours []listed, all map[string]listed) {
	text := testkit.Tool(t, "go", "list", "-deps", "-json=ImportPath,Name,Imports,Deps,CgoLDFLAGS,CgoPkgConfig,GoFiles,CgoFiles", module+"...")
	all = map[string]listed{}
	for d := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte(module), []byte("./")))); d.More(); {
		var p listed
		if err := d.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if all[p.ImportPath] = p; strings.HasPrefix(p.ImportPath, "./") {
			ours = append(ours, p)
		}
	}
	return ours, all
}

func TestImportsPointOneWay(t *testing.T) {
	ours, _ := listPackages(t)
	for _, rule := range []struct {
		why, from, except, never string
		direct                   bool
	}{
		{why: "it is pure Go", from: `^./(frame|pipeline)$`, never: `^runtime/cgo$`},
		{why: "frames know no graph", from: `^./(frame|egl)$`, never: `^./(pipeline|stages)`},
		{why: "a pipeline knows no stage and no driver", from: `^./(pipeline|monitor)$`, never: `^./(stages|egl|internal/(cuda|device|gst))`},
		{why: "only programs use the command and the whole registry", from: `^./`, except: `^./(cmd|examples|bench)`, never: `^./(cli|stages)$`},
		{why: "only the command and programs serve HTTP", from: `^./`, except: `^./(cmd|examples|cli)`, never: `^./monitor$`},
		{why: "only the display links GL", from: `^./`, except: `^./stages/display$`, never: `^github.com/go-gl/`, direct: true},
		{why: "gorgonia is opt-in", from: `^./`, never: `^gorgonia.org/`},
		{why: "stand-ins are for tests", from: `^./`, except: `testkit|onnxtest|judge`, never: `^./internal/testkit|^testing$`, direct: true},
	} {
		from, never, checked := regexp.MustCompile(rule.from), regexp.MustCompile(rule.never), 0
		for _, p := range ours {
			if !from.MatchString(p.ImportPath) || rule.except != "" && regexp.MustCompile(rule.except).MatchString(p.ImportPath) {
				continue
			}
			imports := p.Deps
			if checked++; rule.direct {
				imports = p.Imports
			}
			if i := slices.IndexFunc(imports, never.MatchString); i >= 0 {
				t.Errorf("%s imports %s, but %s", p.ImportPath, imports[i], rule.why)
			}
		}
		if checked == 0 {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}

func TestPackagesLinkOnlyWhatTheyNeed(t *testing.T) {
	_, all := listPackages(t)
	library := regexp.MustCompile(`gstreamer|-lE?GL|-lX11|cuda`)
	for name, want := range map[string][]string{
		"egl": nil, "stages/cuda": nil, "stages/link": nil, "stages/output": nil, "stages/vision": nil,
		"stages/mavlink": nil, "stages/blackbox": nil, "stages/nats": nil,
		"stages/capture": {"gstreamer"}, "stages/video": {"gstreamer"}, "stages/display": {"-lGL", "-lX11"},
	} {
		p, ok := all["./"+name]
		var linked []string
		for _, dep := range append(p.Deps, p.ImportPath) {
			linked = append(linked, library.FindAllString(strings.Join(slices.Concat(all[dep].CgoLDFLAGS, all[dep].CgoPkgConfig), " "), -1)...)
		}
		if slices.Sort(linked); !ok || !slices.Equal(slices.Compact(linked), want) {
			t.Errorf("%s links %q, want %q", name, linked, want)
		}
	}
}

// A package that others can import is a promise, so a new one must be meant.
func TestOnlyThesePackagesArePublic(t *testing.T) {
	ours, _ := listPackages(t)
	var public []string
	for _, p := range ours {
		if p.Name != "main" && len(p.GoFiles)+len(p.CgoFiles) > 0 && !strings.Contains(p.ImportPath, "/internal/") {
			public = append(public, strings.TrimPrefix(p.ImportPath, "./"))
		}
	}
	want := strings.Fields(`cli egl frame monitor pipeline stages stages/blackbox stages/capture stages/cuda
		stages/display stages/gorgonia stages/link stages/mavlink stages/nats stages/output stages/video stages/vision`)
	if slices.Sort(public); !slices.Equal(public, want) {
		t.Errorf("got %q, want %q", public, want)
	}
}
