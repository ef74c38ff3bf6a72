package capture

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

// knob is a key of [Tuning], and the V4L2 controls that may stand behind it.
type knob struct {
	key       string
	automatic uint32   // the switch of its control loop
	manual    []uint32 // the first that a device has counts
}

// The ids of linux/v4l2-controls.h, and of Jetson's sensor drivers.
const (
	exposureMenu  = 0x009a0901
	exposureTime  = 0x009a0902
	tegraMode     = 0x009a2008
	tegraGain     = 0x009a2009
	tegraExposure = 0x009a200a
)

var (
	knobs = []knob{
		{"sensor_mode", 0, []uint32{tegraMode}},
		{"exposure", exposureMenu, []uint32{exposureTime, tegraExposure}},
		{"gain", 0x00980912, []uint32{0x00980913, 0x009e0903, tegraGain}},
		{"white_balance", 0x0098090c, []uint32{0x0098091a}},
		{"focus", 0x009a090c, []uint32{0x009a090a}},
	}
	timeUnits = map[uint32]time.Duration{exposureTime: 100 * time.Microsecond, tegraExposure: time.Microsecond}
)

func withID(all []control.Control, ids ...uint32) (control.Control, bool) {
	for _, id := range ids {
		if i := slices.IndexFunc(all, func(c control.Control) bool { return c.ID == id }); i >= 0 {
			return all[i], true
		}
	}
	return control.Control{}, false
}

// forV4L2 checks everything against a device's controls, and sets nothing.
func (t Tuning) forV4L2(path string, all []control.Control) *adjustment {
	a, asked := &adjustment{camera: path}, t.asked()
	for _, k := range knobs {
		if value, ok := asked[k.key]; ok {
			a.turn(k, value, all)
		}
	}
	a.addNamed(all, t.Controls)
	// A driver may refuse a number while a switch or a menu still leaves it to a control loop.
	late := map[control.Kind]int{control.Integer: 1}
	slices.SortStableFunc(a.changes, func(x, y change) int { return cmp.Compare(late[x.Kind], late[y.Kind]) })
	return a
}

func (a *adjustment) turn(k knob, value float64, all []control.Control) {
	if loop, ok := withID(all, k.automatic); ok {
		a.add(change{Control: loop, key: k.key, value: loopSetting(loop, value == Auto)})
	} else if value == Auto {
		a.notes = append(a.notes, fmt.Sprintf("%s has no switch for automatic %s, which stays as it is", a.camera, k.key))
	}
	if value == Auto {
		return
	}
	c, ok := withID(all, k.manual...)
	if !ok {
		a.refuse(k.key, "it has no control for %s; remove the key, or use one that pipectl probe lists under controls", k.key)
		return
	}
	if unit, ok := timeUnits[c.ID]; ok {
		if value = a.exposureIn(c, unit, time.Duration(value)); math.IsNaN(value) {
			return
		}
	} else if err := c.Check(value); err != nil {
		a.refuse(k.key, "%s %v", k.key, err)
	}
	a.add(change{Control: c, key: k.key, value: value})
}

// exposureIn returns the nearest count of a control's units, or NaN if it is out of range.
func (a *adjustment) exposureIn(c control.Control, unit, exposure time.Duration) float64 {
	count := float64(exposure) / float64(unit)
	near := c.Nearest(count)
	if got := time.Duration(near) * unit; count < c.Min || count > c.Max {
		a.refuse("exposure", "exposure %v is out of range; it takes %s, and the nearest is %v", exposure, rangeOf(c), got)
		return math.NaN()
	} else if got != exposure {
		a.notes = append(a.notes, fmt.Sprintf("the exposure is %v, the nearest that %s has", got, a.camera))
	}
	return near
}

// loopSetting turns a control loop on or off. Of the exposure menu, most webcams have only
// manual and aperture priority, which is automatic for a fixed lens.
func loopSetting(c control.Control, on bool) float64 {
	const automatic, manual, aperturePriority = 0, 1, 3
	switch {
	case c.ID != exposureMenu && on:
		return 1
	case c.ID != exposureMenu:
		return 0
	case !on:
		return manual
	case c.Check(automatic) != nil:
		return aperturePriority
	}
	return automatic
}

// rangeOf puts a control's values in the units of the key that stands for it.
func rangeOf(c control.Control) string {
	if unit, ok := timeUnits[c.ID]; ok {
		return fmt.Sprintf("%v to %v", time.Duration(c.Min)*unit, time.Duration(c.Max)*unit)
	}
	return c.Values()
}

// keysOf says what each key of [Tuning] takes on a V4L2 device that has it.
func keysOf(all []control.Control) map[string]string {
	keys := map[string]string{}
	for _, k := range knobs {
		var values []string
		if c, ok := withID(all, k.manual...); ok {
			values = append(values, rangeOf(c))
		}
		if _, ok := withID(all, k.automatic); ok {
			values = append(values, "auto")
		}
		if values != nil {
			keys[k.key] = settings.List(values)
		}
	}
	return keys
}

// apply sets the controls of a V4L2 device, which may be streaming. If any value is wrong,
// it sets none.
func (a *adjustment) apply() error {
	if a.problems != nil {
		return oneOf(a.problems)
	}
	for _, c := range a.changes {
		if err := v4l2.Set(a.camera, c.Control, c.value); err != nil {
			return pipeline.KeyErrorf(c.key, "%s: setting %s: %w", a.camera, c.Name, err)
		}
	}
	return nil
}
