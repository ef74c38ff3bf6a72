package vision

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/usertext"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	labelsFile    = usertext.Kind{Noun: "list of labels", Wanted: "a class's name on each line", MaxBytes: 4 << 20}
	numberedLabel = regexp.MustCompile(`^(\d+)[,:\s]\s*(.+)$`)
)

// readLabels returns a name for each line, and nil without a path. If every line starts with its
// own number from 0, that is left out.
func readLabels(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	text, err := labelsFile.Read("", path)
	if err != nil {
		return nil, &pipeline.KeyError{Key: "labels", Err: err}
	}
	var lines, names []string
	for line := range strings.SplitSeq(strings.TrimRight(text, " \t\n"), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			return nil, pipeline.KeyErrorf("labels", "%s:%d: this line is empty; give a class's name on each", path, len(lines)+1)
		}
		if parts := numberedLabel.FindStringSubmatch(line); parts != nil && parts[1] == strconv.Itoa(len(lines)) {
			names = append(names, parts[2])
		}
		lines = append(lines, line)
	}
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".json" || ext == ".yaml" || ext == ".yml" {
		return nil, pipeline.KeyErrorf("labels", "%s is not a plain list; give a text file with a class's name on each line", path)
	}
	if len(names) == len(lines) {
		return names, nil
	}
	return lines, nil
}

// chooseClasses finds classes by their names or numbers. It returns nil for all of them. The count
// is 0 for a model that does not tell it.
func chooseClasses(asked, labels []string, count int) (map[int]bool, error) {
	if len(asked) == 0 {
		return nil, nil
	}
	count = max(count, len(labels))
	keep := map[int]bool{}
	var faults []error
	for i, word := range asked {
		named := func(label string) bool { return strings.EqualFold(label, word) }
		refuse := func(why string) {
			faults = append(faults, pipeline.KeyErrorf(fmt.Sprint("classes.", i), "class %s %s", settings.Quote(word), why))
		}
		switch number, err := strconv.Atoi(word); {
		case slices.ContainsFunc(labels, named):
			for class, label := range labels {
				keep[class] = keep[class] || named(label)
			}
		case err == nil && number < 0:
			refuse("is negative; they are numbered from 0")
		case err == nil && count > 0 && number >= count:
			refuse(fmt.Sprintf("is not among the model's, which run from 0 to %d", count-1))
		case err == nil:
			keep[number] = true
		case labels == nil:
			refuse("is a name, which needs labels; give that file, or the class's number")
		default:
			refuse("is not among the labels; " + settings.Hint(word, labels))
		}
	}
	return keep, errors.Join(faults...)
}
