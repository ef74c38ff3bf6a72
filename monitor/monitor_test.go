package monitor

import (
	"context"
	"encoding/json"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

var routes = []string{"/", "/status.json", "/preview/cam", "/metrics", "/healthz"}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	t.Parallel()
	const token = "p@ss:w/rd é"
	run := start(t, simple())
	server := serve(t, run, token)
	eventually(t, "a frame", func() bool { return run.Stats().Stages["sink"].Frames > 0 })
	header := func(value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set("Authorization", value) }
	}
	for name, c := range map[string]struct {
		change func(*http.Request)
		want   int
	}{
		"bearer":           {header("Bearer " + token), 200},
		"in another case":  {header("bearer  " + token), 200},
		"password":         {func(r *http.Request) { r.SetBasicAuth("anybody", token) }, 200},
		"under any name":   {func(r *http.Request) { r.Host = "drone.example"; r.SetBasicAuth("", token) }, 200},
		"none":             {func(*http.Request) {}, 401},
		"empty":            {header("Bearer "), 401},
		"cut short":        {header("Bearer " + token[:4]), 401},
		"too long":         {header("Bearer " + token + "x"), 401},
		"without a scheme": {header(token), 401},
		"in the address":   {func(r *http.Request) { r.URL.RawQuery = "token=p%40ss%3Aw%2Frd+%C3%A9" }, 401},
	} {
		for _, route := range routes {
			got := get(t, server.URL+route, c.change)
			if got.status != c.want || strings.Contains(got.body, token) || (c.want == 401) != strings.HasPrefix(got.header.Get("WWW-Authenticate"), "Basic ") {
				t.Errorf("%s, %s: status %d, want %d: %.80q", name, route, got.status, c.want, got.body)
			}
		}
	}
}

func TestWithoutATokenOnlyThisMachineIsAnswered(t *testing.T) {
	t.Parallel()
	handler := New(start(t, simple()), "")
	for _, c := range []struct {
		peer, host string
		want       int
	}{
		{"127.0.0.1:5", "localhost:8080", 200},
		{"127.0.0.1:5", "LocalHost", 200},
		{"127.0.0.1:5", "127.0.0.2:80", 200},
		{"[::1]:5", "[::1]:8080", 200},
		{"@", "localhost", 200},
		{"127.0.0.1:5", "site.example:8080", 403},
		{"127.0.0.1:5", "localhost.site.example", 403},
		{"127.0.0.1:5", "127.0.0.1.site.example", 403},
		{"127.0.0.1:5", "", 403},
		{"192.0.2.1:5", "localhost", 403},
	} {
		request, recorder := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.RemoteAddr, request.Host = c.peer, c.host
		if handler.ServeHTTP(recorder, request); recorder.Code != c.want {
			t.Errorf("from %s to %q: status %d, want %d", c.peer, c.host, recorder.Code, c.want)
		}
	}
}

func TestHealthNamesTheStagesInTrouble(t *testing.T) {
	t.Parallel()
	run := start(t, simple())
	url := serve(t, run, "").URL + "/healthz"
	expect := func(status int, body string) {
		t.Helper()
		eventually(t, body, func() bool { got := get(t, url); return got.status == status && got.body == body })
	}
	expect(200, "ok\n")

	g, cam := simple(), pipeline.Edge{Stage: "cam"}
	g.Add("off", failing("no disk"), cam).OnError = pipeline.DisableOnError
	g.Add("again", failing("no screen"), cam).OnError = pipeline.RestartOnError
	if err := run.Reload(g); err != nil {
		t.Fatal(err)
	}
	expect(503, "off: disabled\nagain: restarting\n")
	run.Stop()
	expect(503, "the run has ended\n")
}

