package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// graphFile is the argument and the flags of every command that reads a pipeline.
type graphFile struct {
	types   []pipeline.Stage
	backend string
	set     []string
	replay  replay
}

func (f *graphFile) attach(cmd *cobra.Command) *cobra.Command {
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one YAML file, not %d", cmd.Name(), len(args))
		}
		return nil
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.replay.checkFlags(cmd); err != nil {
			return err
		}
		return f.relabel(run(cmd, args))
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
	}
	f.replay.declare(cmd)
	cmd.Flags().StringVar(&f.backend, "backend", "", "where kernels run, in place of the file's choice: auto, cuda or cpu")
	offer(cmd, "backend", pipeline.CPU.Choices())
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "override the file with `stage.key=value`, such as rect.from.memory=managed; repeatable")
	return cmd
}

func (f *graphFile) load(path string) (*pipeline.Graph, error) {
	loader := pipeline.Loader{Types: f.types, Set: f.set}
	if f.backend != "" {
		backend, err := parseBackend(f.backend)
		if err != nil {
			return nil, err
		}
		loader.Set = append(loader.Set, "backend="+backend.String())
	}
	return f.replay.load(loader, path)
}

func parseBackend(name string) (b pipeline.Backend, err error) {
	if b.UnmarshalText([]byte(strings.ToLower(name))) != nil {
		err = wrongCallf("--backend %q is unknown; %s", name, settings.Hint(name, b.Choices()))
	}
	return b, err
}

// relabel blames --backend for the problems of the override that load makes of it.
func (f *graphFile) relabel(err error) error {
	problems, _ := errors.AsType[pipeline.Problems](err)
	for _, p := range problems {
		if f.backend != "" && strings.EqualFold(p.Position.File, "--set backend="+f.backend) {
			p.Position.File = "--backend " + f.backend
		}
	}
	return err
}

func validateCommand(types []pipeline.Stage) *cobra.Command {
	file := graphFile{types: types}
	return file.attach(&cobra.Command{
		Use:   "validate FILE",
		Short: "List every problem of a pipeline, without opening a device",
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := file.load(args[0]); err != nil {
				return err
			}
			return show(cmd, plain(args[0])+": ok\n")
		},
	})
}
