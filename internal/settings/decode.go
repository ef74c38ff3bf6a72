package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Decoder fills structs from nodes, and holds each value against its tags.
type Decoder struct {
	Problems []Problem
	At       map[string]Position // of each value, by its dotted key
	// Others are keys of the outermost mapping that the caller reads itself.
	Others []string
}

// Decode sets the fields of the struct that into points to. Anything but a struct has
// no keys.
func (d *Decoder) Decode(n *Node, into any) {
	if d.At == nil {
		d.At = map[string]Position{}
	}
	d.decodeStruct(n, reflect.ValueOf(into).Elem(), "", d.Others)
}

func (d *Decoder) report(at Position, key, format string, args ...any) {
	d.Problems = append(d.Problems, Problem{Key: key, At: at, Err: fmt.Errorf(format, args...)})
}

// cutPassword matches a URL that may end in the middle of its password.
var cutPassword = regexp.MustCompile(`://[^:/]*:[^/]*$`)

func (d *Decoder) decodeStruct(n *Node, v reflect.Value, outer string, others []string) {
	fields := fieldsOf(v.Type())
	var known []string
	for _, f := range fields {
		known = append(known, f.key)
	}
	known = append(known, others...)
	given := map[string]bool{}
	secretLine := -1 // on which the last known key's value may be a password's start
	for _, e := range n.Entries {
		key := join(outer, e.Key)
		switch i := slices.Index(known, e.Key); {
		case len(d.Problems) > MaxProblems:
			return
		case i < 0 && e.At.Line == secretLine && Nearest(e.Key, known) == "":
			d.report(e.At, outer, "this is an unknown key, or the rest of a password; inside { }, put a value that holds a comma in quotes")
		case i < 0:
			d.report(e.At, key, "the key %s is unknown; %s", Quote(key), Hint(e.Key, known))
			given[Nearest(e.Key, known)] = true // one slip is one problem
		case i < len(fields):
			given[e.Key], secretLine = true, -1
			if e.At.Line > 0 && (fields[i].secret || cutPassword.MatchString(e.Value.Text)) {
				secretLine = e.At.Line
			}
			before, value := len(d.Problems), v.FieldByIndex(fields[i].index)
			d.decode(fields[i], e.Value, value, key)
			if fields[i].required && len(d.Problems) == before && value.IsZero() {
				d.report(e.Value.At, key, "%w", missing(key))
			}
		}
	}
	for _, f := range fields {
		if key := join(outer, f.key); f.required && !given[f.key] && v.FieldByIndex(f.index).IsZero() {
			d.report(n.At, key, "%w", missing(key))
		}
	}
}

func (d *Decoder) decode(f field, n *Node, v reflect.Value, key string) {
	d.At[key] = n.At
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	k := kindOf(v.Type())
	switch {
	case len(d.Problems) > MaxProblems:
	case n.Shape == Null:
		d.report(n.At, key, "%s has no value; give it %s, or remove the key", key, expected[k])
	case k == listKind:
		d.decodeList(f, n, v, key)
	case k == structKind && n.Shape == Mapping:
		d.decodeStruct(n, v, key, nil)
	case k == mapKind && n.Shape == Mapping:
		d.decodeMap(f, n, v, key)
	case k == structKind, k == mapKind, n.Shape != Scalar && !n.verbatim:
		d.report(n.At, key, "%s must be %s, not %s", key, expected[k], n)
	default:
		d.decodeScalar(f, n, v, key)
	}
}

func (d *Decoder) decodeScalar(f field, n *Node, v reflect.Value, key string) {
	text, err := n.Text, error(nil)
	if n.expands && !f.code {
		text, err = expand(text)
	}
	if err == nil {
		err = f.parse(v, text)
	}
	if _, isWord := f.word(text); err == nil && !isWord {
		err = f.allows(v)
	}
	switch {
	case err != nil && text != n.Text && !errors.Is(err, ErrUnset): // the variable may hold a secret that was meant for another key
		d.report(n.At, key, "%s %s", key, strings.Replace(err.Error(), Quote(text), Quote(n.Text), 1))
	case err != nil:
		d.report(n.At, key, "%s %w", key, err)
	case f.path && text != "" && (text != "-" || !f.writes): // which may mean standard output
		v.SetString(resolve(text, n.folder))
	}
}

func (d *Decoder) decodeList(f field, n *Node, v reflect.Value, key string) {
	items := n.AsList()
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	} else if len(items) != v.Len() {
		d.report(n.At, key, "%s must be a list of %d values in brackets, not of %d", key, v.Len(), len(items))
		return
	}
	for i, item := range items {
		d.decode(f, item, v.Index(i), join(key, strconv.Itoa(i)))
	}
}

func (d *Decoder) decodeMap(f field, n *Node, v reflect.Value, key string) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range n.Entries {
		name, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := f.parse(name, e.Key); err != nil {
			d.report(e.At, key, "%s %w", key, err)
			continue
		}
		d.decode(f, e.Value, item, join(key, e.Key))
		v.SetMapIndex(name, item)
	}
}

// resolve makes a path good from the working folder.
func resolve(path, folder string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
