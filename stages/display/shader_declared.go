package display

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// declaration is what the text says of a uniform.
type declaration struct {
	line   int
	length int // 0 unless it is an array whose length is a plain number, or a name for one
}

var (
	uniformList = regexp.MustCompile(`\buniform\s+` + precision + `\w+\b\s*(?:\[\s*(\w+)\s*\])?([^;{]*);`)
	declarator  = regexp.MustCompile(`(\w+)\s*(?:\[\s*([^\]]*?)\s*\])?`)
	constant    = regexp.MustCompile(`(?m)\b(?:define[ \t]+(\w+)[ \t]+(\d+)[ \t]*$|int\s+(\w+)\s*=\s*(\d+)\s*;)`)
)

// uniforms also finds those that the compiler drops as unused, whose params are no mistake.
func (g *glsl) uniforms() map[string]declaration {
	numbers := map[string]string{}
	for _, m := range constant.FindAllStringSubmatch(g.body, -1) {
		if _, again := numbers[m[1]+m[3]]; again { // which of them counts is the compiler's to say
			m[2], m[4] = "?", ""
		}
		numbers[m[1]+m[3]] = m[2] + m[4]
	}
	found := map[string]declaration{}
	line, counted := 1, 0
	for _, at := range uniformList.FindAllStringSubmatchIndex(g.body, -1) {
		line, counted = line+strings.Count(g.body[counted:at[0]], "\n"), at[0]
		for _, m := range declarator.FindAllStringSubmatch(g.body[at[4]:at[5]], -1) {
			written := cmp.Or(m[2], g.body[max(at[2], 0):max(at[3], 0)])
			length, _ := strconv.Atoi(cmp.Or(numbers[written], written))
			found[m[1]] = declaration{line, length}
		}
	}
	return found
}
