package settings

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

const variablePattern = `\$\{([A-Za-z_][A-Za-z0-9_]*)\}`

// An escape, a variable, or the start of something that is neither.
var dollarSyntax = regexp.MustCompile(`\$\$\{|` + variablePattern + `|\$\{`)

// ErrUnset is the cause of a problem that is the machine's, and not the file's.
var ErrUnset = errors.New("which is not set")

// expand puts each variable's value in its place, in one pass. The error reads on from the
// key's name.
func expand(text string) (_ string, err error) {
	return dollarSyntax.ReplaceAllStringFunc(text, func(found string) string {
		name := strings.Trim(found, "${}")
		value, set := os.LookupEnv(name)
		switch {
		case found == "$${":
			return "${"
		case err != nil:
		case name == "":
			err = errors.New("holds a ${ that starts no variable such as ${NAME}; write $${ for the signs themselves")
		case !set:
			err = fmt.Errorf("needs the environment variable %s, %w", name, ErrUnset)
		}
		return value
	}), err
}
