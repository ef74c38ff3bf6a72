package pipeline

import (
	"fmt"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// checkTypes finds the mistakes in a program's list of types, which no file could mend.
func checkTypes(types []Stage) error {
	named := map[string]Stage{}
	for i, t := range types {
		if isNilStage(t) {
			return fmt.Errorf("type %d of the program's list is nil", i)
		}
		name := t.Spec().Type
		if !stageNameSyntax.MatchString(name) {
			return fmt.Errorf("%T has the Type %q in its Spec; use letters from A to Z, digits, _ and -", t, name)
		}
		if other := named[name]; other != nil {
			return fmt.Errorf("%T and %T both have the Type %q; rename one, or leave it out of the list", other, t, name)
		}
		named[name] = t
		if err := checkTags(t); err != nil {
			return fmt.Errorf("%T: %w", t, err)
		}
	}
	return nil
}

func checkTags(t Stage) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its tags are wrong: %v", cause)
		}
	}()
	settings.Schema(t) // which reads every bound
	taken := map[string]bool{}
	for _, key := range commonKeys {
		taken[key] = true
	}
	for _, k := range settings.Keys(t) {
		if taken[k.Name] {
			return fmt.Errorf("the key %q is taken; give the field another", k.Name)
		}
		taken[k.Name] = true
	}
	return nil
}
