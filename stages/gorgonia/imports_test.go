package gorgonia

import (
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestOnlyTheTagLinksGorgonia(t *testing.T) {
	for tags, want := range map[string]bool{"": false, "gorgonia": true} {
		imports := testkit.Tool(t, "go", "list", "-deps", "-tags="+tags, "github.com/eglpipe/eglpipe/...")
		if strings.Contains(string(imports), "gorgonia.org/") != want {
			t.Errorf("with the tags %q, linking it is not %v", tags, want)
		}
	}
}