func statusOf(t *testing.T, server *httptest.Server) (s status) {
	t.Helper()
	if err := json.Unmarshal([]byte(get(t, server.URL+"/status.json").body), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheGraphShowsBeforeItsFirstFrame(t *testing.T) {
	t.Parallel()
	g := pipeline.New()
	g.Add("sink", taking(0), pipeline.Edge{Stage: "cam"})
	g.Add("cam", absent{})
	server := serve(t, start(t, g), "")
	if s := statusOf(t, server).Stages; len(s) != 2 || s[0].Name != "cam" || s[1].Type != "sink" || !slices.Equal(s[1].From, []string{"cam"}) {
		t.Errorf("the stages are %+v", s)
	}
	for route, want := range map[string]string{"/healthz": "cam: waiting\nsink: waiting\n", "/preview/sink": "no picture: sink is waiting\n"} {
		if got := get(t, server.URL+route); got.status != 503 || got.body != want {
			t.Errorf("%s: %d %q", route, got.status, got.body)
		}
	}
}

func TestRecentFiguresForgetAnEarlierStall(t *testing.T) {
	t.Parallel()
	var frames atomic.Int32
	g := pipeline.New()
	g.Add("sink", pipeline.Sink(func(context.Context, *frame.Frame) error {
		if frames.Add(1) == 1 {
			time.Sleep(time.Second)
		}
		return nil
	}), pipeline.Edge{Stage: "cam", Queue: 10})
	g.Add("cam", camera(0, 0, 0))
	run := start(t, g)
	eventually(t, "the queue to empty", func() bool { return frames.Load() > 15 })
	before := run.Stats().Stages["sink"].Frames
	s := statusOf(t, serve(t, run, ""))
	total, recent := s.Stats.Stages["sink"], s.Recent.Stages["sink"]
	if total.Busy.Max < 1000 || recent.Busy.Max >= 900 || recent.Latency.P50 == 0 {
		t.Errorf("busy since the start: %+v; recently: %+v", total.Busy, recent)
	}
	if counted := recent.FPS * s.Recent.Seconds; counted < 1 || counted > float64(total.Frames-before)+0.01 {
		t.Errorf("the rate stands for %v frames, of at most %d", counted, total.Frames-before)
	}
	if all, now := s.Stats.Edges[0].DroppedBy["queue_full"], s.Recent.Edges[0].DroppedBy["queue_full"]; all <= now {
		t.Errorf("%d drops in all, and %d recent ones", all, now)
	}
}

func TestAPreviewIsTheStagesPicture(t *testing.T) {
	t.Parallel()
	server := serve(t, start(t, simple()), "")
	got := get(t, server.URL+"/preview/sink")
	picture, err := jpeg.Decode(strings.NewReader(got.body))
	if err != nil {
		t.Fatal(got, err)
	}
	expectColor(t, picture, 30, 20, [3]int{200, 100, 50}, 2)
	if caption := got.header.Get("Eglpipe-Caption"); !strings.HasSuffix(caption, ", rgb 64x48") {
		t.Errorf("the caption is %q", caption)
	}
	if got := get(t, server.URL+"/preview/%3Cb%3E"); got.status != 404 || !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
		t.Errorf("a stage that is not there gave %+v", got)
	}
}

func TestViewersOfOneStageShareItsCopies(t *testing.T) {
	t.Parallel()
	run := start(t, simple())
	server, begun := serve(t, run, ""), time.Now()
	var viewers sync.WaitGroup
	for range 8 {
		viewers.Go(func() {
			for range 5 {
				if got := get(t, server.URL+"/preview/cam"); got.status != 200 {
					t.Error(got)
				}
			}
		})
	}
	viewers.Wait()
	if copies, most := run.Stats().Stages["cam"].PeekCopies, 1+15*time.Since(begun).Seconds(); copies < 5 || copies >= 40 || float64(copies) > most {
		t.Errorf("40 pictures took %d copies, where 15 a second allow %.1f", copies, most)
	}
}

// stalled is a viewer that takes no bytes.
type stalled struct {
	*httptest.ResponseRecorder
	writing func()
}

func (s stalled) Write(p []byte) (int, error) {
	s.writing()
	return len(p), nil
}

func TestPreviewsAreBoundedAndStalledViewersDoNotCount(t *testing.T) {
	t.Parallel()
	g := simple()
	g.Add("gated", taking(0), pipeline.Edge{Stage: "cam", When: "cam"})
	p := newPreviews(start(t, g))
	ask := func(w http.ResponseWriter, stage string) {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.SetPathValue("stage", stage)
		p.ServeHTTP(w, request)
	}
	expect := func(status int) {
		t.Helper()
		recorder := httptest.NewRecorder()
		if ask(recorder, "cam"); recorder.Code != status {
			t.Errorf("status %d, want %d: %.80q", recorder.Code, status, recorder.Body)
		}
	}
	var viewers, writing sync.WaitGroup
	defer viewers.Wait()
	release := make(chan struct{})
	defer close(release)
	writing.Add(maxPreviews)
	for range maxPreviews {
		viewers.Go(func() { ask(stalled{httptest.NewRecorder(), func() { writing.Done(); <-release }}, "cam") })
	}
	writing.Wait()
	expect(200)

	for range maxPreviews {
		viewers.Go(func() { ask(httptest.NewRecorder(), "gated") })
	}
	eventually(t, "every slot to be taken", func() bool { return len(p.waiting) == maxPreviews })
	expect(429)
	eventually(t, "the slots to be free", func() bool { return len(p.waiting) == 0 })
	expect(200)
}
