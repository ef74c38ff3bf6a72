package settings

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint says what to write in place of an unknown word: the nearest known one, or else
// the first few that there are.
func Hint(word string, known []string) string {
	const mostListed = 24
	switch near := Nearest(word, known); {
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) == 0:
		return "remove it"
	case len(known) > mostListed:
		return "use one of " + strings.Join(known[:mostListed], ", ") + ", ..."
	}
	return "use " + List(known)
}

// List joins alternatives as a sentence does: "a, b or c".
func List(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// Quote quotes a user's text for a message, without its passwords and cut to fit a line.
func Quote(text string) string {
	const longest = 80
	text = Mask(text)
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return fmt.Sprintf("%q", text)
}

// Nearest returns the known word that a slip of the hand could have turned into word.
func Nearest(word string, known []string) string {
	word = Fold(word)
	best, least := "", min(max(len(word)/3, 2), len(word)-1, 4)+1 // two edits cover swapped letters
	for _, k := range known {
		if max(len(k)-len(word), len(word)-len(k)) >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(word, Fold(k)); d < least {
			best, least = k, d
		}
	}
	return best
}

// Fold removes the differences of case, and between _ and -.
func Fold(word string) string { return strings.ReplaceAll(strings.ToLower(word), "_", "-") }
