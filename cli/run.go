package cli

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/pipeline"
)

type runner struct {
	file      graphFile
	options   pipeline.Options
	statsPath string
	beside    []companion
	outputs   []*pflag.Flag // those that name a file to write
}

// companion is something that flags may ask for beside a run.
type companion interface {
	declare(cmd *cobra.Command)
	// open comes before the run, and may change its options. It does nothing unless asked for.
	open(g *pipeline.Graph, o *pipeline.Options) error
	follow(run *pipeline.Run)
	// close follows the run, or a failure to start it, if open has succeeded.
	close() error
}

func companions() []companion {
	return []companion{&traceFile{}, &webServer{}, &triggerSignal{}, &service{}}
}

func runCommand(types []pipeline.Stage) *cobra.Command {
	r := runner{file: graphFile{types: types}, beside: companions()}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a pipeline",
		Long: "Run a pipeline until its sources end or its window is closed.\n\n" +
			"Ctrl-C ends the sources and lets the frames on their way arrive. A second one abandons them.\n" +
			"SIGHUP reloads the file, and SIGUSR1 triggers its black boxes.",
		Example: "  pipectl run camera.yaml --duration 10s --set cam.size=1280x720 --stats out/stats.json",
		RunE:    r.run,
	}
	cmd.Flags().Uint64Var(&r.options.Frames, "frames", 0, "end every source after `N` frames")
	cmd.Flags().DurationVar(&r.options.Duration, "duration", 0, "stop this long after the start, such as 10s or 5m")
	cmd.Flags().StringVar(&r.statsPath, "stats", "", "write the statistics to `OUT.json` at the end, also after a failure")
	new(logFormat).declare(cmd.Flags()) // which Main has read
	offer(cmd, "log", logFormats)
	for _, c := range r.beside {
		c.declare(cmd)
	}
	r.outputs = []*pflag.Flag{cmd.Flag("stats"), cmd.Flag("trace")}
	return r.file.attach(cmd)
}

func (r *runner) run(cmd *cobra.Command, args []string) (err error) {
	switch {
	case cmd.Flags().Changed("frames") && r.options.Frames == 0:
		return wrongCallf("--frames must be at least 1")
	case cmd.Flags().Changed("duration") && r.options.Duration <= 0:
		return wrongCallf("--duration must be more than 0")
	}
	g, err := r.file.load(args[0])
	if err != nil {
		return err
	}
	if err := r.checkOutputs(g); err != nil {
		return err
	}
	if r.statsPath != "" {
		if err := atomicfile.Check(r.statsPath); err != nil {
			return wrongCallf("--stats: %w", err)
		}
	}

	console := consoleOf(cmd)
	r.options.Log = console.logger()
	r.file.replay.tell(r.options.Log)
	g.Tuning = loadTuning(cmd)
	for _, c := range r.beside {
		if err := c.open(g, &r.options); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, c.close()) }()
	}
	signals, hangups := catchSignals(), catchHangups() // before the start, so that none is missed
	ctx, abandon := context.WithCancel(cmd.Context())
	defer abandon()
	run := g.Start(ctx, r.options)
	for _, c := range r.beside {
		c.follow(run)
	}
	var answering sync.WaitGroup
	answering.Go(func() { r.answerHangups(hangups, run, args[0]) })
	supervise(run, signals, abandon, console)
	answering.Wait()

	if err = r.file.relabel(run.Wait()); ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted twice, so the frames on their way were abandoned")
	}
	stats := run.Stats()
	statsErr := r.writeStats(stats, err)
	if plan := run.Plan(); plan != nil {
		console.summarize(plan, stats)
	} else if err == nil {
		console.println("Stopped before every source had given a frame.")
	}
	return errors.Join(err, statsErr)
}

// checkOutputs keeps the files that flags name apart from a graph's.
func (r *runner) checkOutputs(g *pipeline.Graph) error {
	for _, flag := range r.outputs {
		if path := flag.Value.String(); path != "" {
			if err := g.CheckOutput(path); err != nil {
				return wrongCallf("--%s %w", flag.Name, err)
			}
		}
	}
	return nil
}

// supervise shows the run's progress and answers signals, until the run has ended.
func supervise(run *pipeline.Run, signals *interrupts, abandon func(), console *console) {
	defer console.setStatus("")
	var refresh <-chan time.Time
	if console.terminal {
		refresh = time.Tick(250 * time.Millisecond)
	}
	status := statusLine{start: time.Now()}
	for {
		select {
		case <-run.Done():
			return
		case now := <-refresh:
			console.setStatus(status.text(now, run.Plan(), run.Stats()))
		case <-signals.caught:
			switch signals.count(time.Now()) {
			case 1:
				console.println("Stopping; interrupt again to abandon the frames on their way.")
				run.Stop()
			case 2:
				signals.release() // a third ends the process, whatever a stage is stuck in
				abandon()
				console.println("Abandoning them; interrupt again to end at once.")
			}
		}
	}
}

func (r *runner) writeStats(stats pipeline.Stats, failure error) error {
	if r.statsPath == "" {
		return nil
	}
	report := struct {
		pipeline.Stats
		Error string `json:"error,omitempty"`
	}{Stats: stats}
	if failure != nil {
		report.Error = failure.Error()
	}
	return atomicfile.Write(r.statsPath, func(w io.Writer) error { return writeJSON(w, report) })
}
