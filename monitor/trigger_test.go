package monitor

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// armed is a sink that tells its name at each trigger.
type armed struct{ fired chan string }

func (armed) Spec() pipeline.Spec { return pipeline.Spec{Type: "armed", Sink: true, Triggered: true} }

func (a armed) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Work: pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		return pipeline.WorkerFunc(func(context.Context, []*frame.Frame, *frame.Frame) error {
			select {
			case <-env.Triggers:
				a.fired <- env.Name
			default:
			}
			return nil
		}), nil
	})}, nil
}

func TestATriggerReachesTheStagesThatItNames(t *testing.T) {
	g, fired := simple(), make(chan string, 8)
	g.Add("a", armed{fired}, pipeline.Edge{Stage: "cam"})
	g.Add("b", armed{fired}, pipeline.Edge{Stage: "cam"})
	handler := New(start(t, g), "")
	for _, c := range []struct {
		method, path, site string
		status             int
		stages             []string
	}{
		{"GET", "/trigger", "", http.StatusMethodNotAllowed, nil},
		{"POST", "/trigger", "cross-site", http.StatusForbidden, nil},
		{"POST", "/trigger/sink", "", http.StatusNotFound, nil},
		{"POST", "/trigger/nobody", "", http.StatusNotFound, nil},
		{"POST", "/trigger/b", "", http.StatusAccepted, []string{"b"}},
		{"POST", "/trigger", "same-origin", http.StatusAccepted, []string{"a", "b"}},
	} {
		request, answer := httptest.NewRequestWithContext(t.Context(), c.method, "http://localhost"+c.path, nil), httptest.NewRecorder()
		request.RemoteAddr = "127.0.0.1:9"
		request.Header.Set("Sec-Fetch-Site", c.site)
		if handler.ServeHTTP(answer, request); answer.Code != c.status {
			t.Errorf("%+v gives %d: %s", c, answer.Code, answer.Body)
		}
		got := map[string]bool{}
		for range c.stages {
			select {
			case name := <-fired:
				got[name] = true
			case <-time.After(patience):
			}
		}
		for _, name := range c.stages {
			if !got[name] {
				t.Errorf("%+v reaches %v", c, got)
			}
		}
	}
}
