package display

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eglpipe/eglpipe/frame"
)

// headerLines is how many lines stand in front of the user's first. Every other change keeps
// the lines where they are, since drivers disagree about #line.
const headerLines = 2

// glsl is a user's fragment shader, which is adapted to each hand-over.
type glsl struct {
	version    string
	body       string // without comments and #version
	coordinate string // the name of its input; empty if it has none
	output     string // likewise
}

const precision = `(?:(?:lowp|mediump|highp)\s+)?`

var (
	comment      = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/`)
	directive    = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*(version|line)\b(.*)`)
	inputLayout  = regexp.MustCompile(`\blayout\s*\([^()]*\)\s*in\s`)
	inputName    = regexp.MustCompile(`\b(?:varying|in)\s+` + precision + `(\w+)\s+(\w+(?:\s*,\s*\w+)*)\s*;`)
	outputName   = regexp.MustCompile(`\bout\s+` + precision + `vec4\s+(\w+)\s*;`)
	word         = regexp.MustCompile(`\w+`)
	textureCall  = regexp.MustCompile(`\b(texture(?:2D)?(?:Proj)?(?:Lod|Grad|Gather)?(?:Offsets?|EXT)?|texelFetchOffset)\s*\(`)
	knownVersion = []string{"100", "300 es", "310 es", "320 es"}
)

// blank returns space that has as many lines as text.
func blank(text string) string { return " " + strings.Repeat("\n", strings.Count(text, "\n")) }

// plainSpace undoes what copying from a web page does to spaces.
func plainSpace(r rune) rune {
	switch {
	case unicode.Is(unicode.Zs, r):
		return ' '
	case unicode.Is(unicode.Cf, r): // has no width
		return -1
	}
	return r
}

func parseGLSL(text string, blame func(line int, fault string) error) (*glsl, error) {
	g := &glsl{version: "100", output: "gl_FragColor"}
	text = strings.Map(plainSpace, comment.ReplaceAllStringFunc(text, blank))
	if at := strings.IndexFunc(text, func(r rune) bool { return r > unicode.MaxASCII }); at >= 0 { // Mesa would take it for the end
		r, _ := utf8.DecodeRuneInString(text[at:])
		return nil, blame(1+strings.Count(text[:at], "\n"), fmt.Sprintf("%#U is not ASCII, which GLSL needs outside comments; type it again", r))
	}
	for _, at := range directive.FindAllStringSubmatchIndex(text, -1) {
		if text[at[2]:at[3]] != "version" {
			continue
		}
		if g.version = strings.Join(strings.Fields(text[at[4]:at[5]]), " "); !slices.Contains(knownVersion, g.version) {
			return nil, blame(1+strings.Count(text[:at[0]], "\n"), fmt.Sprintf("#version %.20s is not GLSL ES; use 100, 300 es, 310 es or 320 es", g.version))
		}
	}
	// An input with a location would not meet the vertex shader's output.
	g.body = inputLayout.ReplaceAllStringFunc(directive.ReplaceAllString(text, ""), func(s string) string { return blank(s) + "in " })
	uses := map[string]int{}
	for _, w := range word.FindAllString(g.body, -1) {
		uses[w]++
	}
	for _, at := range inputName.FindAllStringSubmatchIndex(g.body, -1) {
		for _, name := range word.FindAllString(g.body[at[4]:at[5]], -1) {
			switch {
			case uses[name] == 1:
			case g.body[at[2]:at[3]] == "vec2" && (g.coordinate == "" || g.coordinate == name):
				g.coordinate = name
			default: // NVIDIA's linker would let it pass, without a value
				return nil, blame(1+strings.Count(g.body[:at[0]], "\n"), "nothing sets "+name+": a shader has one varying input, the vec2 coordinate")
			}
		}
	}
	switch {
	case uses["main"] == 0:
		return nil, blame(0, "the shader has no void main()")
	case g.version != "100":
		if g.output = ""; outputName.MatchString(g.body) {
			g.output = outputName.FindStringSubmatch(g.body)[1]
		}
	case outputName.MatchString(g.body) && uses["gl_FragColor"]+uses["gl_FragData"] == 0:
		line := 1 + strings.Count(g.body[:outputName.FindStringIndex(g.body)[0]], "\n")
		return nil, blame(line, "version 100, the default, has no out variables; begin the shader with #version 300 es")
	case uses["gl_FragData"] > 0:
		g.output = "gl_FragData[0]"
	}
	return g, nil
}

