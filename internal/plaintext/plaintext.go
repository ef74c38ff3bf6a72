// Package plaintext undoes what editors do to a text file. It keeps no state, so any goroutine may
// call it.
package plaintext

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns UTF-8 or marked UTF-16 as UTF-8, with no byte-order mark and with LF at the ends of
// its lines. Bytes that are neither become U+FFFD.
func Decode(raw string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return lineEnds.Replace(text), err
}

var specialSpace = regexp.MustCompile(`[^\P{Zs} ]`)

// HasSpecialSpace reports a no-break or other special space, as text from a web page often has.
func HasSpecialSpace(text string) bool { return specialSpace.MatchString(text) }
