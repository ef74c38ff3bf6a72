package pipeline

import (
	"context"
	"errors"
	"image"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// The stages that the tests of loading and validating declare. None of them can run.

type declaredSource struct{}

func (declaredSource) Open(context.Context, *SourceEnv) (Reader, error) {
	return nil, errors.ErrUnsupported
}

type declaredOperator struct{}

func (declaredOperator) Plan([]Feed, *Machine) (Contract, error) {
	return Contract{}, errors.ErrUnsupported
}

type declaredMount struct {
	Position [3]float64 `key:"position"`
}

type declaredCommon struct {
	Calibration string        `key:"calibration" path:"true"`
	Offset      time.Duration `key:"time_offset" min:"-1s" max:"1s"`
	Mount       declaredMount `key:"mount"`
}

type declaredCamera struct {
	declaredSource
	declaredCommon
	Size     image.Point    `key:"size"`
	FPS      float64        `key:"fps" min:"0.01" max:"1000"`
	Format   frame.Pixel    `key:"format" enum:"rgb,nv12"`
	Live     *bool          `key:"live"`
	Launch   string         `key:"launch"`
	Password string         `key:"password" secret:"true"`
	Program  string         `key:"program" code:"true"`
	Mean     []float64      `key:"mean" min:"0"`
	Controls map[string]int `key:"controls"`
	Untagged int
}

func (declaredCamera) Spec() Spec { return Spec{Type: "camera"} }

type declaredResize struct {
	declaredOperator
	Size image.Point `key:"size" required:"true"`
}

func (declaredResize) Spec() Spec { return Spec{Type: "resize"} }

type declaredPair struct {
	declaredOperator
	Near int `key:"near"`
	Far  int `key:"far"`
}

func (declaredPair) Spec() Spec { return Spec{Type: "pair", MinInputs: 2, MaxInputs: 2} }

func (p declaredPair) Validate() error {
	if p.Near < 0 {
		panic("behind the camera")
	}
	if p.Near > p.Far {
		return errors.Join(KeyErrorf("near", "near is too far"), KeyErrorf("far", "far is too near"))
	}
	return nil
}

type declaredScreen struct{ declaredOperator }

func (declaredScreen) Spec() Spec { return Spec{Type: "screen", Sink: true, MaxInputs: 4} }

var declaredTypes = []Stage{declaredCamera{}, declaredResize{}, declaredPair{}, declaredScreen{}}

func loadDeclared(text string, set ...string) (*Graph, error) {
	return Loader{Types: declaredTypes, Set: set}.loadBytes("p.yaml", []byte(text))
}

// expectProblems wants one problem for each text, in order. "..." in a text matches anything.
func expectProblems(t *testing.T, err error, want ...string) {
	t.Helper()
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != len(want) || (err == nil) != (len(want) == 0) {
		t.Fatalf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
	for i, p := range problems {
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want[i]), `\.\.\.`, ".*")
		if !regexp.MustCompile(pattern).MatchString(p.Error()) {
			t.Errorf("got  %s\nwant %s", p, want[i])
		}
	}
}
