package pipeline

import (
	"bytes"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	t.Setenv("SIDE", "64")
	t.Setenv("LIVE", "true")
	t.Setenv("WRITER", "small")
	decode := func(text []byte, err error) any {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		v, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", decode(Schema(declaredTypes))); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	for _, c := range []struct {
		old, new string
		valid    bool
	}{
		{"", "", true},
		{"name: front", "x-any: [1]", true},
		{"1280x720", "1280X720", true},
		{"30000/1001", "29.97", true},
		{"mean: 0.5", "mean: [1, 2]", true},
		{"200ms", "1m30s", true},
		{"1280x720", "${SIDE}x${SIDE}", true},
		{"mean: 0.5", "mean: ${SIDE}", true},
		{"queue: 3", `queue: "${SIDE}"`, true},
		{"live: false", "live: ${LIVE}", true},
		{"[small,", `["${WRITER}",`, true},
		{"1280x720", "$SIDE", false},
		{"type: resize", "type: ${WRITER}", false},
		{"controls: {gain: 7}", "controls: ${SIDE}", false},
		{"name: front", "title: front", false},
		{"version: 1", "version: 2", false},
		{"type: resize", "type: shrink", false},
		{"fps: 3", "fsp: 3", false},
		{"    size: 640x360\n", "", false},
		{"1280x720", "720p", false},
		{"nv12", "bgr", false},
		{"eglstream", "upload", false},
		{"queue: 3", "queue: 0", false},
		{"200ms", "200", false},
		{"mean: 0.5", "mean: [-1]", false},
		{"[1, 0, -0.25]", "[1, 0]", false},
		{"gain: 7", "gain: high", false},
		{"live: false", "from: small", false},
		{"{stage: cam, memory: zero-copy, via: eglstream}", "[]", false},
		{"  screen:", "  my screen:", false},
	} {
		text := strings.Replace(cleanFile, c.old, c.new, 1)
		_, loadErr := loadDeclared(text)
		schemaErr := schema.Validate(decode(yaml.YAMLToJSON([]byte(text))))
		if (loadErr == nil) != c.valid || (schemaErr == nil) != c.valid {
			t.Errorf("%q should be valid: %v\nthe loader: %v\nthe schema: %v", c.new, c.valid, loadErr, schemaErr)
		}
	}
}
