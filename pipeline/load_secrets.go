package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// These keep secrets out of the problems that come before any stage has its settings.

func secretKeys(types []Stage) (keys []string) {
	for _, t := range types {
		for _, k := range settings.Keys(t) {
			if strings.HasSuffix(k.Values, settings.SecretText) {
				keys = append(keys, lastPart(k.Name))
			}
		}
	}
	return keys
}

func lastPart(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }

// isSecret also takes a key that is a secret one mistyped or cut short.
func (l *loader) isSecret(key string) bool {
	const shortest = 4
	key = strings.ToLower(strings.TrimSpace(lastPart(key)))
	for _, secret := range l.secretKeys {
		if len(key) >= shortest && strings.HasPrefix(secret, key) {
			return true
		}
	}
	return settings.Nearest(key, l.secretKeys) != ""
}

// shown returns an override as messages may give it.
func (l *loader) shown(override string) string {
	for i, r := range override {
		// In braces, a colon does the work of the equals sign.
		if r != '=' && r != ':' {
			continue
		}
		key := strings.Trim(override[strings.LastIndexAny(override[:i], "{,=:")+1:i], ` "'`)
		if path := strings.Split(key, "."); slices.ContainsFunc(path[min(1, len(path)-1):], l.isSecret) {
			return settings.Mask(override[:i+1]) + settings.Masked
		}
	}
	return settings.Mask(override)
}

// unquoted replaces a problem of YAML syntax that would quote a secret.
func (l *loader) unquoted(p settings.Problem) error {
	key := lastPart(p.Key)
	if p.Key == "" && p.At.Line > 0 && p.At.Line <= len(l.lines) {
		key, _, _ = strings.Cut(l.lines[p.At.Line-1], ":")
	}
	if !l.isSecret(key) {
		return p.Err
	}
	return fmt.Errorf("%s is not valid YAML here; check the indentation, and put its value in single quotes", strings.TrimSpace(key))
}
