package stages_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

func TestEveryStageAndKeyIsDocumentedOnce(t *testing.T) {
	seen := map[string]bool{}
	declare := func(name, doc string) {
		if seen[name] || !strings.HasSuffix(doc, ".") {
			t.Errorf("%s is declared twice, or its doc %q is no sentence", name, doc)
		}
		seen[name] = true
	}
	for _, s := range stages.All() {
		spec := s.Spec()
		declare(spec.Type, spec.Doc)
		seen[spec.Type+".type"], seen[spec.Type+".from"] = true, true
		for _, k := range settings.Keys(s) {
			declare(spec.Type+"."+k.Name, k.Doc)
		}
	}
}

func TestEveryStageIsInTheRegistry(t *testing.T) {
	known := map[string]bool{"cuda.Sink": true, "gorgonia.Stage": true} // no file can give them a function
	for _, s := range stages.All() {
		known[fmt.Sprintf("%T", s)] = true
	}
	files, _ := filepath.Glob(filepath.Join(testkit.Root(t), "stages", "*", "*.go"))
	method, found := regexp.MustCompile(`(?m)^func \((?:\w+ )?([A-Z]\w*)\) Spec\(\)`), 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range method.FindAllSubmatch(text, -1) {
			found++
			if name := filepath.Base(filepath.Dir(file)) + "." + string(m[1]); !known[name] {
				t.Errorf("add %s{} to All in stages/stages.go", name)
			}
		}
	}
	if found < len(known) {
		t.Errorf("the sources declare %d stages, and %d are known", found, len(known))
	}
}

func TestTheConfigsLoadAndMatchTheSchema(t *testing.T) {
	must := func(data []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	decode := func(data []byte) any {
		v, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		must(nil, err)
		return v
	}
	compiler := jsonschema.NewCompiler()
	must(nil, compiler.AddResource("schema.json", decode(must(pipeline.Schema(stages.All())))))
	schema := compiler.MustCompile("schema.json")

	files, _ := filepath.Glob(filepath.Join(testkit.Root(t), "configs", "*.yaml"))
	if len(files) == 0 {
		t.Fatal("configs/ is empty")
	}
	for _, file := range files {
		if _, err := pipeline.Load(file, stages.All()); err != nil {
			t.Error(err)
		}
		if err := schema.Validate(decode(must(yaml.YAMLToJSON(must(os.ReadFile(file)))))); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}
