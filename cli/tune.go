package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/pipeline"
)

func tuningPath() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "eglpipe", "tune.json"), err
}

// loadTuning returns nil, which leaves the planner's rules in force, if there is no sound cache.
func loadTuning(cmd *cobra.Command) *pipeline.Tuning {
	path, err := tuningPath()
	if err != nil {
		return nil // a service may have no home
	}
	tuning, err := pipeline.LoadTuning(path)
	if err != nil {
		consoleOf(cmd).logger().Warn("ignoring the cache of pipectl tune, which the next tuning replaces: " + err.Error())
	}
	return tuning
}

func tuneCommand(types []pipeline.Stage) *cobra.Command {
	file := graphFile{types: types}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "tune FILE",
		Short: "Measure the best memory for each edge and shape for each launch, and remember them",
		Long: "Measure the best memory for each edge and shape for each launch on this GPU. run and plan then use them.\n\n" +
			"It repeats each source's first frame. Nothing is shown or written.",
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := file.load(args[0])
			if err != nil {
				return err
			}
			path, err := tuningPath()
			if err != nil {
				return fmt.Errorf("there is nowhere to keep the results: %w", err)
			}
			g.Tuning = loadTuning(cmd)
			all := []pipeline.Trial{}
			err = g.Tune(cmd.Context(), func(trials []pipeline.Trial) {
				if all = append(all, trials...); !asJSON {
					fmt.Fprintln(cmd.OutOrStdout(), trialsText(trials))
				}
			})
			if err != nil {
				return err
			}
			if err := g.Tuning.Save(path); err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), all)
			}
			return show(cmd, "Times are for a frame through the whole graph. The choices marked * are now in "+plain(path)+".\n")
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return file.attach(cmd)
}

func trialsText(trials []pipeline.Trial) string {
	t := newTable("", "MEDIAN", trials[0].Subject)
	for _, trial := range trials {
		mark, took := "", microseconds(trial.Time)
		if trial.Chosen {
			mark = "*"
		} else if trial.Time == 0 {
			took = "refused"
		}
		t.row(mark, took, trial.Option)
	}
	var p page
	p.table(t)
	return p.String()
}

func microseconds(d time.Duration) string { return fmt.Sprintf("%.1f µs", d.Seconds()*1e6) }
