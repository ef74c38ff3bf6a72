package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/eglpipe/eglpipe/pipeline"
)

// reloadWitness is a [companion] that has a part in reloads.
type reloadWitness interface {
	// reloading comes before the file is read, and reloaded once either graph is running.
	reloading()
	reloaded()
}

// hangups tells a request to reload from the loss of the terminal, which sends the same signal.
type hangups struct {
	caught     chan os.Signal
	onTerminal bool // and not under nohup
}

func catchHangups() hangups {
	h := hangups{caught: make(chan os.Signal, 1), onTerminal: !signal.Ignored(syscall.SIGHUP) && hasTerminal()}
	signal.Notify(h.caught, syscall.SIGHUP)
	return h
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}

// answerHangups reloads the file at each, one at a time, until the run ends.
func (r *runner) answerHangups(h hangups, run *pipeline.Run, path string) {
	for {
		select {
		case <-run.Done():
			return
		case <-h.caught:
		}
		if h.onTerminal && !hasTerminal() {
			run.Stop()
		} else {
			r.reload(run, path)
		}
	}
}

func (r *runner) reload(run *pipeline.Run, path string) {
	for _, c := range r.beside {
		if w, ok := c.(reloadWitness); ok {
			w.reloading()
			defer w.reloaded()
		}
	}
	g, err := r.file.load(path)
	if err == nil {
		err = r.checkOutputs(g)
	}
	if err == nil {
		g.Tuning = run.Graph().Tuning
		err = run.Reload(g)
	}
	switch log := r.options.Log; {
	case err == nil:
		log.Info("reloaded " + path)
	case errors.Is(err, pipeline.ErrEnded):
	default:
		problems, several := errors.AsType[pipeline.Problems](r.file.relabel(err))
		if !several {
			problems = pipeline.Problems{{Err: err}}
		}
		for _, p := range problems {
			log.Error(p.Error())
		}
		log.Warn(path + " was not reloaded; the pipeline stays as it was")
	}
}