// beyondExternal names a call that samplerExternalOES does not have, if the shader makes one.
func (g *glsl) beyondExternal() string {
	for _, at := range textureCall.FindAllStringSubmatchIndex(g.body, -1) {
		switch name := g.body[at[2]:at[3]]; name {
		case "texture", "textureProj":
		case "texture2D", "texture2DProj":
			if countArguments(g.body[at[1]:]) > 2 {
				return name + " with a bias"
			}
		default:
			return name
		}
	}
	return ""
}

// countArguments reads on from a call's opening bracket.
func countArguments(rest string) int {
	count := 1
	for i, depth := 0, 1; i < len(rest) && depth > 0 && rest[i] != ';'; i++ {
		switch c := rest[i]; {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 1:
			count++
		}
	}
	return count
}

// vertexShader puts the coordinate (0, 0) at the picture's top left. That is GL's lowest y,
// which comes first in memory on every target.
func (g *glsl) vertexShader() string {
	input, output := "in", "out"
	if g.version == "100" {
		input, output = "attribute", "varying"
	}
	declare, set := "", ""
	if g.coordinate != "" {
		declare = fmt.Sprintf("%s highp vec2 %s;", output, g.coordinate)
		set = fmt.Sprintf("%s = 0.5 * %s + 0.5;", g.coordinate, cornerName)
	}
	return fmt.Sprintf("#version %s\n%s vec2 %s; %s\nvoid main() { %s gl_Position = vec4(%[3]s, 0.0, 1.0); }\n", g.version, input, cornerName, declare, set)
}

// fragmentShader hides the hand-overs from the user's code: the external texture of an
// EGLStream in front, and the B, G, R, A bytes of a producer surface behind.
func (g *glsl) fragmentShader(in setting) string {
	// A coordinate of less than high precision misses pixels, but only on some drivers.
	swaps := map[string]string{"lowp": "highp", "mediump": "highp"}
	extension, sampler, ending := "", "sampler2D", ""
	if in.in == frame.EGLStream {
		extension, sampler = "#extension GL_OES_EGL_image_external_essl3 : require", "samplerExternalOES"
		if swaps["sampler2D"] = sampler; g.version == "100" {
			extension = "#extension GL_OES_EGL_image_external : require"
		}
	}
	swaps["samplerExternalOES"] = sampler // on any other hand-over, it would read black
	if in.out == frame.EGLStream {
		swaps["main"] = "eglpipe_main"
		ending = fmt.Sprintf("void main() { eglpipe_main(); %s = %[1]s.bgra; }\n", g.output)
	}
	body := word.ReplaceAllStringFunc(g.body, func(w string) string {
		if swapped, ok := swaps[w]; ok {
			return swapped
		}
		return w
	})
	body = beforeCode(body, "precision highp float; precision highp int; precision highp "+sampler+"; ")
	if !strings.HasSuffix(body, "\n") {
		body += "\n"
	}
	return "#version " + g.version + "\n" + extension + "\n" + body + ending
}

// beforeCode puts statements behind the leading directives, which may be #extension. Where the
// code starts inside an #if, they are repeated behind that.
func beforeCode(body, statements string) string {
	lines := strings.SplitAfter(body, "\n")
	depth, continued, placed := 0, false, false
	for i, line := range lines {
		line = strings.TrimSpace(line)
		rest, isDirective := strings.CutPrefix(line, "#")
		switch rest = strings.TrimSpace(rest); {
		case continued || line == "":
		case isDirective && strings.HasPrefix(rest, "if"):
			depth, placed = depth+1, placed && depth > 0
		case isDirective && strings.HasPrefix(rest, "el"):
			placed = placed && depth > 1
		case isDirective && strings.HasPrefix(rest, "endif"):
			depth--
		case isDirective:
		case depth == 0:
			lines[i] = statements + lines[i]
			return strings.Join(lines, "")
		case !placed:
			lines[i], placed = statements+lines[i], true
		}
		continued = strings.HasSuffix(line, `\`)
	}
	return strings.Join(lines, "")
}
