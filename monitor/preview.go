package monitor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/jpeg"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	maxPreviews     = 16 // requests that wait for a picture
	previewPatience = 2 * time.Second
	previewPeriod   = time.Second / 15 // between two pictures of a stage, at least
	previewQuality  = 80
)

// previews serves one JPEG a request. Viewers of one stage share a picture, so that they cost its
// thread no more than one would, and a viewer that stalls holds only finished bytes.
type previews struct {
	run     *pipeline.Run
	waiting chan struct{}
	shared  singleflight.Group
	taken   sync.Map // the time of each stage's latest picture

	encoding sync.Mutex // guards rested
	rested   time.Time
}

type preview struct {
	jpeg    []byte
	caption string
}

func newPreviews(run *pipeline.Run) *previews {
	return &previews{run: run, waiting: make(chan struct{}, maxPreviews)}
}

func (p *previews) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stage := r.PathValue("stage")
	if p.run.Graph().Stage(stage) == nil {
		http.Error(w, fmt.Sprintf("there is no stage %q", stage), http.StatusNotFound)
		return
	}
	select {
	case p.waiting <- struct{}{}:
	default:
		w.Header().Set("Retry-After", "1")
		http.Error(w, fmt.Sprintf("%d previews are under way already", maxPreviews), http.StatusTooManyRequests)
		return
	}
	// The slot is kept even if the viewer leaves, since the work goes on for the others.
	result, err, _ := p.shared.Do(stage, func() (any, error) { return p.take(stage) })
	<-p.waiting
	switch {
	case errors.Is(err, pipeline.ErrNoPicture):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "image/jpeg")
		w.Header().Set("Eglpipe-Caption", result.(preview).caption)
		_, _ = w.Write(result.(preview).jpeg) // it fails only if the viewer has gone
	}
}

func (p *previews) take(stage string) (preview, error) {
	if latest, ok := p.taken.Load(stage); ok {
		time.Sleep(previewPeriod - time.Since(latest.(time.Time)))
	}
	p.encoding.Lock()
	rest := time.Until(p.rested)
	p.encoding.Unlock()
	time.Sleep(rest) // before the frame is taken, which keeps the picture fresh

	ctx, cancel := context.WithTimeout(context.Background(), previewPatience)
	defer cancel()
	f, err := p.run.Peek(ctx, stage)
	if err != nil {
		return preview{}, err
	}
	defer f.Release()
	p.taken.Store(stage, time.Now())

	// One picture at a time, each followed by as long a rest, takes half of one core at most.
	p.encoding.Lock()
	defer p.encoding.Unlock()
	time.Sleep(time.Until(p.rested))
	start := time.Now()
	defer func() { p.rested = time.Now().Add(time.Since(start)) }()

	picture, remark, err := render(f)
	if err != nil {
		return preview{}, err
	}
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: previewQuality})
	caption := fmt.Sprintf("frame %d, %s", f.Seq, f.Format)
	if remark != "" {
		caption += "; " + remark
	}
	return preview{encoded.Bytes(), caption}, err
}
