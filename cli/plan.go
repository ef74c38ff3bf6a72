package cli

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

func planCommand(types []pipeline.Stage) *cobra.Command {
	file := graphFile{types: types}
	var target string
	var asJSON, asDot bool
	cmd := &cobra.Command{
		Use:     "plan FILE",
		Short:   "Show each edge's format, memory, hand-over and copies, with the reasons",
		Example: "  pipectl plan camera.yaml --target orin\n  pipectl plan camera.yaml --dot | dot -Tsvg > plan.svg",
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON && asDot {
				return wrongCallf("choose one of --json and --dot")
			}
			machine, err := readTarget(target)
			if err != nil {
				return err
			}
			g, err := file.load(args[0])
			if err != nil {
				return err
			}
			g.Tuning = loadTuning(cmd)
			plan, err := g.Plan(cmd.Context(), machine)
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), plan)
			case asDot:
				return show(cmd, planDot(plan))
			}
			return show(cmd, planText(plan, args[0]))
		},
	}
	cmd.Flags().StringVar(&target, "target", "", "plan for `BOARD|FILE`: "+strings.Join(pipeline.Boards(), ", ")+", or what probe --json wrote")
	offer(cmd, "target", pipeline.Boards())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asDot, "dot", false, "print a Graphviz graph")
	return file.attach(cmd)
}

// readTarget returns nil for this machine.
func readTarget(target string) (*pipeline.Machine, error) {
	const limit = 16 << 20 // far above any probe's output
	if target == "" {
		return nil, nil
	}
	if board, ok := pipeline.Board(strings.ToLower(target)); ok {
		return board, nil
	}
	f, err := os.Open(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wrongCallf("--target %q is neither a board nor a file; %s", target, settings.Hint(target, pipeline.Boards()))
	} else if err != nil {
		return nil, wrongCallf("--target: %w", err)
	}
	defer f.Close() //nolint:errcheck // it is only read
	var m pipeline.Machine
	text := transform.NewReader(io.LimitReader(f, limit), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	if err := json.NewDecoder(text).Decode(&m); err != nil {
		return nil, wrongCallf("--target %s is not the output of pipectl probe --json: %w", target, err)
	}
	if m.GPU == nil && m.NoGPU == "" {
		return nil, wrongCallf("--target %s is not the output of pipectl probe --json: it has neither gpu nor no_gpu", target)
	}
	m.Name = target // the file itself says "this machine"
	return &m, nil
}
