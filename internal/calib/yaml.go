package calib

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/eglpipe/eglpipe/internal/plaintext"
)

// OpenCV starts its files with "%YAML:1.0", which is not YAML.
var directive = regexp.MustCompile(`(?m)^%YAML.*$`)

// parseYAML also reads JSON. Of several documents, as `rostopic echo` prints, it takes
// the first.
func parseYAML(text []byte) (*node, error) {
	tokens := lexer.Tokenize(string(directive.ReplaceAll(text, nil)))
	if err := checkLimits(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, explain(syntax, string(text))
	}
	if err != nil {
		return nil, err
	}
	for _, doc := range file.Docs {
		if root := (anchors{}).convert(doc.Body); root.fields != nil {
			return root, nil
		}
	}
	return &node{}, nil
}

// explain names the two causes of a syntax error that an editor does not show.
func explain(syntax yaml.Error, text string) error {
	at := syntax.GetToken()
	line, lines := at.Position.Line, strings.Split(text, "\n")
	switch {
	case strings.Contains(syntax.GetMessage(), "\t"):
		return errorAt(line, "has a tab where YAML allows only plain spaces")
	case line >= 1 && line <= len(lines) && plaintext.HasSpecialSpace(lines[line-1]):
		return errorAt(line, "has a no-break or other special space; replace it with a plain one")
	}
	return errorAt(line, "%s%s; correct the syntax, or get the whole file if it is cut off", fieldBefore(at), syntax.GetMessage())
}

// fieldBefore names the field in which a token stands, as the prefix of a message.
func fieldBefore(t *token.Token) string {
	for ; t != nil && t.Prev != nil; t = t.Prev {
		key := t.Prev.Value
		if t.Type == token.MappingValueType && key != "data" && key != "rows" && key != "cols" && key != "dt" {
			return key + ": "
		}
	}
	return ""
}

// checkLimits comes before the parser, which copies the path of keys for every value, and
// whose time grows with the square of the number of keys.
func checkLimits(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return errorAt(tokens[maxTokens].Position.Line, "has too many values for a calibration; keep only the camera's fields")
	}
	brackets, dashes, keys := 0, 0, 0
	for _, t := range tokens {
		if t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		case token.MappingValueType, token.AnchorType, token.AliasType, token.TagType, token.DocumentHeaderType:
			keys++
		default:
		}
		if brackets+dashes > maxDepth {
			return tooDeep(t.Position.Line)
		}
		if t.NextType() == token.MappingValueType && len(t.Value) > maxKeyBytes {
			return errorAt(t.Position.Line, "has a key longer than %d bytes; is it a calibration?", maxKeyBytes)
		}
		if keys > maxKeys {
			return errorAt(t.Position.Line, "has more than %d keys, the limit for a calibration; keep only the camera's fields", maxKeys)
		}
	}
	return nil
}

func tooDeep(line int) error {
	return errorAt(line, "is nested more than %d deep, the limit for a calibration", maxDepth)
}

type anchors map[string]*node

func (a anchors) convert(from ast.Node) *node {
	if from == nil {
		return &node{}
	}
	n := &node{line: from.GetToken().Position.Line}
	switch from := from.(type) {
	case *ast.TagNode:
		return a.convert(from.Value)
	case *ast.AnchorNode:
		n = a.convert(from.Value)
		a[a.convert(from.Name).text] = n
	case *ast.AliasNode:
		name := a.convert(from.Value).text
		if anchor, ok := a[name]; ok {
			return anchor
		}
		n.text = "*" + name
	case *ast.SequenceNode:
		n.list = make([]*node, len(from.Values))
		for i, item := range from.Values {
			n.list[i] = a.convert(item)
		}
	case *ast.MappingNode:
		for _, pair := range from.Values {
			n.set(a.convert(pair.Key).text, a.convert(pair.Value))
		}
	default:
		n.text = from.GetToken().Value
	}
	return n
}
