package cli

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	// readyAfter is how long readiness waits for frames. A camera may be absent for hours, and
	// systemd would kill a service that waited for it.
	readyAfter = 3 * time.Second
	// Until it is ready, a run is looked at more often.
	startPeriod, statusPeriod = 20 * time.Millisecond, time.Second
)

// service tells systemd how the run stands, if systemd has started it.
type service struct {
	log      *slog.Logger  // nil without systemd
	watchdog time.Duration // 0 without one
	watching sync.WaitGroup

	mu              sync.Mutex // keeps the messages in order
	ready, stopping bool
	warned          bool
}

func (*service) declare(*cobra.Command) {}

func (s *service) open(_ *pipeline.Graph, o *pipeline.Options) (err error) {
	if os.Getenv("NOTIFY_SOCKET") != "" {
		s.log = o.Log
		s.watchdog, err = daemon.SdWatchdogEnabled(false)
	}
	return err
}

func (s *service) follow(run *pipeline.Run) {
	if s.log != nil {
		s.watching.Go(func() { s.watch(run) })
	}
}

func (s *service) close() error {
	s.watching.Wait()
	return nil
}

func (s *service) watch(run *pipeline.Run) {
	period := statusPeriod
	if s.watchdog > 0 {
		period = max(min(period, s.watchdog/4), time.Millisecond)
	}
	start, stopping, shown := time.Now(), run.Stopping(), ""
	tick := time.NewTicker(min(period, startPeriod))
	defer tick.Stop()
	for {
		select {
		case <-run.Done():
			s.stop()
			return
		case <-stopping:
			stopping = nil
			s.stop()
		case <-tick.C:
		}
		flowing := run.Plan() != nil
		status, hung := serviceStatus(run.Stats(), flowing)
		s.mu.Lock()
		if status != shown && !s.stopping {
			shown = status
			s.send("STATUS=" + status)
		}
		if !s.ready && !s.stopping && (flowing || time.Since(start) >= readyAfter) {
			s.ready = true
			s.send(daemon.SdNotifyReady)
		}
		if s.ready {
			tick.Reset(period)
		}
		if s.watchdog > 0 && !hung {
			s.send(daemon.SdNotifyWatchdog)
		}
		s.mu.Unlock()
	}
}

// serviceStatus is one line, which names each stage that is not at work.
func serviceStatus(stats pipeline.Stats, flowing bool) (status string, hung bool) {
	var troubles []string
	running := 0
	for _, name := range slices.Sorted(maps.Keys(stats.Stages)) {
		switch stage := stats.Stages[name]; stage.State {
		case pipeline.Running:
			running++
		case pipeline.Ended:
		case pipeline.Waiting:
			if flowing {
				troubles = append(troubles, name+" is waiting")
			}
		default:
			hung = hung || stage.State == pipeline.Hung
			troubles = append(troubles, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", name, stage.State, stage.Error), ": "))
		}
	}
	status = "Waiting for the first frame"
	if flowing {
		status = fmt.Sprintf("%d of %d stages running", running, len(stats.Stages))
	}
	// systemd ignores a message of more than 4096 bytes.
	return fmt.Sprintf("%.500s", plain(strings.Join(append([]string{status}, troubles...), "; "))), hung
}

func (s *service) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopping {
		s.stopping = true
		s.send(daemon.SdNotifyStopping + "\nSTATUS=Stopping")
	}
}

func (s *service) reloading() {
	s.sendUnlessStopping(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
}

func (s *service) reloaded() { s.sendUnlessStopping(daemon.SdNotifyReady) }

func (s *service) sendUnlessStopping(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log != nil && !s.stopping {
		s.ready = true // a reload ends with that
		s.send(message)
	}
}

// send needs the lock.
func (s *service) send(message string) {
	if _, err := daemon.SdNotify(false, message); err != nil && !s.warned {
		s.warned = true
		s.log.Warn("cannot notify systemd: " + err.Error())
	}
}
