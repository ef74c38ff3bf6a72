// Package monitor shows a running pipeline over HTTP: Prometheus metrics, a health check, and a
// page with the graph and a live preview of any stage.
//
// A handler works only on the goroutines of its requests, so it costs nothing while none come. It
// changes nothing in the run, and needs no closing.
package monitor

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/eglpipe/eglpipe/pipeline"
)

// New returns the handler of /, /status.json, /preview/STAGE, /metrics and /healthz. To serve it
// under a prefix that ends in a slash, use [http.StripPrefix].
//
// With a token, every request must have it, as a bearer token or as the password of any user. With
// none, only requests from this machine to localhost or a loopback address are answered.
func New(run *pipeline.Run, token string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", servePage)
	mux.Handle("GET /status.json", &history{run: run})
	mux.Handle("GET /preview/{stage}", newPreviews(run))
	mux.Handle("GET /metrics", newMetrics(run))
	mux.Handle("GET /healthz", health{run})
	return guard{token, mux}
}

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
