package stages_test

import (
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestPackagesLinkOnlyWhatTheyNeed(t *testing.T) {
	const module = "github.com/eglpipe/eglpipe/"
	for pkg, forbidden := range map[string][]string{
		"frame":       {"runtime/cgo", module + "pipeline"},
		"pipeline":    {"runtime/cgo", module + "stages"},
		"egl":         {"github.com/go-gl", module + "pipeline"},
		"stages/link": {"github.com/go-gl", module + "internal/gst"},
		"stages/cuda": {"github.com/go-gl", module + "internal/gst"},
	} {
		imports := string(testkit.Tool(t, "go", "list", "-deps", module+pkg))
		for _, name := range forbidden {
			if strings.Contains(imports, "\n"+name) {
				t.Errorf("%s imports %s", pkg, name)
			}
		}
	}
}
