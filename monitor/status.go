package monitor

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/pipeline"
)

// Recent figures reach back to the oldest sample within the window, and at least this far.
const (
	window    = 5 * time.Second
	leastSpan = 500 * time.Millisecond
)

// status is /status.json.
type status struct {
	Name   string         `json:"name"`
	Device string         `json:"device"`
	Stages []stage        `json:"stages"`
	Stats  pipeline.Stats `json:"stats"`
	Recent recent         `json:"recent"`
}

// stage is known from the graph, and so before it has a plan.
type stage struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	From   []string `json:"from"`
	Format string   `json:"format,omitempty"`
	Copies int      `json:"copies_per_frame,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

type recent struct {
	Seconds float64                `json:"seconds"`
	Stages  map[string]recentStage `json:"stages"`
	Edges   []recentEdge           `json:"edges"` // in the order of the statistics
}

type recentStage struct {
	FPS           float64         `json:"fps"`
	Busy          pipeline.Spread `json:"busy_ms"`
	Latency       pipeline.Spread `json:"latency_ms"`
	DriverDropped uint64          `json:"driver_dropped,omitempty"`
}

type recentEdge struct {
	FPS       float64           `json:"fps"`
	Wait      pipeline.Spread   `json:"wait_ms"`
	DroppedBy map[string]uint64 `json:"dropped_by"`
}

// history serves the status. It has samples only of the times at which somebody has asked.
type history struct {
	run     *pipeline.Run
	mu      sync.Mutex
	samples []sample // oldest first, and leastSpan apart or more
}

type sample struct {
	at    time.Time
	stats pipeline.Stats
}

func (h *history) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	before, now := h.span(r.Context())
	g := h.run.Graph()
	s := status{Name: g.Name, Stages: []stage{}, Stats: now.stats, Recent: now.since(before)}
	planned := map[string]pipeline.StagePlan{}
	if plan := h.run.Plan(); plan != nil {
		s.Device = plan.Device
		for _, p := range plan.Stages {
			planned[p.Name] = p
		}
	}
	for name, inputs := range g.Stages() {
		p, from := planned[name], []string{}
		for _, e := range inputs {
			from = append(from, e.Stage)
		}
		s.Stages = append(s.Stages, stage{name, g.Stage(name).Spec().Type, from, p.Format, p.Copies, p.Notes})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s) // it fails only if the viewer has gone
}

// span returns the two ends of the recent past. The first viewer waits for there to be one.
func (h *history) span(ctx context.Context) (before, now sample) {
	before, now = h.sample()
	if rest := leastSpan - now.at.Sub(before.at); rest > 0 {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
		}
		_, now = h.sample()
	}
	return before, now
}

func (h *history) sample() (oldest, now sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now = sample{time.Now(), h.run.Stats()}
	h.samples = slices.DeleteFunc(h.samples, func(s sample) bool { return now.at.Sub(s.at) > window })
	if n := len(h.samples); n == 0 || now.at.Sub(h.samples[n-1].at) >= leastSpan {
		h.samples = append(h.samples, now)
	}
	return h.samples[0], now
}

func (s sample) since(before sample) recent {
	r := recent{Seconds: s.at.Sub(before.at).Seconds(), Stages: map[string]recentStage{}, Edges: []recentEdge{}}
	for name, now := range s.stats.Stages {
		then := before.stats.Stages[name]
		r.Stages[name] = recentStage{
			FPS:  float64(rise(then.Frames, now.Frames)) / r.Seconds,
			Busy: now.Busy.Since(then.Busy), Latency: now.Latency.Since(then.Latency),
			DriverDropped: rise(driverDropped(then), driverDropped(now)),
		}
	}
	earlier := map[[2]string]pipeline.EdgeStats{}
	for _, e := range before.stats.Edges {
		earlier[[2]string{e.From, e.To}] = e
	}
	for _, now := range s.stats.Edges {
		then := earlier[[2]string{now.From, now.To}]
		e := recentEdge{FPS: float64(rise(then.Frames, now.Frames)) / r.Seconds, Wait: now.Wait.Since(then.Wait), DroppedBy: map[string]uint64{}}
		for why, count := range now.DroppedBy {
			if more := rise(then.DroppedBy[why], count); more > 0 {
				e.DroppedBy[why] = more
			}
		}
		r.Edges = append(r.Edges, e)
	}
	return r
}

// rise allows for a count that a reload has started again.
func rise(then, now uint64) uint64 {
	if now < then {
		return now
	}
	return now - then
}

func driverDropped(s pipeline.StageStats) uint64 {
	if s.DriverDropped == nil {
		return 0
	}
	return *s.DriverDropped
}
