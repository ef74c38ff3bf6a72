package calib

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// The baselines are the distances between the files' two camera positions.
func TestPublishedChainsGiveTheirBaselines(t *testing.T) {
	for name, want := range map[string]float64{"kalibr_euroc_radtan.yaml": 0.11008, "kalibr_tumvi_equidistant.yaml": 0.10109} {
		p, err := LoadChain(testkit.Shared(t, "calib/"+name), [2]string{"cam0", "cam1"})
		if err != nil || math.Abs(p.Baseline-want) > 1e-4 {
			t.Errorf("%s: the baseline is %g, want %g; %v", name, p.Baseline, want, err)
		}
	}
}

func TestChainsAreFollowedOrRefused(t *testing.T) {
	camera := func(name, rows string) string {
		return strings.Replace(kalibr, "cam0", name, 1) + "  T_cn_cnm1: [" + rows + ", [0, 0, 0, 1]]\n"
	}
	const (
		right = "[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0]"
		below = "[1, 0, 0, 0], [0, 1, 0, -0.1], [0, 0, 1, 0]"
		back  = "[-1, 0, 0, 0.1], [0, 1, 0, 0], [0, 0, -1, 0]"
		bent  = "[2, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0]"
	)
	load := func(rest, second string) (Pair, error) {
		path := filepath.Join(t.TempDir(), "chain.yaml")
		if err := os.WriteFile(path, []byte(kalibr+rest), 0o600); err != nil {
			t.Fatal(err)
		}
		return LoadChain(path, [2]string{"cam0", second})
	}
	if p, err := load(camera("cam1", right)+camera("cam2", right), "cam2"); err != nil || p.Baseline != 0.2 {
		t.Errorf("two links give %g, %v", p.Baseline, err)
	}
	for want, rest := range map[string]string{
		`has no camera "cam1"`:               "",
		"it needs T_cn_cnm1":                 strings.Replace(kalibr, "cam0", "cam1", 1),
		"needs them side by side":            camera("cam1", below),
		"180 degrees away":                   camera("cam1", back),
		"chain.yaml:13: T_cn_cnm1: does not": camera("cam1", bent),
		"four rows of four":                  camera("cam1", "[1, 0, 0, 0]"),
		"640x480 and the right at 320x480":   strings.Replace(camera("cam1", right), "640", "320", 1),
	} {
		if _, err := load(rest, "cam1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
