package settings

import (
	"image"
	"reflect"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// Reading whole files is tested through pipeline.Load.

func TestKeysAreDescribedFromTheirTags(t *testing.T) {
	type shared struct {
		Wait time.Duration `key:"wait" min:"1ms" default:"1s" doc:"How long."`
	}
	got := Keys(struct {
		Size image.Point `key:"size" required:"true"`
		shared
		Ignored int
		Memory  frame.Memory `key:"memory" enum:"auto,host"`
		Inner   struct {
			Row [3]float64 `key:"row" min:"0" max:"1"`
			On  bool       `key:"on"`
		} `key:"inner"`
		Files []string `key:"files" path:"true"`
	}{})
	want := []Key{
		{"size", "WIDTHxHEIGHT", "required", ""},
		{"wait", "duration at least 1ms", "1s", "How long."},
		{"memory", "auto or host", "auto", ""},
		{"inner", "map", "", ""},
		{"inner.row", "list of 3: number from 0 to 1", "", ""},
		{"inner.on", "true or false", "false", ""},
		{"files", "list: path", "", ""},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAPointerToZeroIsHeldToItsBounds(t *testing.T) {
	type counted struct {
		N *int `key:"n" min:"1"`
	}
	if unset, zero := Check(counted{}), Check(counted{new(0)}); len(unset) != 0 || len(zero) != 1 {
		t.Errorf("unset gives %v, and zero %v", unset, zero)
	}
}

func TestIntegersAreDecimalAndFitTheirField(t *testing.T) {
	for text, want := range map[string]int{"010": 10, "255": 255, "256": -1, "-1": -1, "0x10": -1} {
		var s struct {
			N uint8 `key:"n"`
		}
		var d Decoder
		d.Decode(ParseFlag("flag", "{n: "+text+"}"), &s)
		if refused := len(d.Problems) > 0; refused != (want < 0) || !refused && int(s.N) != want {
			t.Errorf("%s gives %d, %v", text, s.N, d.Problems)
		}
	}
}

type tunable struct {
	Wait   time.Duration        `key:"wait" auto:"true" min:"1ms"`
	Gain   *float64             `key:"gain" auto:"true" min:"0"`
	Params map[string][]float64 `key:"params" bools:"true"`
	Names  map[string]string    `key:"names" bools:"true"`
}

func TestWordsStandForNumbersWhereATagSaysSo(t *testing.T) {
	n, _ := Parse("f.yaml", []byte("wait: Auto\ngain: auto\nnames: {a: true, b: 50 Hz}\nparams:\n  k: 1.5\n  a: true\n  b: off\n  v: [1, 2]\n"))
	var got tunable
	var d Decoder
	d.Decode(n, &got)
	want := tunable{Auto, new(float64(Auto)), map[string][]float64{"k": {1.5}, "a": {1}, "b": {0}, "v": {1, 2}}, map[string]string{"a": "true", "b": "50 Hz"}}
	if !reflect.DeepEqual(got, want) || len(d.Problems)+len(Check(got)) > 0 {
		t.Errorf("got %v, with %v and %v", got, d.Problems, Check(got))
	}
	if at := d.At["params.k"]; at != (Position{"f.yaml", 5, 6}) {
		t.Errorf("params.k is at %v", at)
	}
	for text, want := range map[string]string{
		"{gain: -1}":          "gain -1 is out of range; it must be at least 0, or auto",
		"{gain: true}":        `gain "true" is not a number, such as 29.97 or 30000/1001, or auto`,
		"{params: {k: auto}}": `params.k.0 "auto" is not a number, such as 29.97 or 30000/1001, or true or false`,
	} {
		var d Decoder
		if d.Decode(ParseFlag("flag", text), new(tunable)); len(d.Problems) != 1 || d.Problems[0].Err.Error() != want {
			t.Errorf("%s gives %v, want %s", text, d.Problems, want)
		}
	}
}

func TestHintsSuggestOnlyWhatIsNear(t *testing.T) {
	known := []string{"size", "max_fps", "calibration"}
	for word, want := range map[string]string{
		"szie": `did you mean "size"?`, "MAX-FPS": `did you mean "max_fps"?`, "calibratoin": `did you mean "calibration"?`,
		"width": "use size, max_fps or calibration", "": "use size, max_fps or calibration",
	} {
		if got := Hint(word, known); got != want {
			t.Errorf("%q gives %s, want %s", word, got, want)
		}
	}
}
