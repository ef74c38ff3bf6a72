package blackbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

// boxWorker turns one plan's frames into entries.
type boxWorker struct {
	box    *box
	env    *pipeline.Env
	inputs []boxInput
	plan   *pipeline.Plan // that the box's papers describe

	copied   time.Time // when the last picture was done
	pause    *time.Timer
	patience time.Duration // the longest pause, in which no input's queue fills

	camera, results []byte // the messages whose size must be known before an entry is reserved
}

type boxInput struct {
	*track
	pipeline.Feed
	stream string
	pixels bool
	jpeg   *jpegMaker // nil for lossless pictures
}

func newBoxWorker(env *pipeline.Env, b *box) *boxWorker {
	w := &boxWorker{box: b, env: env, copied: time.Now(), pause: time.NewTimer(longestPause), patience: longestPause}
	for i, t := range b.connect(env.Inputs) {
		in := boxInput{track: t, Feed: env.Inputs[i].Feed}
		if in.pixels = b.keepsPixels(in.Feed); in.pixels && b.makesJPEG(in.Feed) {
			in.jpeg = newJPEGMaker(in.Format, b.Quality)
		}
		if in.FPS > 0 {
			w.patience = min(w.patience, time.Duration(float64(time.Second)/in.FPS/3))
		}
		w.inputs = append(w.inputs, in)
	}
	return w
}

func (w *boxWorker) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	if err := w.readPapers(); err != nil {
		return err
	}
	for i, f := range in {
		if f == nil {
			continue
		}
		input := &w.inputs[i]
		if input.pixels && input.Live {
			w.standBack(ctx)
		}
		if err := w.take(ctx, input, f); err != nil {
			return err
		}
		if input.pixels {
			w.copied = time.Now()
			w.env.Copied(i, f.Format.Bytes())
		}
	}
	return nil
}

const longestPause = 8 * time.Millisecond

// standBack lets a live frame's other readers have the processors and the memory first. It spends a
// part of the time that the stage has been idle, so one that is behind does not wait.
func (w *boxWorker) standBack(ctx context.Context) {
	if pause := min(time.Since(w.copied)/3, w.patience); pause >= time.Millisecond {
		w.pause.Reset(pause)
		select {
		case <-w.pause.C:
		case <-ctx.Done():
		}
	}
}

func (w *boxWorker) readPapers() error {
	run := w.env.Run()
	plan := run.Plan()
	if plan == w.plan {
		return nil
	}
	p := papers{serial: w.box.papers.serial + 1, config: run.Graph().YAML()}
	var err error
	if p.plan, err = json.MarshalIndent(plan, "", "  "); err != nil {
		return fmt.Errorf("cannot store the plan: %w", err)
	}
	if w.plan = plan; !bytes.Equal(p.config, w.box.papers.config) || !bytes.Equal(p.plan, w.box.papers.plan) {
		w.box.papers = &p
	}
	return nil
}

func (w *boxWorker) take(ctx context.Context, in *boxInput, f *frame.Frame) error {
	if in.stream == "" {
		text, err := json.Marshal(framemsg.Stream{Format: in.Format, View: *in.View, Live: in.Live, FPS: in.FPS, StandIn: in.StandIn})
		if err != nil {
			return fmt.Errorf("cannot describe the frames of %s: %w", in.Stage, err)
		}
		in.stream = string(text)
	}
	first, at := f.Provenance(), w.box.place(in.track, f, in.Live)
	stamp := ros.Stamp{Time: first.Captured, FrameID: in.rosName}
	if !first.Live && !in.Live {
		stamp.Time = w.box.epoch.Add(at)
	}

	w.camera = w.camera[:0]
	if in.View.Camera != nil {
		w.camera = ros.AppendCameraInfo(w.camera, stamp, in.View.Camera)
	}
	w.results, _ = framemsg.Append(w.results[:0], f, in.Live, 0)
	size := 3*mcap.MessageHead + len(w.camera) + len(w.results)
	var jpeg []byte
	if in.jpeg != nil {
		var err error
		if jpeg, err = in.jpeg.encode(f); err != nil {
			return err
		}
		size += ros.ImageOverhead + len(in.rosName) + len(jpeg)
	} else if in.pixels {
		size += ros.ImageOverhead + len(in.rosName) + f.Format.Bytes()
	}
	e, err := w.box.reserve(ctx, in.track, size)
	if err != nil {
		return err
	}

	*e = entry{track: in.track, records: e.records[:0], stream: in.stream, papers: w.box.papers, logTime: stamp.Time, seq: uint32(first.Seq), at: at}
	e.lanes[streamLane] = true
	put := func(l lane, appendData func([]byte) []byte) {
		e.lanes[l], e.records = true, mcap.EndMessage(appendData(e.beginMessage(e.records, l)), len(e.records))
	}
	if len(w.camera) > 0 {
		put(cameraLane, func(b []byte) []byte { return append(b, w.camera...) })
	}
	if in.jpeg != nil {
		put(jpegLane, func(b []byte) []byte { return ros.AppendJPEG(b, stamp, jpeg) })
	} else if in.pixels {
		put(imageLane, func(b []byte) []byte { return ros.AppendImage(b, stamp, f) })
	}
	put(frameLane, func(b []byte) []byte { return append(b, w.results...) })
	w.box.add(e, !f.Results.Empty())
	return nil
}

func (e *entry) beginMessage(b []byte, l lane) []byte {
	return mcap.BeginMessage(b, e.track.channelID(l), e.seq, nanos(e.logTime))
}

func (*boxWorker) Close() error { return nil }
