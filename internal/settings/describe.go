package settings

import (
	"fmt"
	"reflect"
	"strings"
)

// Key describes one key in words.
type Key struct {
	Name    string // dotted inside a nested map
	Values  string // what it takes
	Default string // "required", or what leaving it out means; empty if nothing is known
	Doc     string
}

// SecretText is the Values of a secret key.
const SecretText = "secret text"

// Keys describes the keys of a struct, nested ones included.
func Keys(v any) []Key { return keysOf(reflect.TypeOf(v), "") }

func keysOf(t reflect.Type, outer string) (keys []Key) {
	for _, f := range fieldsOf(t) {
		name := join(outer, f.key)
		keys = append(keys, Key{name, f.values(f.typ), f.defaultText(), f.doc})
		if kindOf(f.typ) == structKind {
			keys = append(keys, keysOf(f.typ, name)...)
		}
	}
	return keys
}

func (f field) values(t reflect.Type) string {
	t = pointee(t)
	k := kindOf(t)
	switch {
	case k == choiceKind:
		return List(f.choices(t))
	case k == textKind && f.path:
		return "path"
	case k == textKind && f.secret:
		return SecretText
	case t.Kind() == reflect.Array:
		return fmt.Sprintf("list of %d: %s", t.Len(), f.values(t.Elem()))
	case k == listKind:
		return "list: " + f.values(t.Elem())
	case k == mapKind:
		return "map: " + f.values(t.Elem())
	}
	name := map[kind]string{
		textKind: "text", boolKind: "true or false", intKind: "whole number", floatKind: "number",
		durationKind: "duration", sizeKind: "WIDTHxHEIGHT", structKind: "map",
	}[k]
	return strings.TrimSpace(name+" "+f.bounds()) + f.words()
}

func (f field) defaultText() string {
	switch {
	case f.required:
		return "required"
	case f.byDefault != "":
		return f.byDefault
	case f.typ.Kind() == reflect.Bool:
		return "false"
	case f.typ.Kind() == reflect.Uint8 && kindOf(f.typ) == choiceKind:
		return namesOf(f.typ)[0]
	}
	return ""
}
