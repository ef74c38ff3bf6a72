// Package enum names the values of small integer types. It keeps no state, so any goroutine may call it.
package enum

import (
	"fmt"
	"slices"
	"strconv"
)

// Value is an integer type whose Choices method lists its names, indexed by value.
// An empty name marks a value that nobody can ask for.
type Value interface {
	~uint8
	Choices() []string
}

// Name returns the name of v, or its number if it has none.
func Name[T Value](v T) string {
	if names := v.Choices(); int(v) < len(names) {
		return names[v]
	}
	return strconv.Itoa(int(v))
}

// Parse sets *v to the value with exactly this name.
func Parse[T Value](v *T, name []byte) error {
	names := (*v).Choices()
	i := slices.Index(names, string(name))
	if i < 0 {
		return fmt.Errorf("%q is not one of %q", name, names)
	}
	*v = T(i)
	return nil
}
