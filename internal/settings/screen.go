package settings

import (
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/token"
)

// These checks come before the parser, which is slow or unclear on what they refuse.

func (b *builder) isText(lines []string) bool {
	for i, line := range lines {
		if column := strings.IndexByte(line, 0); column >= 0 {
			b.report(Position{b.file, i + 1, column + 1}, "this is not a text file; a pipeline is YAML, saved as UTF-8")
			return false
		}
	}
	return true
}

func (b *builder) isIndentedWithSpaces(lines []string, tokens token.Tokens) bool {
	free := make([]bool, len(lines)) // the lines of block scalars, which may hold source code
	for i, t := range tokens {
		if t.Type != token.LiteralType && t.Type != token.FoldedType || i+1 == len(tokens) {
			continue
		}
		body := tokens[i+1]
		if body.Type == token.CommentType && i+2 < len(tokens) {
			body = tokens[i+2]
		}
		length := strings.Count(strings.TrimRight(body.Origin, " \n"), "\n") + 1
		for line := t.Position.Line; line < min(t.Position.Line+length, len(lines)); line++ {
			free[line] = true
		}
	}
	for i, line := range lines {
		rest, content := strings.TrimLeft(line, " "), strings.TrimSpace(line)
		if free[i] || content == "" || content[0] == '#' || strings.IndexFunc(rest, unicode.IsSpace) != 0 {
			continue
		}
		what := "a tab"
		if rest[0] != '\t' {
			what = "a no-break or other special space"
		}
		b.report(Position{b.file, i + 1, len(line) - len(rest) + 1}, "%s indents this line; YAML allows only plain spaces there", what)
		return false
	}
	return true
}

func (b *builder) isWithinLimits(tokens token.Tokens) bool {
	if len(tokens) > maxTokens {
		b.report(b.at(tokens[maxTokens]), "the file has more than %d keys, values and signs, which is the limit", maxTokens)
		return false
	}
	type block struct{ column, entries int }
	var open []block
	brackets := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType, token.DocumentHeaderType:
			if t.Type == token.MappingValueType && t.Prev != nil {
				if t = t.Prev; len(t.Value) > maxKeyBytes {
					b.report(b.at(t), "the key %s is longer than %d bytes", Quote(t.Value), maxKeyBytes)
					return false
				}
			}
			if brackets > 0 && t.Type != token.SequenceEntryType {
				continue
			}
			current := block{column: t.Position.Column}
			for ; len(open) > 0 && open[len(open)-1].column >= current.column; open = open[:len(open)-1] {
				if last := open[len(open)-1]; last.column == current.column {
					current = last
				}
			}
			current.entries++
			if open = append(open, current); current.entries > maxEntries {
				b.report(b.at(t), "this map or list has more than %d entries, which is the limit", maxEntries)
				return false
			}
		}
		if brackets+len(open) > maxDepth {
			b.reportTooDeep(b.at(t))
			return false
		}
	}
	return true
}

func (b *builder) reportTooDeep(at Position) {
	b.report(at, "values are nested too deeply; the limit is %d levels", maxDepth)
}
