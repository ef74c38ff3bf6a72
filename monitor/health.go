package monitor

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/eglpipe/eglpipe/pipeline"
)

// health serves /healthz.
type health struct{ run *pipeline.Run }

func (h health) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var troubles []string
	stats := h.run.Stats()
	for name := range h.run.Graph().Stages() {
		if s, ok := stats.Stages[name]; ok && s.State != pipeline.Running && s.State != pipeline.Ended {
			troubles = append(troubles, name+": "+s.State.String())
		}
	}
	if hasEnded(h.run) {
		troubles = []string{"the run has ended"}
	}
	if troubles != nil {
		http.Error(w, strings.Join(troubles, "\n"), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "ok")
}

func hasEnded(run *pipeline.Run) bool {
	select {
	case <-run.Done():
		return true
	default:
		return false
	}
}
