package cuda

import (
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
)

// The stand-in has no arrays, and so no EGLImages.
func TestOperatorsKeepTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(b tegra.Board) string {
		if !b.MapHost {
			return "^TestOperatorsOnEveryEdge$/cuda/(direct|eglstream),(auto|host|managed|device)"
		}
		return "^TestOperatorsOnEveryEdge$/cuda/(direct|eglstream),"
	})
}
