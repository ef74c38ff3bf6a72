package monitor

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/eglpipe/eglpipe/pipeline"
)

func ofStage(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc("eglpipe_stage_"+name, help, append([]string{"stage"}, more...), nil)
}

func ofEdge(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc("eglpipe_edge_"+name, help, append([]string{"from", "to"}, more...), nil)
}

var (
	stageState   = ofStage("state", "1 for the state that the stage is in, and 0 for the others.", "state")
	stageFrames  = ofStage("frames_total", "Frames that the stage has finished.")
	stageErrors  = ofStage("errors_total", "Failures of the stage that the run has outlived.")
	stageCopies  = ofStage("copies_total", "Copies of a frame that belong to no edge: inside a source, or for a preview.", "reason")
	stageLost    = ofStage("driver_dropped_frames_total", "Frames that a source lost before the pipeline saw them.")
	stageBusy    = ofStage("busy_seconds", "Time that the stage's thread spent on a frame.")
	stageLatency = ofStage("latency_seconds", "Time from a frame's capture to the stage's finish.")
	edgeInfo     = ofEdge("info", "The memory and the hand-over that the edge uses.", "memory", "via")
	edgeFrames   = ofEdge("frames_total", "Frames that have reached the reader.")
	edgeDropped  = ofEdge("dropped_frames_total", "Frames that were dropped on the edge.", "reason")
	edgeCopies   = ofEdge("copies_total", "Copies of a frame that were made for the edge.")
	edgeBytes    = ofEdge("copied_bytes_total", "Bytes in those copies.")
	edgeWait     = ofEdge("wait_seconds", "Time that a frame waited in the edge's queue.")
)

// dropReasons have a series from the start, or a rate would miss the first drop.
var dropReasons = []string{"queue_full", "max_age", "unmatched", "stage_down"}

// bounds reach from a kernel's time to a stall, in seconds.
var bounds = []float64{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5}

func newMetrics(run *pipeline.Run) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{run}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the run's own counts at each scrape.
type collector struct{ run *pipeline.Run }

// Describe declares nothing, since the series come and go with plans and reloads.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	stats := c.run.Stats()
	for name, s := range stats.Stages {
		for _, state := range s.State.Choices() {
			is := 0.0
			if state == s.State.String() {
				is = 1
			}
			out <- gauge(stageState, is, name, state)
		}
		out <- counter(stageFrames, s.Frames, name)
		out <- counter(stageErrors, s.Errors, name)
		out <- counter(stageCopies, s.PeekCopies, name, "preview")
		if s.DriverDropped != nil {
			out <- counter(stageCopies, s.Copies, name, "source")
			out <- counter(stageLost, *s.DriverDropped, name)
		}
		out <- histogram(stageBusy, s.Busy, name)
		out <- histogram(stageLatency, s.Latency, name)
	}
	for _, e := range stats.Edges {
		out <- gauge(edgeInfo, 1, e.From, e.To, e.Memory.String(), e.Via.String())
		out <- counter(edgeFrames, e.Frames, e.From, e.To)
		out <- counter(edgeCopies, e.Copied, e.From, e.To)
		out <- counter(edgeBytes, e.CopiedBytes, e.From, e.To)
		out <- histogram(edgeWait, e.Wait, e.From, e.To)
		for _, why := range dropReasons {
			e.DroppedBy[why] += 0
		}
		for why, count := range e.DroppedBy {
			out <- counter(edgeDropped, count, e.From, e.To, why)
		}
	}
}

func gauge(d *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	m, err := prometheus.NewConstMetric(d, prometheus.GaugeValue, value, labels...)
	return checked(d, m, err)
}

func counter(d *prometheus.Desc, count uint64, labels ...string) prometheus.Metric {
	m, err := prometheus.NewConstMetric(d, prometheus.CounterValue, float64(count), labels...)
	return checked(d, m, err)
}

func histogram(d *prometheus.Desc, s pipeline.Spread, labels ...string) prometheus.Metric {
	var total uint64
	var sum float64
	buckets := make(map[float64]uint64, len(bounds))
	for _, bound := range bounds {
		buckets[bound] = 0
	}
	for duration, count := range s.Counts() {
		total, sum = total+count, sum+float64(count)*duration.Seconds()
		for _, bound := range bounds {
			if duration.Seconds() <= bound {
				buckets[bound] += count
			}
		}
	}
	m, err := prometheus.NewConstHistogram(d, total, sum, buckets, labels...)
	return checked(d, m, err)
}

// checked fails the scrape, where a graph that is yet to be refused has a name that is no text.
func checked(d *prometheus.Desc, m prometheus.Metric, err error) prometheus.Metric {
	if err != nil {
		return prometheus.NewInvalidMetric(d, err)
	}
	return m
}
