package settings

import (
	"fmt"
	"image"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// Problem is a value that breaks its field's rules.
type Problem struct {
	Key string   // dotted, with the index of a list's item: "mount.position.2"
	At  Position // unset for a value from Go
	Err error
}

// Check holds a struct, or a pointer to one, against its tags. A zero value stands for
// the default, so it passes unless the field is required.
func Check(v any) []Problem {
	return checkStruct(reflect.Indirect(reflect.ValueOf(v)), "")
}

func checkStruct(v reflect.Value, outer string) (problems []Problem) {
	for _, f := range fieldsOf(v.Type()) {
		key := join(outer, f.key)
		switch value := v.FieldByIndex(f.index); {
		case !value.IsZero():
			problems = append(problems, f.check(value, key)...)
		case f.required:
			problems = append(problems, Problem{Key: key, Err: missing(key)})
		}
	}
	return problems
}

func missing(key string) error { return fmt.Errorf("%s is required", key) }

func (f field) check(v reflect.Value, key string) (problems []Problem) {
	if v = reflect.Indirect(v); !v.IsValid() {
		return nil
	}
	switch kindOf(v.Type()) {
	case structKind:
		return checkStruct(v, key)
	case listKind:
		for i := range v.Len() {
			problems = append(problems, f.check(v.Index(i), join(key, strconv.Itoa(i)))...)
		}
	case mapKind:
		for name, item := range v.Seq2() {
			problems = append(problems, f.check(item, join(key, fmt.Sprint(name)))...)
		}
		slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.Key, b.Key) })
	default:
		if f.auto && v.Equal(reflect.ValueOf(Auto).Convert(v.Type())) {
			return nil
		}
		if err := f.allows(v); err != nil {
			return []Problem{{Key: key, Err: fmt.Errorf("%s %w", key, err)}}
		}
	}
	return problems
}

// allows checks one scalar. Its error reads on from the key's name.
func (f field) allows(v reflect.Value) error {
	switch kindOf(v.Type()) {
	case sizeKind:
		size := v.Interface().(image.Point)
		if min(size.X, size.Y) < 1 || max(size.X, size.Y) > frame.MaxSide {
			return fmt.Errorf("%dx%d is out of range; each side must be from 1 to %d", size.X, size.Y, frame.MaxSide)
		}
	case choiceKind:
		name := strconv.FormatUint(v.Uint(), 10)
		if names := namesOf(v.Type()); v.Uint() < uint64(len(names)) {
			name = names[v.Uint()]
		}
		if choices := f.choices(v.Type()); !slices.Contains(choices, name) {
			return fmt.Errorf("%q is not allowed here; use %s", name, List(choices))
		}
	case intKind, floatKind, durationKind:
		x := v.Convert(reflect.TypeFor[float64]()).Float()
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%v is not a finite number", v)
		}
		if f.min != "" && x < bound(f.min, v.Type()) || f.max != "" && x > bound(f.max, v.Type()) {
			return fmt.Errorf("%v is out of range; it must be %s%s", v, f.bounds(), f.words())
		}
	}
	return nil
}

// bound reads a min or max tag. A duration's is in nanoseconds.
func bound(tag string, t reflect.Type) float64 {
	x, err := parseFloat(tag)
	if kindOf(t) == durationKind {
		var d time.Duration
		d, err = time.ParseDuration(tag)
		x = float64(d)
	}
	if err != nil {
		panic(fmt.Sprintf("settings: the bound %q does not suit a %s", tag, t))
	}
	return x
}

// bounds puts the range in words. It is empty where there is none.
func (f field) bounds() string {
	switch {
	case f.min == f.max:
		return f.min
	case f.min != "" && f.max != "":
		return "from " + f.min + " to " + f.max
	case f.min != "":
		return "at least " + f.min
	}
	return "at most " + f.max
}
