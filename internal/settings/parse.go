package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/eglpipe/eglpipe/internal/plaintext"
)

// The limits of a file.
const (
	MaxFileBytes = 512 << 10
	maxDepth     = 32
	maxTokens    = 50_000 // words and signs; the parser's time can grow with the square
	maxEntries   = 4096   // of one indented map or list, likewise
	maxKeyBytes  = 200
	maxValues    = 200_000 // with every alias expanded
)

// Parse reads one YAML document. The node is nil if the problems leave nothing to go on.
func Parse(file string, data []byte) (*Node, []Problem) {
	if len(data) > MaxFileBytes {
		return nil, []Problem{{At: Position{File: file}, Err: fmt.Errorf(
			"the file is larger than %d KiB, which is the limit for a pipeline's YAML", MaxFileBytes>>10)}}
	}
	text, err := plaintext.Decode(string(data))
	if err != nil {
		return nil, []Problem{{At: Position{File: file}, Err: err}}
	}
	b := builder{file: file, folder: filepath.Dir(file), anchors: map[string]*Node{}}
	root := b.document(tabbedComment.ReplaceAllString(text, "$1$2"))
	return root, b.problems
}

// YAML allows tabs on an empty line and in front of a comment, but the lexer does not.
var tabbedComment = regexp.MustCompile(`(?m)^( *)\t[ \t]*(#|$)`)

// ParseFlag reads the value of a command-line flag. It is taken as typed, so that a file's
// name needs no YAML quoting; one in brackets or braces may also be a list or a map.
func ParseFlag(flag, text string) *Node {
	n := &Node{Shape: Scalar, At: Position{File: flag}}
	if strings.IndexAny(text, "[{") == 0 {
		b := builder{file: flag, flag: true, anchors: map[string]*Node{}}
		if parsed := b.document(text); len(b.problems) == 0 {
			n = parsed
		}
	}
	n.Text, n.verbatim = text, true
	return n
}

// document returns nil if the text is not YAML, or is past a limit.
func (b *builder) document(text string) (root *Node) {
	defer func() {
		if cause := recover(); cause != nil { // the parser has been seen to panic on malformed input
			root, b.problems = nil, append(b.problems, Problem{At: Position{File: b.file}, Err: errors.New("this is not valid YAML")})
		}
	}()
	lines := strings.Split(text, "\n")
	if !b.isText(lines) {
		return nil
	}
	tokens := lexer.Tokenize(text)
	if !b.isIndentedWithSpaces(lines, tokens) || !b.isWithinLimits(tokens) {
		return nil
	}
	// The builder reports repeated keys itself, so that they do not hide other problems.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		b.reportSyntax(err, lines)
		return nil
	}
	root = &Node{At: Position{File: b.file, Line: 1, Column: 1}}
	for _, doc := range file.Docs {
		switch _, directive := doc.Body.(*ast.DirectiveNode); {
		case doc.Body == nil || directive:
		case root.Shape != Null:
			b.report(b.at(doc.Body.GetToken()), "a second document starts here; a file holds one, so remove the ---")
			return nil
		default:
			root = b.node(doc.Body)
		}
	}
	if b.gaveUp {
		return nil
	}
	return root
}

var bareVariable = regexp.MustCompile(`(^|[\[{,:]\s+|[\[{])[^\s"']*` + variablePattern + `.*[,\]}]`)

func (b *builder) reportSyntax(err error, lines []string) {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		b.report(Position{File: b.file}, "this is not valid YAML: %s", Quote(err.Error()))
		return
	}
	at := b.at(syntax.GetToken())
	advice := "check the indentation, put a space after each key's colon, and quote text that holds \": \""
	switch {
	case at.Line > 0 && at.Line <= len(lines) && plaintext.HasSpecialSpace(lines[at.Line-1]):
		advice = "replace the no-break or other special space on this line with a plain one"
	case at.Line > 0 && at.Line <= len(lines) && bareVariable.MatchString(lines[at.Line-1]):
		advice = `inside braces or brackets, quote a value that holds a variable, as in "${NAME}"`
	case syntax.GetToken().Type == token.InvalidType || strings.Contains(syntax.GetMessage(), "flow"):
		advice = "check the quotes and brackets"
	}
	b.report(at, "this is not valid YAML (%s); %s", syntax.GetMessage(), advice)
}
