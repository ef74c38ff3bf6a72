package settings

import (
	"cmp"
	"fmt"
	"image"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Encode returns the keys of a struct that are set, each as "key: value" in YAML that decodes to
// the same, but for its secrets, which are masked.
func Encode(v any) []string { return SecretsOf(v).entries(reflect.Indirect(reflect.ValueOf(v))) }

func (s Secrets) entries(v reflect.Value) (entries []string) {
	for _, f := range fieldsOf(v.Type()) {
		if value := v.FieldByIndex(f.index); !value.IsZero() {
			entries = append(entries, f.key+": "+s.encode(f, value))
		}
	}
	return entries
}

func (s Secrets) encode(f field, v reflect.Value) string {
	if v = reflect.Indirect(v); !v.IsValid() {
		return "null"
	}
	var items []string
	switch k := kindOf(v.Type()); {
	case f.secret:
		return strconv.Quote(Masked)
	case k == textKind && f.code:
		return strconv.Quote(v.String())
	case k == textKind:
		return strconv.Quote(strings.ReplaceAll(Mask(s.Hide(v.String())), "${", "$${"))
	case k == choiceKind && v.Uint() < uint64(len(namesOf(v.Type()))):
		return namesOf(v.Type())[v.Uint()]
	case k == sizeKind:
		size := v.Interface().(image.Point)
		return fmt.Sprintf("%dx%d", size.X, size.Y)
	case f.auto && (v.CanInt() && v.Int() == Auto || v.CanFloat() && v.Float() == Auto):
		return "auto"
	case k == structKind:
		return Braces(s.entries(v))
	case k == listKind:
		for _, item := range v.Seq2() {
			items = append(items, s.encode(f, item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case k == mapKind:
		for name, item := range v.Seq2() {
			items = append(items, strconv.Quote(fmt.Sprint(name))+": "+s.encode(f, item))
		}
		slices.SortFunc(items, cmp.Compare)
		return Braces(items)
	}
	return fmt.Sprint(v)
}

// Braces makes a map of entries, on one line.
func Braces(entries []string) string { return "{" + strings.Join(entries, ", ") + "}" }
