package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Path is one value of a field with the path tag.
type Path struct {
	Key                      string // as in a [Problem]
	Name                     string
	Writes, Numbered, Series bool
}

// Paths lists the paths that are set in a struct, or a pointer to one, ordered by key.
func Paths(v any) (paths []Path) {
	field{}.eachText(reflect.ValueOf(v), "", func(f field, key, text string) {
		if f.path {
			paths = append(paths, Path{key, text, f.writes, f.numbered, f.series})
		}
	})
	slices.SortFunc(paths, func(a, b Path) int { return strings.Compare(a.Key, b.Key) })
	return paths
}

// eachText visits every text in v that is set.
func (f field) eachText(v reflect.Value, key string, visit func(f field, key, text string)) {
	if v = reflect.Indirect(v); !v.IsValid() {
		return
	}
	switch kindOf(v.Type()) {
	case structKind:
		for _, inner := range fieldsOf(v.Type()) {
			inner.eachText(v.FieldByIndex(inner.index), join(key, inner.key), visit)
		}
	case listKind:
		for i := range v.Len() {
			f.eachText(v.Index(i), join(key, strconv.Itoa(i)), visit)
		}
	case mapKind:
		for name, item := range v.Seq2() {
			f.eachText(item, join(key, fmt.Sprint(name)), visit)
		}
	case textKind:
		if v.String() != "" {
			visit(f, key, v.String())
		}
	}
}
