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
