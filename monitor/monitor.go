// Package monitor shows a running pipeline over HTTP: Prometheus metrics, a health check, and a
// page with the graph and a live preview of any stage.
//
// A handler works only on the goroutines of its requests, so it costs nothing while none come. It
// needs no closing, and only a trigger changes anything in the run.
package monitor

import (
	"net/http"

	"github.com/eglpipe/eglpipe/pipeline"
)

// New returns the handler of /, /status.json, /preview/STAGE, /metrics, /healthz and /trigger. To
// serve it under a prefix that ends in a slash, use [http.StripPrefix].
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
	// A browser would send its password, or come from loopback, for any site's form.
	sameSite := http.NewCrossOriginProtection().Handler(trigger{run})
	mux.Handle("POST /trigger", sameSite)
	mux.Handle("POST /trigger/{stage}", sameSite)
	return guard{token, mux}
}
