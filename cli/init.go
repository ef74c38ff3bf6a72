package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/display"
)

const schemaFile = "eglpipe.schema.json"

func initCommand(types []pipeline.Stage) *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented pipeline for this machine's cameras and GPU",
		Long: "Write a commented pipeline for this machine's cameras and GPU, to camera.yaml by default, and\n" +
			"beside it the schema that gives completion in editors. No file is replaced. With -, the\n" +
			"pipeline is only printed.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, "camera.yaml")[0]
			if err := checkStarterName(path); err != nil {
				return err
			}
			s := newStarter(pipeline.Probe([]pipeline.Stage{display.Display{}}), capture.Cameras())
			text, err := s.yaml()
			if err != nil {
				return err
			} else if path == "-" {
				return show(cmd, string(text))
			}
			if err := writeNew(path, text); errors.Is(err, fs.ErrExist) {
				return wrongCallf("%s exists, and is left as it is; name another file, as in: pipectl init new.yaml", path)
			} else if err != nil {
				return wrongCall{err}
			}
			return s.finish(consoleOf(cmd), path, types)
		},
	}
}

func checkStarterName(path string) error {
	_, name := filepath.Split(path)
	switch info, err := os.Stat(path); {
	case path == "-":
	case name == schemaFile:
		return wrongCallf("%s is the schema's name; give the pipeline another", schemaFile)
	case name == "", name == ".", name == "..", err == nil && !info.Mode().IsRegular():
		return wrongCallf("%q is no file's name; give one such as camera.yaml, or - to print the pipeline", path)
	}
	return nil
}

// writeNew takes an empty file for none, since a shell makes that of "pipectl init > camera.yaml".
func writeNew(path string, text []byte) error {
	if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0) {
		return fs.ErrExist
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

// finish writes the schema, and says what to do next.
func (s starter) finish(c *console, path string, types []pipeline.Stage) error {
	schema, err := pipeline.Schema(types)
	if err != nil {
		return err
	}
	schema = append(schema, '\n')
	schemaPath := filepath.Join(filepath.Dir(path), schemaFile)
	if err := writeNew(schemaPath, schema); errors.Is(err, fs.ErrExist) {
		if old, _ := os.ReadFile(schemaPath); !bytes.Equal(old, schema) {
			c.println(schemaPath + " is another program's or version's; 'pipectl schema' prints this one's.")
		}
	} else if err != nil {
		return err
	}
	c.println(fmt.Sprintf("Wrote %s, which shows %s and works on %s.", path, s.found(), s.processor()))
	next := "Next: pipectl run " + shellWord(path)
	if s.Window.Absent != "" {
		next += " --duration 3s"
	}
	c.println(next)
	return nil
}

// shellWord spells a path so that it can be pasted into a command line.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if regexp.MustCompile(`^[\pL\pN_./-]+$`).MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
