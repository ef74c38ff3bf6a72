package cli

import (
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

const cacheFile = "cache/eglpipe/tune.json"

func TestADamagedCacheIsIgnoredWithAWarning(t *testing.T) {
	w := newWorkspace(t)
	w.write(cacheFile, `{"version": 1, "choi`)
	_, log := w.pipectl(0, "run", "p.yaml", "--frames", "2")
	w.expect(log, "warning: ignoring the cache", "tune.json is damaged")
	if got := w.count("out/*.png"); got != 2 {
		t.Errorf("%d pictures were written", got)
	}
}

func TestTuneNeedsAGPU(t *testing.T) {
	w := newWorkspace(t)
	_, log := w.pipectl(1, "tune", "p.yaml", "--backend", "cpu")
	w.expect(log, "only a GPU has choices to measure")
}

func TestPlansUseWhatTuneMeasured(t *testing.T) {
	rig.NeedGPU(t)
	w := newWorkspace(t)
	if plan, _ := w.pipectl(0, "plan", "p.yaml"); strings.Contains(plan, "measured") {
		t.Errorf("before tuning:\n%s", plan)
	}
	w.write(cacheFile, "damaged")
	table, _ := w.pipectl(0, "tune", "p.yaml")
	w.expect(table, "cam -> small", "small -> save", "managed", "block 64x4", "2x the resident blocks", "rows padded to 512")
	plan, log := w.pipectl(0, "plan", "p.yaml")
	w.expect(plan, "memory measured fast", "measured fastest: block")
	if w.count("out/*") > 0 || log != "" {
		t.Errorf("tuning wrote pictures, or left the cache damaged: %s", log)
	}
	w.pipectl(0, "run", "p.yaml", "--frames", "2")
}

func TestTuneRehearsesADisplayOffscreen(t *testing.T) {
	rig.NeedGPU(t)
	w := newWorkspace(t)
	w.write("p.yaml", "stages:\n  cam: {type: test, size: 64x48}\n  small: {type: resize, from: cam, size: 32x24}\n"+
		"  screen: {type: display, from: small, snapshot: out/last.png}\n")
	w.pipectl(0, "tune", "p.yaml")
	plan, _ := w.pipectl(0, "plan", "p.yaml")
	if w.expect(plan, "measured fastest: block", "writes straight into an EGLImage"); w.count("out/*") > 0 {
		t.Error("tuning wrote the snapshot")
	}
}
