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
	Key              string // as in a [Problem]
	Name             string
	Writes, Numbered bool
}

// Paths lists the paths that are set in a struct, or a pointer to one, ordered by key.
func Paths(v any) []Path {
	paths := field{}.paths(reflect.ValueOf(v), "")
	slices.SortFunc(paths, func(a, b Path) int { return strings.Compare(a.Key, b.Key) })
	return paths
}

func (f field) paths(v reflect.Value, key string) (paths []Path) {
	if v = reflect.Indirect(v); !v.IsValid() {
		return nil
	}
	switch kindOf(v.Type()) {
	case structKind:
		for _, inner := range fieldsOf(v.Type()) {
			paths = append(paths, inner.paths(v.FieldByIndex(inner.index), join(key, inner.key))...)
		}
	case listKind:
		for i := range v.Len() {
			paths = append(paths, f.paths(v.Index(i), join(key, strconv.Itoa(i)))...)
		}
	case mapKind:
		for name, item := range v.Seq2() {
			paths = append(paths, f.paths(item, join(key, fmt.Sprint(name)))...)
		}
	case textKind:
		if f.path && v.String() != "" {
			return []Path{{key, v.String(), f.writes, f.numbered}}
		}
	}
	return paths
}
