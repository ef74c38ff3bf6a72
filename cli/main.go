// Package cli is the pipectl command, for a program that adds stages of its own to it.
//
// Unlike the other packages, it prints and catches signals. Results go to standard output.
// Logs and progress go to standard error, through a console that any goroutine may use.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/process"
	"github.com/eglpipe/eglpipe/pipeline"
)

// The exit statuses, besides 0.
const (
	exitFailed = 1 // while running
	exitWrong  = 2 // the file or the call
)

// wrongCall is a mistake in the arguments that only a command can see.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// Main runs the command that os.Args names with these types of stage, and returns the status to
// exit with. Call it before anything else in main: probe --test starts the program again.
func Main(types []pipeline.Stage) (status int) {
	process.IsOurs.Store(true)
	gst.DivertPrintf()
	gst.LimitHeaps()
	cobra.EnableCommandSorting = false
	root := newRoot(types)
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	console := newConsole(os.Stderr)
	if wantsJSON(os.Args[1:]) {
		restore, err := console.useJSON()
		if err != nil {
			console.fail(err, exitFailed, "")
			return exitFailed
		}
		defer restore()
	}
	cmd, err := root.ExecuteContextC(context.WithValue(context.Background(), consoleKey{}, console))
	if err == nil {
		return 0
	}
	status, help := exitFailed, ""
	if _, ok := errors.AsType[pipeline.Problems](err); ok {
		status = exitWrong
	} else if _, wrong := errors.AsType[wrongCall](err); wrong || !parsed {
		status, help = exitWrong, cmd.CommandPath()
	}
	console.fail(err, status, help)
	return status
}

func newRoot(types []pipeline.Stage) *cobra.Command {
	root := &cobra.Command{
		Use:           "pipectl",
		Short:         "Run camera pipelines, from a source through CUDA and EGL to a screen",
		Example:       "  pipectl init\n  pipectl run camera.yaml\n  pipectl plan camera.yaml --target orin",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Fprintln(cmd.ErrOrStderr(), cmd.UsageString())
			return wrongCallf("name a command")
		},
	}
	root.SetVersionTemplate("pipectl {{.Version}}\n")
	root.AddCommand(initCommand(types), runCommand(types), validateCommand(types), planCommand(types), probeCommand(types),
		tuneCommand(types), benchCommand(types), stagesCommand(types), schemaCommand(types), versionCommand())
	return root
}

// offer has a shell complete a flag's value from a list, and from the files where none of it fits.
func offer(cmd *cobra.Command, flag string, values []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveDefault)))
}
