package blackbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

const (
	mostDropWarnings = 5
	// A subject whose first pictures are all unreadable is not damaged, but of a kind that cannot be played.
	mostFalseStarts = 30
)

// player is a replay in one run.
type player struct {
	name    string
	log     *slog.Logger
	subject *subject
	tape    tape
	scene   scene
	stock   *frameStock
	parser  framemsg.Parser
	times   risingTimes
	repeats repeats
	pacer   *pacer // nil at full speed

	pending *frame.Frame // has its pixels, and in a black box waits for the message that completes it
	ready   bool         // it is complete
	at      time.Time    // its capture
	passed  bool         // the last picture was a repeat, or was dropped and counted

	info          pipeline.SourceInfo
	given, faults int
	fault         error // the first, which is held back until a frame shows that it is not the end
	err           error // final

	total   int64
	offset  atomic.Int64
	dropped atomic.Uint64
}

func newPlayer(ctx context.Context, r Replay, t *subject, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	p := &player{name: cmp.Or(env.Name, "replay"), log: cmp.Or(env.Log, slog.New(slog.DiscardHandler)), subject: t, tape: tape{subject: t}, stock: newFrameStock(env)}
	if err := p.scene.open(ctx, r, t); err != nil {
		return nil, err
	}
	for _, volume := range t.volumes {
		p.total += volume.size
	}
	if r.Realtime && !env.ForPlan {
		p.pacer = joinPace(t.path, p.name)
	}
	return p, nil
}

func (p *player) Read(ctx context.Context) (*frame.Frame, error) {
	if p.pacer != nil {
		p.pacer.ask()
	}
	for p.err == nil && !p.ready {
		switch err := p.advance(ctx); {
		case err != nil && errors.Is(err, ctx.Err()):
			return nil, err
		case err != nil:
			p.finish(err)
		}
	}
	if err := cmp.Or(p.err, ctx.Err()); err != nil {
		return nil, err
	}
	if p.scene.stale {
		if p.info = p.scene.describe(p.pending.Format); p.given > 0 {
			return nil, pipeline.ErrNewInfo
		}
	}
	f := p.pending
	if f.Captured = time.Now(); p.pacer != nil {
		due, err := p.pacer.wait(ctx)
		if err != nil {
			return nil, err
		}
		f.Captured = due.Add(p.scene.keys.TimeOffset)
	}
	if p.given++; p.given == 1 && p.fault != nil {
		p.warnOfDrop(p.fault)
	}
	p.pending, p.ready = nil, false
	return f, nil
}

// advance takes one message. Its error ends the replay, unless it is the context's.
func (p *player) advance(ctx context.Context) error {
	role, m, err := p.tape.next(ctx)
	p.offset.Store(p.tape.offset())
	if err != nil {
		return p.survive(err)
	}
	switch role {
	case streamRole:
		p.scene.takeStream(m.Data)
	case cameraRole:
		p.scene.takeCamera(m.Data)
	case frameRole:
		return p.takeStamps(m)
	default:
		return p.takePicture(role, m)
	}
	return nil
}

// survive returns nil for a fault that the rest of the recording outlives.
func (p *player) survive(err error) error {
	if errors.Is(err, mcap.ErrCut) {
		p.discard()
		if p.given > 0 || p.tape.volume < len(p.subject.volumes) {
			p.log.Warn(fmt.Sprintf("%v, as after a crash or a partial copy; every whole frame before the cut has been played", err))
		} else if p.fault == nil {
			p.fault = errors.New("it is cut off before the first whole frame")
		}
		return nil
	}
	chunk, ok := errors.AsType[*mcap.ChunkError](err)
	if !ok {
		return err
	}
	lost := 0
	for channel, count := range chunk.Lost {
		if r := p.tape.roles[channel]; r == frameRole || r.isPicture() && p.subject.stage == "" {
			lost += count
		}
	}
	if chunk.Lost == nil {
		lost = 1 // nothing says how many, but the count must show a loss
	}
	p.discard()
	if len(p.subject.volumes) == 1 {
		err = chunk // whose file the message names anyway
	}
	return p.drop(lost, err)
}

