package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/pipeline"
)

// triggerSignal is SIGUSR1, which starts an event in every black box that keeps a ring.
type triggerSignal struct {
	caught  chan os.Signal
	options *pipeline.Options
}

func (*triggerSignal) declare(*cobra.Command) {}

func (s *triggerSignal) open(_ *pipeline.Graph, o *pipeline.Options) error {
	s.caught, s.options = make(chan os.Signal, 1), o
	signal.Notify(s.caught, syscall.SIGUSR1)
	return nil
}

func (s *triggerSignal) follow(run *pipeline.Run) {
	go func() {
		for {
			select {
			case <-run.Done():
				return
			case <-s.caught:
				if err := run.Trigger(""); err != nil {
					s.options.Log.Warn("SIGUSR1 does nothing: " + err.Error())
				}
			}
		}
	}()
}

func (*triggerSignal) close() error { return nil }
