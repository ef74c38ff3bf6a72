// Package control describes a camera's controls, whichever driver has them, and reads a
// user's value for one. It keeps no state, so any goroutine may call it.
package control

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// Kind is what a control takes.
type Kind string

// The kinds.
const (
	Integer Kind = "integer"
	Number  Kind = "number"
	Switch  Kind = "switch"
	Menu    Kind = "menu"
	Text    Kind = "text"
)

// Control is something of a camera that can be set.
type Control struct {
	Name    string
	Kind    Kind
	Min     float64
	Max     float64
	Step    float64
	Default float64
	Entries []Entry // of a menu
	ID      uint32  // V4L2's
}

// Entry is one choice of a menu.
type Entry struct {
	Name  string
	Value int
}

// Slug spells a label as v4l2-ctl does: "White Balance, Automatic" is white_balance_automatic.
func Slug(label string) string {
	apart := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	return strings.Join(strings.FieldsFunc(strings.ToLower(label), apart), "_")
}

// Find returns the control of this name, or says what to write instead.
func Find(all []Control, name string) (Control, error) {
	names := make([]string, len(all))
	for i, c := range all {
		if names[i] = c.Name; Slug(c.Name) == Slug(name) {
			return c, nil
		}
	}
	return Control{}, fmt.Errorf("has no control %s; %s", settings.Quote(name), settings.Hint(name, names))
}

// Values puts what the control takes in words.
func (c Control) Values() string {
	switch c.Kind {
	case Switch:
		return "true or false"
	case Menu:
		return settings.List(c.entryNames())
	case Text:
		return "text"
	}
	text := Format(c.Min) + " to " + Format(c.Max)
	if c.Step > 1 {
		text += " in steps of " + Format(c.Step)
	}
	return text
}

// String gives a line such as "contrast: 0 to 255 (default 128)".
func (c Control) String() string {
	usual := Format(c.Default)
	switch i := c.entry(c.Default); {
	case c.Kind == Text:
		return c.Name + ": text"
	case c.Kind == Switch:
		usual = strconv.FormatBool(c.Default != 0)
	case i >= 0:
		usual = c.Entries[i].Name
	}
	return fmt.Sprintf("%s: %s (default %s)", c.Name, c.Values(), usual)
}

// Format writes a value without an exponent.
func Format(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func (c Control) entry(value float64) int {
	return slices.IndexFunc(c.Entries, func(e Entry) bool { return float64(e.Value) == value })
}

func (c Control) entryNames() (names []string) {
	for _, e := range c.Entries {
		names = append(names, e.Name)
	}
	return names
}

// Parse reads a value of any kind but [Text]. A menu takes an entry's name, or else its
// number. The error reads on from the control's name.
func (c Control) Parse(text string) (float64, error) {
	if i := slices.IndexFunc(c.Entries, func(e Entry) bool { return settings.Fold(e.Name) == settings.Fold(text) }); i >= 0 {
		return float64(c.Entries[i].Value), nil
	}
	if on, isBool := settings.Bool(text); isBool && c.Kind == Switch {
		text = map[bool]string{false: "0", true: "1"}[on]
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && !math.IsNaN(x) {
		return x, c.Check(x)
	}
	if i := slices.IndexFunc(c.Entries, func(e Entry) bool { return Slug(e.Name) == Slug(text) }); i >= 0 {
		return float64(c.Entries[i].Value), nil
	}
	if near := settings.Nearest(text, c.entryNames()); near != "" {
		return 0, fmt.Errorf("%s is unknown; did you mean %q? It takes %s", settings.Quote(text), near, c.Values())
	}
	return 0, fmt.Errorf("%s is not allowed; it takes %s", settings.Quote(text), c.Values())
}

// Check refuses a value that a driver would refuse, or silently move.
func (c Control) Check(x float64) error {
	switch near := c.Nearest(x); {
	case c.Kind == Menu && c.entry(x) < 0, c.Kind == Switch && near != x:
		return fmt.Errorf("%g is not allowed; it takes %s", x, c.Values())
	case near != x:
		return fmt.Errorf("%g is out of range; it takes %s, and the nearest is %s", x, c.Values(), Format(near))
	}
	return nil
}

// Nearest returns the value in the range, and on a step, that is nearest to x.
func (c Control) Nearest(x float64) float64 {
	x = min(max(x, c.Min), c.Max)
	switch {
	case c.Kind == Number:
		return x
	case c.Step <= 1:
		return math.Round(x)
	}
	return c.Min + c.Step*min(math.Round((x-c.Min)/c.Step), math.Floor((c.Max-c.Min)/c.Step))
}
