// Package bytesize reads sizes as users write them, such as 500M or 2GiB. It keeps no state.
package bytesize

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var syntax = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+) *(?:([kmgt])(i?))?b?$`)

// Parse gives bytes, which may be infinite, or false for text that is no size.
func Parse(text string) (bytes float64, ok bool) {
	m := syntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return 0, false
	}
	bytes, _ = strconv.ParseFloat(m[1], 64) // too large a number gives infinity
	if base := map[string]float64{"": 1000, "i": 1024}[m[3]]; m[2] != "" {
		bytes *= math.Pow(base, float64(strings.Index("kmgt", m[2])+1))
	}
	return bytes, true
}
