package monitor

import (
	"context"
	"errors"
	"image"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

const patience = 30 * time.Second

// camera gives live frames of one colour.
func camera(r, g, b byte) rig.Source {
	p := rig.NewPicture(frame.Format{Pixel: frame.RGB, Size: image.Pt(64, 48)})
	for i := range p.Planes[0] {
		p.Planes[0][i] = [...]byte{r, g, b}[i%3]
	}
	return rig.Source{Pictures: []rig.Picture{p}, Frames: 1 << 30, Live: true, FPS: 50}
}

// absent is a source that never gives a frame.
type absent struct{ rig.Source }

func (absent) Open(ctx context.Context, _ *pipeline.SourceEnv) (pipeline.Reader, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func taking(d time.Duration) pipeline.Sink {
	return func(context.Context, *frame.Frame) error {
		time.Sleep(d)
		return nil
	}
}

func failing(text string) pipeline.Sink {
	return func(context.Context, *frame.Frame) error { return errors.New(text) }
}

func simple() *pipeline.Graph {
	g := pipeline.New()
	g.Add("sink", taking(0), g.Add("cam", camera(200, 100, 50)))
	return g
}

func start(t *testing.T, g *pipeline.Graph) *pipeline.Run {
	run := g.Start(context.WithoutCancel(t.Context()), pipeline.Options{})
	t.Cleanup(func() {
		if run.Stop(); run.Wait() != nil {
			t.Error(run.Wait())
		}
	})
	return run
}

func serve(t *testing.T, run *pipeline.Run, token string) *httptest.Server {
	server := httptest.NewServer(New(run, token))
	t.Cleanup(server.Close)
	return server
}

func eventually(t *testing.T, what string, is func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !is(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func get(t *testing.T, url string, change ...func(*http.Request)) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range change {
		c(request)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return reply{}
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		t.Error(err)
	}
	return reply{response.StatusCode, response.Header, string(body)}
}