func (p *player) takePicture(r role, m *mcap.Message) error {
	if p.pending != nil {
		p.discard()
		if err := p.drop(1, errors.New("a picture lacks the message that completes it")); err != nil {
			return err
		}
	}
	p.passed = true
	var err error
	if p.at, err = p.scene.captureOf(m); err != nil {
		return p.drop(1, err)
	}
	if p.subject.stage != "" && len(p.subject.volumes) > 1 && p.repeats.has(m) {
		return nil
	}
	if p.pacer != nil && p.pacer.missed(p.at, p.scene.period()) {
		p.dropped.Add(1)
		return nil
	}
	parse := ros.ParseImage
	if r == compressedRole {
		parse = ros.ParseCompressed
	}
	picture, err := parse(m.Data, p.scene.stream.Format)
	if err != nil {
		return p.drop(1, err)
	}
	if p.pending, err = p.stock.get(p.scene.takeFormat(&picture, r)); err != nil {
		return err
	}
	picture.CopyTo(p.pending)
	if p.passed = false; p.subject.stage == "" {
		p.stampAsBag()
	}
	return nil
}

func (p *player) stampAsBag() {
	f := p.pending
	f.Time = p.times.sinceFirst(p.at, p.scene.period())
	f.Origin = frame.Origin{Source: p.name, Seq: uint64(p.given) + p.dropped.Load(), Time: f.Time, Captured: p.at, Live: true}
	p.complete()
}

var errNoPicture = errors.New("a frame lacks its picture")

// takeStamps completes a frame of a black box.
func (p *player) takeStamps(m *mcap.Message) error {
	f, passed := p.pending, p.passed
	if p.passed = false; passed {
		return nil
	}
	err := errNoPicture
	if f != nil && int64(m.LogTime) == p.at.UnixNano() {
		err = p.parser.Parse(m.Data, f)
	}
	if err != nil {
		p.discard()
		return p.drop(1, err)
	}
	f.Time = p.times.next(f.Origin.Time, p.scene.period())
	p.complete()
	return nil
}

func (p *player) complete() {
	f, offset := p.pending, p.scene.keys.TimeOffset
	f.Time, f.Origin.Time, f.Origin.Captured = f.Time+offset, f.Origin.Time+offset, f.Origin.Captured.Add(offset)
	p.ready = true
}

// drop counts frames that cannot be read.
func (p *player) drop(frames int, cause error) error {
	p.dropped.Add(uint64(frames))
	p.faults++
	switch p.fault = cmp.Or(p.fault, cause); {
	case p.given > 0 && p.faults <= mostDropWarnings:
		p.warnOfDrop(cause)
	case p.given == 0 && p.faults >= mostFalseStarts:
		return io.EOF
	}
	return nil
}

func (p *player) warnOfDrop(cause error) {
	p.log.Warn(fmt.Sprintf("%s: frames of %s are dropped: %v", p.subject.path, settings.Quote(p.subject.name()), cause))
}

func (p *player) finish(cause error) {
	if p.err = cause; errors.Is(cause, io.EOF) && p.given == 0 {
		why := cmp.Or(p.fault, errors.New("it has no whole frame"))
		p.err = inRecording(p.subject.path, fmt.Errorf("%s cannot be played: %w", settings.Quote(p.subject.name()), why))
	}
	p.discard()
	p.tape.close()
	if p.pacer != nil {
		p.pacer.leave()
		p.pacer = nil
	}
}

func (p *player) discard() {
	if p.pending != nil {
		p.pending.Release()
	}
	p.pending, p.ready = nil, false
}

func (p *player) Info() pipeline.SourceInfo { return p.info }

func (p *player) Progress() pipeline.Progress {
	return pipeline.Progress{Done: float64(p.offset.Load()) / float64(p.total), DriverDropped: p.dropped.Load()}
}

func (p *player) Close() error {
	p.finish(os.ErrClosed)
	return p.stock.close()
}
