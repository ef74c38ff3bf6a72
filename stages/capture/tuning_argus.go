package capture

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/v4l2"
)

// argusControls leaves out the properties that the stage sets itself, or that would end it.
func argusControls() []control.Control {
	return slices.DeleteFunc(gst.Properties(gst.Argus), func(c control.Control) bool {
		return slices.Contains([]string{"sensor-id", "sensor-mode", "bufapi-version", "timeout", "silent"}, c.Name)
	})
}

// whitePresets gives the kelvins that each of Argus's lights usually has.
var whitePresets = map[int]string{2800: "incandescent", 4200: "fluorescent", 5500: "daylight", 6500: "cloudy-daylight", 7500: "shade"}

// gainRange is the sensor's as a factor. Its driver counts in fractions of the least gain,
// or else in decibels from 0, which says nothing.
func gainRange(sensor v4l2.Device) (control.Control, bool) {
	c, ok := withID(sensor.Controls, tegraGain)
	if !ok || c.Min <= 0 {
		return c, false
	}
	return control.Control{Kind: control.Number, Min: 1, Max: math.Floor(c.Max/c.Min*100) / 100}, true
}

// forArgus checks what it can, because Argus silently moves a value into its range.
func (t Tuning) forArgus(name string, sensor v4l2.Device, fps float64) *adjustment {
	a, asked, all := &adjustment{camera: name}, t.asked(), argusControls()
	set := func(key, property, text string) {
		a.add(change{Control: control.Control{Name: property, Kind: control.Text}, key: key, text: text})
	}
	fix := func(key, property string, x float64) { set(key, property, control.Format(x)+" "+control.Format(x)) }
	if mode, ok := asked["sensor_mode"]; ok {
		set("sensor_mode", "sensor-mode", control.Format(mode))
	}
	if t.Exposure > 0 {
		if c, ok := withID(sensor.Controls, tegraExposure); ok {
			a.exposureIn(c, time.Microsecond, t.Exposure)
		}
		if period := time.Duration(float64(time.Second) / fps); t.Exposure > period && a.problems == nil {
			a.refuse("exposure", "exposure %v is longer than a frame at %g fps; use at most %v, or lower fps", t.Exposure, fps, period.Truncate(time.Microsecond))
		}
		fix("exposure", "exposuretimerange", float64(t.Exposure))
	}
	if gain, ok := asked["gain"]; ok && gain != Auto {
		if c, known := gainRange(sensor); known && c.Check(gain) != nil {
			a.refuse("gain", "gain %v", c.Check(gain))
		} else if gain < 1 {
			a.refuse("gain", "gain %g is out of range; it is a factor of at least 1", gain)
		}
		fix("gain", "gainrange", gain)
	}
	if t.WhiteBalance == Auto {
		set("white_balance", "wbmode", "auto")
	} else if t.WhiteBalance != 0 {
		set("white_balance", "wbmode", a.nearestLight(t.WhiteBalance))
	}
	if t.Focus != nil && *t.Focus != Auto {
		a.refuse("focus", "%s cannot move a lens; remove focus", gst.Argus)
	}
	a.addNamed(all, t.Controls)
	a.checkLists()
	if properties := a.properties(); asked["gain"] > 0 && properties["ispdigitalgainrange"] == "" {
		fix("gain", "ispdigitalgainrange", 1) // or the ISP would go on adjusting its own
	}
	return a
}

func (a *adjustment) nearestLight(kelvins int) string {
	near := slices.MinFunc(slices.Sorted(maps.Keys(whitePresets)), func(x, y int) int {
		return cmp.Compare(max(x-kelvins, kelvins-x), max(y-kelvins, kelvins-y))
	})
	a.fallbacks = append(a.fallbacks, fmt.Sprintf("Argus has only presets, so white_balance %d is wbmode %s; name that under controls", kelvins, whitePresets[near]))
	return whitePresets[near]
}

// checkLists checks the text properties that hold numbers. Argus ignores a wrong one.
func (a *adjustment) checkLists() {
	for _, c := range a.changes {
		var numbers []float64
		words := strings.Fields(c.text)
		for _, word := range words {
			if x, err := strconv.ParseFloat(word, 64); err == nil && x >= 0 && !math.IsInf(x, 0) {
				numbers = append(numbers, x)
			}
		}
		switch has := func(n int) bool { return len(words) == n && len(numbers) == n }; {
		case strings.HasSuffix(c.Name, "range") && (!has(2) || numbers[0] > numbers[1]):
			a.refuse(c.key, `%s %s is not a least and a most, such as "1 8"`, c.Name, settings.Quote(c.text))
		case strings.HasSuffix(c.Name, "range") && a.problems == nil && !gst.ArgusTakes(c.Name, c.text):
			a.refuse(c.key, "%s would ignore %s %s; JetPack 4's takes exposures of 34µs to 358ms, gains of 1 to 16 and ISP gains of 1 to 256",
				gst.Argus, c.Name, settings.Quote(c.text))
		case c.Name == "aeregion" && !has(5):
			a.refuse(c.key, `%s %s is not left, top, right, bottom and weight, such as "0 0 256 256 1"`, c.Name, settings.Quote(c.text))
		}
	}
}

// argusKeys says what each key of [Tuning] takes on a CSI sensor.
func argusKeys(sensor v4l2.Device) map[string]string {
	keys := map[string]string{"exposure": "up to a frame or auto", "gain": "at least 1 or auto", "white_balance": "2800 to 7500, as presets, or auto"}
	if c, ok := withID(sensor.Controls, tegraExposure); ok {
		keys["exposure"] = rangeOf(c) + " or auto"
	}
	if c, ok := gainRange(sensor); ok {
		keys["gain"] = c.Values() + " or auto"
	}
	if len(sensor.Modes) > 0 {
		keys["sensor_mode"] = fmt.Sprintf("0 to %d or auto", len(sensor.Modes)-1)
	}
	return keys
}
