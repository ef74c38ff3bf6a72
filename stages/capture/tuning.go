package capture

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Auto, in a key of [Tuning], leaves the value to the camera's own control loop.
const Auto = settings.Auto

// Tuning holds a camera's controls. One that is not set stays as the camera has it.
type Tuning struct {
	Exposure     time.Duration     `key:"exposure" auto:"true" min:"1us" max:"1h" default:"as the camera has it" doc:"How long each frame is exposed."`
	Gain         *float64          `key:"gain" auto:"true" min:"0" default:"as the camera has it" doc:"A factor for a CSI camera, and the driver's own units otherwise."`
	WhiteBalance int               `key:"white_balance" auto:"true" min:"1000" max:"20000" default:"as the camera has it" doc:"The colour temperature of the light, in kelvins."`
	Focus        *int              `key:"focus" auto:"true" min:"0" default:"as the camera has it" doc:"The position of the lens, in the driver's own units."`
	SensorMode   *int              `key:"sensor_mode" auto:"true" min:"0" max:"255" default:"auto" doc:"Which of a Jetson sensor's modes is used, counted from 0."`
	Controls     map[string]string `key:"controls" bools:"true" doc:"The driver's own controls, as pipectl probe lists them, each with a number, true or false, or the name of a menu's entry."`
}

// asked gives the value of each key that is set. An exposure is in nanoseconds.
func (t Tuning) asked() map[string]float64 {
	values := map[string]float64{}
	if t.Exposure != 0 {
		values["exposure"] = float64(t.Exposure)
	}
	if t.Gain != nil {
		values["gain"] = *t.Gain
	}
	if t.WhiteBalance != 0 {
		values["white_balance"] = float64(t.WhiteBalance)
	}
	if t.Focus != nil {
		values["focus"] = float64(*t.Focus)
	}
	if t.SensorMode != nil && *t.SensorMode != Auto {
		values["sensor_mode"] = float64(*t.SensorMode)
	}
	return values
}

// change is a value for one control.
type change struct {
	control.Control
	key   string // that asks for it
	value float64
	text  string // in place of the value, for a control that takes text
}

// adjustment collects the changes that a [Tuning] asks of one camera, and all that is wrong with them.
type adjustment struct {
	camera           string
	changes          []change
	notes, fallbacks []string
	problems         []error
}

func (a *adjustment) refuse(key, format string, args ...any) {
	a.problems = append(a.problems, pipeline.KeyErrorf(key, "%s: %s", a.camera, fmt.Sprintf(format, args...)))
}

func (a *adjustment) add(c change) {
	if i := slices.IndexFunc(a.changes, func(o change) bool { return o.Name == c.Name && o.ID == c.ID }); i >= 0 {
		a.refuse(c.key, "%s and %s both set %s; remove one", a.changes[i].key, c.key, c.Name)
	}
	a.changes = append(a.changes, c)
}

// addNamed adds the entries of the controls key.
func (a *adjustment) addNamed(all []control.Control, named map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		key := "controls." + name
		c, err := control.Find(all, name)
		if err != nil {
			a.refuse(key, "it %v", err)
		} else if c.Kind == control.Text {
			a.add(change{Control: c, key: key, text: named[name]})
		} else if value, err := c.Parse(named[name]); err != nil {
			a.refuse(key, "%s %v", c.Name, err)
		} else {
			a.add(change{Control: c, key: key, value: value})
		}
	}
}

// properties gives the changes as those of a GStreamer element.
func (a *adjustment) properties() map[string]string {
	properties := map[string]string{}
	for _, c := range a.changes {
		switch c.Kind {
		case control.Text:
			properties[c.Name] = c.text
		case control.Switch:
			properties[c.Name] = fmt.Sprint(c.value != 0)
		default:
			properties[c.Name] = control.Format(c.value)
		}
	}
	return properties
}
