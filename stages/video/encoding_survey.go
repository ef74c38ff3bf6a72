package video

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// preferred has every element, best first.
var preferred = []Encoder{JetsonH264, JetsonH265, NVENCCUDAH264, NVENCCUDAH265, NVENCH264, NVENCH265, X264, X265, OpenH264}

// candidates lists the elements that these settings allow, best first.
func (e Encoding) candidates() (list []Encoder) {
	if e.Encoder > Software {
		return []Encoder{e.Encoder}
	}
	for _, c := range preferred {
		if elements[c].codec == e.Codec && (e.Encoder == AutoEncoder || !elements[c].hardware()) {
			list = append(list, c)
		}
	}
	return list
}

// possibleOn reports whether a machine may have an element's hardware, so that a trial is worth its time.
func (e Encoder) possibleOn(m *pipeline.Machine) bool {
	f := elements[e].family
	return !f.hardware() || m.GPU != nil && (f != &jetson || m.GPU.Integrated)
}

// survey describes the elements that these settings may come to, unless another stage has.
func (e Encoding) survey(m *pipeline.Machine, all bool) {
	list := e.candidates()
	if all {
		list = append(Encoding{Codec: H264}.candidates(), Encoding{Codec: H265}.candidates()...)
	}
	for _, c := range list {
		if _, known := c.on(m); !known && (c == e.Encoder || c.possibleOn(m)) {
			m.Encoders = append(m.Encoders, c.examine())
		}
	}
}

// on returns what is known of an element on a machine.
func (e Encoder) on(m *pipeline.Machine) (pipeline.Encoder, bool) {
	i := slices.IndexFunc(m.Encoders, func(known pipeline.Encoder) bool { return known.Name == e.String() })
	if i < 0 {
		return pipeline.Encoder{Name: e.String()}, false
	}
	return m.Encoders[i], true
}

func (e Encoder) examine() pipeline.Encoder {
	el := elements[e]
	found := pipeline.Encoder{Name: e.String(), Codec: el.codec.String(), Hardware: el.hardware(), Installed: gst.Has(e.String())}
	switch {
	case !found.Installed:
		found.Remedy = el.remedy
	case el.hardware(): // software that is installed works
		if err := e.try(); err != nil {
			found.Fault = strings.TrimPrefix(err.Error(), found.Name+": ")
		}
	}
	return found
}

// try encodes a few frames. Each must be given back before the next comes, and a keyframe must
// come when it is asked for.
func (e Encoder) try() error {
	const frames, forced = 4, 2
	ctx, cancel := context.WithTimeoutCause(context.Background(), 5*time.Second, errors.New("it holds frames back"))
	defer cancel()
	format := frame.Format{Pixel: frame.NV12, Size: image.Pt(640, 360), Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}}
	p, err := Encoding{Codec: elements[e].codec}.planWith(e, pipeline.Feed{Format: format})
	if err != nil {
		return err
	}
	var keys []bool
	trial := p.newEncoder(func(int) {}, func(p frame.Packet) error {
		keys = append(keys, p.Key)
		return nil
	})
	f := newPacked(format)
	for i := 0; i < frames && err == nil; i++ {
		if f.Time = time.Duration(i) * time.Second / 30; i == forced {
			trial.forceKey()
		}
		err = trial.put(ctx, f)
	}
	switch err = errors.Join(err, trial.close()); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	case len(keys) != frames:
		return fmt.Errorf("it gave %d pictures for %d frames", len(keys), frames)
	case !keys[0] || !slices.Contains(keys[1:], true):
		return errors.New("it gives no keyframe when asked for one")
	}
	return nil
}
