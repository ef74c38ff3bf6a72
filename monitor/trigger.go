package monitor

import (
	"fmt"
	"net/http"

	"github.com/eglpipe/eglpipe/pipeline"
)

// trigger serves /trigger.
type trigger struct{ run *pipeline.Run }

func (t trigger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if hasEnded(t.run) {
		http.Error(w, "the run has ended", http.StatusServiceUnavailable)
	} else if err := t.run.Trigger(r.PathValue("stage")); err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
	} else {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintln(w, "triggered")
	}
}
