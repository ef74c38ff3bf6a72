// Package settings turns the tags of a struct into its decoding, its checks, its JSON
// Schema and its reference text. It keeps no state, so any goroutine may call it.
//
// The tags of a field, whose zero value is its default:
//
//	key:"name"       its name in a file; a field without one is ignored
//	doc:"..."        a sentence or two
//	required:"true"  it must be given
//	default:"text"   what the zero value stands for, for the docs only
//	min:"1" max:"9"  the bounds of a number or a duration, or of each in a list
//	enum:"a,b"       the choices that this field allows
//	auto:"true"      a signed number or a duration also takes the word auto, as [Auto]
//	bools:"true"     a number also takes true and false, as 1 and 0; so does text, as written
//	path:"true"      a file's name, relative to the file that holds it
//	writes:"true"    the path is written, so no other key of the graph may name its files
//	numbered:"true"  the path may hold a counter such as %05d
//	series:"true"    the path may hold {n} and {time}, and goes on in parts
//	secret:"true"    the text is shown in no message
//	code:"true"      the text is a program, in which ${NAME} is no variable
//
// The fields of an embedded struct count as the outer struct's own. The tags of a list or
// a map hold for each of its values, and a single value counts as a list of one.
package settings

import (
	"image"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Auto is what the word auto gives in a field with the auto tag.
const Auto = -1

// field is one key of a struct.
type field struct {
	key, doc, byDefault      string
	required, path           bool
	writes, numbered, series bool
	auto, bools              bool
	secret, code             bool
	min, max                 string
	enum                     []string
	index                    []int
	typ                      reflect.Type
}

// fieldsOf lists the keys of t in the order of their declaration. Only structs have any.
func fieldsOf(t reflect.Type) []field {
	t = pointee(t)
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []field
	for i := range t.NumField() {
		f := t.Field(i)
		switch key := f.Tag.Get("key"); {
		case key != "" && f.IsExported():
			fields = append(fields, field{
				key: key, doc: f.Tag.Get("doc"), byDefault: f.Tag.Get("default"),
				required: f.Tag.Get("required") == "true", path: f.Tag.Get("path") == "true",
				writes: f.Tag.Get("writes") == "true", numbered: f.Tag.Get("numbered") == "true", series: f.Tag.Get("series") == "true",
				auto: f.Tag.Get("auto") == "true", bools: f.Tag.Get("bools") == "true",
				secret: f.Tag.Get("secret") == "true", code: f.Tag.Get("code") == "true",
				min: f.Tag.Get("min"), max: f.Tag.Get("max"),
				enum:  strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
				index: f.Index, typ: f.Type,
			})
		case f.Anonymous && f.Type.Kind() == reflect.Struct:
			for _, inner := range fieldsOf(f.Type) {
				inner.index = append([]int{i}, inner.index...)
				fields = append(fields, inner)
			}
		}
	}
	return fields
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// kind is the way in which a file spells a Go type.
type kind uint8

const (
	unsupportedKind kind = iota
	textKind
	boolKind
	intKind
	floatKind
	durationKind
	sizeKind
	choiceKind
	listKind
	mapKind
	structKind
)

type chooser interface{ Choices() []string }

func kindOf(t reflect.Type) kind {
	t = pointee(t)
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return durationKind
	case t == reflect.TypeFor[image.Point]():
		return sizeKind
	case t.Kind() == reflect.Uint8 && t.Implements(reflect.TypeFor[chooser]()):
		return choiceKind
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return intKind
	}
	switch t.Kind() {
	case reflect.String:
		return textKind
	case reflect.Bool:
		return boolKind
	case reflect.Float32, reflect.Float64:
		return floatKind
	case reflect.Slice, reflect.Array:
		return listKind
	case reflect.Map:
		return mapKind
	case reflect.Struct:
		return structKind
	}
	return unsupportedKind
}

// namesOf lists every name of a choice type, indexed by value.
func namesOf(t reflect.Type) []string {
	return reflect.Zero(pointee(t)).Interface().(chooser).Choices()
}

// choices lists the names that this field allows for a value of type t.
func (f field) choices(t reflect.Type) []string {
	if len(f.enum) > 0 {
		return f.enum
	}
	return slices.DeleteFunc(slices.Clone(namesOf(t)), func(name string) bool { return name == "" })
}

// join puts a key behind the dotted key of what holds it.
func join(outer, key string) string {
	if outer == "" {
		return key
	}
	return outer + "." + key
}
