package pipeline

import (
	"encoding/json"
	"maps"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// Schema returns the JSON Schema of a file that may use the given types of stage.
func Schema(types []Stage) ([]byte, error) {
	type object = settings.Object
	ref := func(name string) object { return object{"$ref": "#/definitions/" + name} }
	name := object{"type": []string{"string", "integer"}, "pattern": stageNamePattern, "maxLength": maxNameLength}
	definitions := object{"input": object{"anyOf": []object{name, settings.Variable(), settings.Schema(Edge{})}}}

	var typeNames []string
	var byType []object
	for _, t := range types {
		spec, s := t.Spec(), settings.Schema(t)
		s["description"] = spec.Doc
		keys := s["properties"].(object)
		keys["type"] = object{"const": spec.Type, "description": spec.Doc}
		maps.Copy(keys, settings.Schema(Recovery{})["properties"].(object))
		if _, source := t.(Source); !source {
			least, most := inputRange(spec)
			forms := []object{{"type": "array", "items": ref("input"), "minItems": least, "maxItems": most}}
			if least == 1 {
				forms = append(forms, ref("input"))
			}
			keys["from"] = object{"description": "What it reads: " + inputsInWords(spec) + ".", "anyOf": forms}
			s["required"] = append(s["required"].([]string), "from")
		}
		definitions["stage-"+spec.Type] = s
		typeNames = append(typeNames, spec.Type)
		byType = append(byType, object{
			"if":   object{"properties": object{"type": object{"const": spec.Type}}, "required": []string{"type"}},
			"then": ref("stage-" + spec.Type),
		})
	}

	root := settings.Schema(fileHeader{})
	root["$schema"] = "http://json-schema.org/draft-07/schema#" // the newest that every editor reads
	root["title"] = "eglpipe pipeline"
	root["definitions"] = definitions
	root["required"] = []string{"stages"}
	root["patternProperties"] = object{"^x-": object{"description": "Ignored; a place for anchors."}}
	root["properties"].(object)["stages"] = object{
		"description": "The stages, by name, in any order.",
		"type":        "object", "minProperties": 1, "maxProperties": maxStages, "propertyNames": name,
		"additionalProperties": object{
			"type": "object", "required": []string{"type"},
			"properties": object{"type": object{"enum": typeNames}},
			"allOf":      byType,
		},
	}
	return json.MarshalIndent(root, "", "  ")
}
