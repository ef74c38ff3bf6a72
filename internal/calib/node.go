package calib

import (
	"math"
	"strconv"
	"strings"
)

// node is a value of a YAML, JSON or XML file: text, a list or named fields. An alias
// shares its anchor's node, so nothing is ever expanded.
type node struct {
	line   int
	text   string
	list   []*node
	fields map[string]*node // by folded key
}

// field is a node with the key that found it, for messages.
type field struct {
	*node
	key string
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes camera_matrix, cameraMatrix and Camera-Matrix one name.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func (n *node) set(key string, value *node) {
	if n.fields == nil {
		n.fields = map[string]*node{}
	}
	n.fields[fold(key)] = value
}

// find returns the first of the keys that n has.
func (n *node) find(keys ...string) (field, bool) {
	for _, key := range keys {
		if value, ok := n.fields[fold(key)]; ok {
			return field{value, key}, true
		}
	}
	return field{}, false
}

func (f field) errorf(format string, args ...any) error {
	return errorAt(f.line, f.key+": "+format, args...)
}

// numbers reads a number, a list, a list of rows, or a matrix with its numbers in data.
func (f field) numbers() ([]float64, error) {
	const most = 16
	value := f.node
	if data, ok := f.find("data"); ok {
		value = data.node
	}
	var out []float64
	for _, row := range value.items() {
		for _, item := range row.items() {
			v, err := strconv.ParseFloat(item.text, 64)
			if err != nil || math.IsNaN(v) || math.Abs(v) > 1e12 {
				return nil, errorAt(item.line, "%s: %.40q is not a usable number; write it like -0.28 or 1.5e-3", f.key, item.text)
			}
			if out = append(out, v); len(out) > most {
				return nil, f.errorf("has more than %d numbers", most)
			}
		}
	}
	rows, _ := f.find("rows")
	cols, _ := f.find("cols")
	if r, c := rows.count(), cols.count(); r*c > 0 && r*c != len(out) {
		return nil, f.errorf("has %d numbers, but rows and cols say %dx%d; is the file cut off?", len(out), r, c)
	}
	return out, nil
}

func (n *node) items() []*node {
	if n.list != nil {
		return n.list
	}
	return []*node{n}
}

// count is the value as a whole number, or 0 if it is absent or something else.
func (f field) count() int {
	if f.node == nil {
		return 0
	}
	v, err := strconv.ParseFloat(f.text, 64)
	if err != nil || v != math.Trunc(v) || v < 0 || v > math.MaxInt32 {
		return 0
	}
	return int(v)
}
