package capture

import "github.com/eglpipe/eglpipe/internal/control"

// Control is one of the driver's own controls, which [Tuning.Controls] sets by its name.
type Control struct {
	Name    string         `json:"name"`
	Kind    string         `json:"kind"` // integer, number, switch, menu or text
	Min     float64        `json:"min"`
	Max     float64        `json:"max"`
	Step    float64        `json:"step,omitempty"`
	Default float64        `json:"default"`
	Entries []ControlEntry `json:"entries,omitempty"` // of a menu
}

// ControlEntry is one choice of a menu.
type ControlEntry struct {
	Name  string `json:"name"`
	Value int    `json:"value"`
}

// String gives a line such as "contrast: 0 to 255 (default 128)".
func (c Control) String() string {
	own := control.Control{Name: c.Name, Kind: control.Kind(c.Kind), Min: c.Min, Max: c.Max, Step: c.Step, Default: c.Default}
	for _, e := range c.Entries {
		own.Entries = append(own.Entries, control.Entry(e))
	}
	return own.String()
}

func describeControls(all []control.Control) (described []Control) {
	for _, c := range all {
		d := Control{Name: c.Name, Kind: string(c.Kind), Min: c.Min, Max: c.Max, Step: c.Step, Default: c.Default}
		for _, e := range c.Entries {
			d.Entries = append(d.Entries, ControlEntry(e))
		}
		described = append(described, d)
	}
	return described
}
