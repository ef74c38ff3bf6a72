package settings

import (
	"cmp"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Masked stands in place of a secret.
const Masked = "***"

// passwordSyntax finds passwords in users' text, each as its first group. People leave out the
// percent-encoding and the quotes, so these take too much rather than too little.
var passwordSyntax = []*regexp.Regexp{
	regexp.MustCompile(`(?s)^\s*\w+://[^:/]*:(.+)@`),
	regexp.MustCompile(`://?[^:/\s]*:(\S+)@`),                   // a URL that was taken for a path has lost a slash
	regexp.MustCompile(`(?:^|[\s="'])[^:/\s="']+:([^/\s]\S*)@`), // without the scheme
	regexp.MustCompile(`(?i)(?:pass(?:word|wd|phrase)|pwd?|secret|token)"?\s*[=:]\s*` +
		`("(?:\\.|[^"\\])*"|'[^']*'|\S+(?:\s+[^\s=!]+\s)*)`),
}

// Mask hides the passwords in a URL, a launch fragment or an assignment.
func Mask(text string) string {
	hidden := make([]bool, len(text))
	for _, syntax := range passwordSyntax {
		for _, m := range syntax.FindAllStringSubmatchIndex(text, -1) {
			for i := m[2]; i < m[3]; i++ {
				hidden[i] = true
			}
		}
	}
	return cover(text, hidden)
}

// cover puts one mask on each run of hidden bytes, so that overlapping secrets leave no part.
func cover(text string, hidden []bool) string {
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(Masked)
		}
	}
	return b.String()
}

// Secrets are the texts that no message may hold.
type Secrets []string

// SecretsOf lists the values of a struct's secret keys, and the passwords inside its other
// text, each in every spelling that a message may give it.
func SecretsOf(v any) Secrets {
	var s Secrets
	field{}.eachText(reflect.ValueOf(v), "", func(f field, _, text string) {
		if f.secret {
			s.add(text)
		} else if !f.code {
			s.addFrom(text)
		}
	})
	slices.Sort(s)
	return slices.Compact(s)
}

func (s *Secrets) addFrom(text string) {
	for _, syntax := range passwordSyntax {
		for _, m := range syntax.FindAllStringSubmatch(text, -1) {
			whole := strings.Trim(m[1], `"' `)
			inQuery, _, _ := strings.Cut(whole, "&")
			unquoted, _ := strconv.Unquote(m[1])
			decoded, _ := url.PathUnescape(cmp.Or(inQuery, whole))
			s.add(whole, inQuery, unquoted, decoded)
			s.add(strings.Fields(whole)...) // a parser that stops at a space complains of the rest
		}
	}
}

func (s *Secrets) add(secrets ...string) {
	// Masking a shorter one wherever it occurs would garble messages, and so give it away.
	const shortest = 4
	for _, secret := range secrets {
		quoted := strconv.Quote(secret)
		switch {
		case len(secret) >= shortest:
			inURL := strings.TrimPrefix(url.UserPassword("", secret).String(), ":")
			*s = append(*s, secret, quoted[1:len(quoted)-1], inURL, url.QueryEscape(secret), url.PathEscape(secret))
		case secret != "":
			*s = append(*s, quoted, ":"+secret+"@", "="+secret)
		}
	}
}

// Hide masks each secret in a message.
func (s Secrets) Hide(text string) string {
	if !slices.ContainsFunc(s, func(secret string) bool { return strings.Contains(text, secret) }) {
		return text
	}
	hidden := make([]bool, len(text))
	for _, secret := range s {
		for at := range len(text) {
			if strings.HasPrefix(text[at:], secret) {
				for i := range len(secret) {
					hidden[at+i] = true
				}
			}
		}
	}
	return cover(text, hidden)
}
