package settings

import (
	"errors"
	"fmt"
	"image"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The spellings that the schema also gives to editors.
const (
	sizePattern     = `^\s*([0-9]+)\s*[xX×]\s*([0-9]+)\s*$`
	durationPattern = `^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+) *(ns|us|µs|ms|s|m|h) *)+)$`
	fractionPattern = `^[-+]?[0-9.]+ */ *[0-9.]+$`
)

var sizeSyntax = regexp.MustCompile(sizePattern)

// expected names what a value of each kind looks like.
var expected = map[kind]string{
	textKind:     "text",
	boolKind:     "true or false",
	intKind:      "a whole number",
	floatKind:    "a number, such as 29.97 or 30000/1001",
	durationKind: "a duration with its unit, such as 200ms or 1.5s",
	sizeKind:     "a size, such as 1280x720",
	choiceKind:   "a name",
	listKind:     "a list",
	mapKind:      "a map of keys and values",
	structKind:   "a map of keys and values",
}

// YAML 1.1's words are still what many people type.
var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// Bool reads true or false, in any spelling that a file may use.
func Bool(text string) (value, ok bool) {
	value, ok = booleans[strings.ToLower(text)]
	return value, ok
}

// parse sets a scalar from its text. The error reads on from the key's name.
func (f field) parse(v reflect.Value, text string) error {
	k, ok := kindOf(v.Type()), true
	if x, isWord := f.word(text); isWord && k != textKind {
		v.Set(reflect.ValueOf(x).Convert(v.Type()))
		return nil
	}
	switch k {
	case textKind:
		v.SetString(text)
	case boolKind:
		var b bool
		b, ok = Bool(text)
		v.SetBool(b)
	case intKind:
		err := parseInt(v, text)
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%s is out of range", Quote(text))
		}
		ok = err == nil
	case floatKind:
		x, err := parseFloat(text)
		v.SetFloat(x)
		ok = err == nil
	case durationKind:
		d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		v.SetInt(int64(d))
		ok = err == nil
	case sizeKind:
		var size image.Point
		size, ok = parseSize(text)
		v.Set(reflect.ValueOf(size))
	case choiceKind:
		i := slices.IndexFunc(namesOf(v.Type()), func(name string) bool { return name != "" && Fold(name) == Fold(text) })
		if i < 0 {
			return fmt.Errorf("%s is unknown; %s", Quote(text), Hint(text, f.choices(v.Type())))
		}
		v.SetUint(uint64(i))
	default:
		return fmt.Errorf("is a Go %s, which a file cannot set", v.Type())
	}
	if !ok {
		return fmt.Errorf("%s is not %s%s", Quote(text), expected[k], f.words())
	}
	return nil
}

// word reads a word that the field's tags allow in place of a number.
func (f field) word(text string) (int, bool) {
	switch b, isBool := Bool(text); {
	case f.auto && strings.EqualFold(text, "auto"):
		return Auto, true
	case f.bools && b:
		return 1, true
	default:
		return 0, f.bools && isBool
	}
}

// words reads on from what else the field takes.
func (f field) words() string {
	switch {
	case f.auto:
		return ", or auto"
	case f.bools:
		return ", or true or false"
	}
	return ""
}

// parseInt reads decimal only, so that a leading zero does not change a number.
func parseInt(v reflect.Value, text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return err
	case v.CanInt() && !v.OverflowInt(n):
		v.SetInt(n)
	case v.CanUint() && n >= 0 && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	default:
		return strconv.ErrRange
	}
	return nil
}

func parseFloat(text string) (float64, error) {
	above, below, fraction := strings.Cut(text, "/")
	x, err := strconv.ParseFloat(strings.TrimSpace(above), 64)
	if err != nil || !fraction {
		return x, err
	}
	y, err := strconv.ParseFloat(strings.TrimSpace(below), 64)
	return x / y, err
}

func parseSize(text string) (image.Point, bool) {
	m := sizeSyntax.FindStringSubmatch(text)
	if m == nil {
		return image.Point{}, false
	}
	x, errX := strconv.Atoi(m[1])
	y, errY := strconv.Atoi(m[2])
	return image.Pt(x, y), errX == nil && errY == nil
}
