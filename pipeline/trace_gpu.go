package pipeline

import (
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/timeline"
)

const (
	maxLaps   = 1024 // of a chain that have not been read yet
	lapPeriod = 10 * time.Millisecond
)

// gpuTrace times the work on a chain's stream. The chain only starts and stops stopwatches; a
// goroutine reads them afterwards. A stopwatch's failure costs its slice, and nothing else.
type gpuTrace struct {
	chain *chain
	timer driver.Timer

	// The chain's.
	made    int
	running *lap
	reading sync.WaitGroup

	idle, stopped chan *lap
	closing       chan struct{}
}

type lap struct {
	watch driver.Stopwatch
	slice timeline.Event // At is when it was enqueued
	step  timeline.Event // the slice that did so
}

// newGPUTrace returns nil where there is nothing to time.
func newGPUTrace(c *chain) *gpuTrace {
	timer, ok := c.device.(driver.Timer)
	if !ok {
		return nil
	}
	return &gpuTrace{chain: c, timer: timer, idle: make(chan *lap, maxLaps), stopped: make(chan *lap, maxLaps), closing: make(chan struct{})}
}

// startWork comes before a worker is called. Launches that are gathered are timed by startRow.
func (g *gpuTrace) startWork(t *task) {
	if g != nil && g.chain.batch == nil && g.chain.layout.runsOnGPU(t.step) {
		g.start(t.trace.name, 0)
	}
}

func (g *gpuTrace) startRow() {
	if g != nil {
		g.start(g.chain.tracing.row, 0)
	}
}

func (g *gpuTrace) startCopy(dst *frame.Frame) {
	if g != nil {
		g.start(copyNames[dst.Memory], dst.Format.Bytes())
		if g.running != nil {
			g.running.slice.Source, g.running.slice.Seq = dst.Source, dst.Seq
		}
	}
}

func (g *gpuTrace) start(name timeline.Text, bytes int) {
	c := g.chain
	l := g.nextLap()
	if g.running = l; l == nil {
		c.trace.LeaveOut(1)
		return
	}
	l.step = c.tracing.slice
	l.slice = timeline.Event{Name: name, At: c.now(), Source: l.step.Source, Seq: l.step.Seq, Bytes: bytes}
	l.slice.Failed = l.watch.Start(c.stream) != nil
}

func (g *gpuTrace) nextLap() *lap {
	if len(g.idle) > 0 {
		return <-g.idle
	}
	if g.made == maxLaps {
		return nil
	}
	watch, err := g.timer.NewStopwatch()
	if err != nil {
		return nil
	}
	if g.made++; g.made == 1 {
		track := g.chain.trace.Track(timeline.GPU, "stream of "+g.chain.tasks[0].traceName())
		g.reading.Go(func() { g.read(track) })
	}
	return &lap{watch: watch}
}

func (g *gpuTrace) stop() {
	if g != nil && g.running != nil {
		l := g.running
		l.slice.Failed = l.watch.Stop(g.chain.stream) != nil || l.slice.Failed
		g.running = nil
		g.stopped <- l
	}
}

// read polls, because waking it for each lap would cost the chain more than the lap does.
func (g *gpuTrace) read(track timeline.Track) {
	tick := time.NewTicker(lapPeriod)
	defer tick.Stop()
	c := g.chain
	var oldest *lap
	var free time.Duration // just past the latest slice
	for last := false; !last; {
		select {
		case <-tick.C:
		case <-g.closing:
			last = true
		}
		for oldest != nil || len(g.stopped) > 0 {
			if oldest == nil {
				oldest = <-g.stopped
			}
			start, took, done, err := oldest.watch.Read()
			if !done && err == nil && !last {
				break
			}
			if s, step := oldest.slice, &oldest.step; done && !s.Failed {
				// The clocks agree only to some microseconds, which must not turn the order round.
				s.Track, s.At, s.For = track, max(start.Sub(c.epoch), s.At, free), took
				free = s.At + took + 2*timeline.Shortest
				id := c.trace.ids.Add(1)
				c.trace.Add(s, timeline.Event{Kind: timeline.Leaves, Track: step.Track, At: step.At, ID: id}, timeline.Event{Kind: timeline.Arrives, Track: track, At: s.At, ID: id})
			} else {
				c.trace.LeaveOut(1)
			}
			g.idle <- oldest
			oldest = nil
		}
	}
}

// close follows the end of the stream's work.
func (g *gpuTrace) close() (err error) {
	if g == nil {
		return nil
	}
	close(g.closing)
	g.reading.Wait()
	for len(g.idle) > 0 {
		if closeErr := (<-g.idle).watch.Close(); err == nil {
			err = closeErr
		}
	}
	return err
}
