package settings

import (
	"reflect"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// Variable is the JSON Schema of a value that comes from the environment.
func Variable() Object { return Object{"type": "string", "pattern": variablePattern} }

// Schema returns the JSON Schema of a struct's keys. It names each choice in its usual
// spelling only, because editors offer what it lists.
func Schema(v any) Object { return structSchema(reflect.TypeOf(v)) }

func structSchema(t reflect.Type) Object {
	properties, required := Object{}, []string{}
	for _, f := range fieldsOf(t) {
		s, description := f.schema(f.typ), f.doc
		if text := f.defaultText(); text != "" && !f.required {
			description += " Default: " + text + "."
		}
		s["description"] = strings.TrimSpace(description)
		properties[f.key] = s
		if f.required {
			required = append(required, f.key)
		}
	}
	return Object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

func (f field) schema(t reflect.Type) Object {
	s := f.plainSchema(pointee(t))
	variable := Variable()
	switch k := kindOf(t); {
	case k == listKind || k == mapKind || k == structKind || k == unsupportedKind:
	case f.auto:
		return Object{"anyOf": []Object{s, {"const": "auto"}, variable}}
	case f.bools:
		return Object{"anyOf": []Object{s, {"type": "boolean"}, variable}}
	case k != textKind:
		return Object{"anyOf": []Object{s, variable}}
	}
	return s
}

func (f field) plainSchema(t reflect.Type) Object {
	switch kindOf(t) {
	case textKind:
		return Object{"type": []string{"string", "number"}}
	case boolKind:
		return Object{"type": "boolean"}
	case intKind:
		return f.numberSchema("integer", t)
	case floatKind:
		return Object{"anyOf": []Object{f.numberSchema("number", t), {"type": "string", "pattern": fractionPattern}}}
	case durationKind:
		return Object{"anyOf": []Object{{"type": "string", "pattern": durationPattern}, {"const": 0}}}
	case sizeKind:
		return Object{"type": "string", "pattern": sizePattern}
	case choiceKind:
		return Object{"enum": f.choices(t)}
	case listKind:
		list := Object{"type": "array", "items": f.schema(t.Elem())}
		if t.Kind() == reflect.Slice {
			return Object{"anyOf": []Object{list, f.schema(t.Elem())}}
		}
		list["minItems"], list["maxItems"] = t.Len(), t.Len()
		return list
	case mapKind:
		return Object{"type": "object", "additionalProperties": f.schema(t.Elem())}
	case structKind:
		return structSchema(t)
	}
	return Object{"not": Object{}}
}

func (f field) numberSchema(name string, t reflect.Type) Object {
	s := Object{"type": name}
	if f.min != "" {
		s["minimum"] = bound(f.min, t)
	}
	if f.max != "" {
		s["maximum"] = bound(f.max, t)
	}
	return s
}
