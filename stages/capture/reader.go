package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/codecs"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
)

// maxWarnings keeps a damaged stream from filling the log.
const maxWarnings = 10

// recipe is all that differs between the sources.
type recipe struct {
	Common
	name    string // begins each error
	config  gst.Config
	caveat  string              // follows the decoder's name
	foreign bool                // the buffers are a driver's, so no memory is offered
	width   int                 // if set, the pictures are padded beyond it
	info    pipeline.SourceInfo // what is known before the first frame
	fps     float64             // if set, it times the frames
	loop    bool
	total   int  // the frames of one pass, where that is known
	gaps    bool // the source numbers its frames, and a gap is a drop
	// ended judges a pass that gave so many frames and then stopped, with a cause or with nil.
	// Without it, the cause stands.
	ended func(frames int, cause error) error
	// stamps, if set, times a frame by its picture's timestamp, which is negative if unknown.
	stamps   func(f *frame.Frame, stamp time.Duration)
	controls *v4l2Controls // nil unless they can be set while it streams
}

// reader reads a GStreamer pipeline.
type reader struct {
	recipe
	progress
	log       *slog.Logger
	pipe      *gst.Pipeline
	memory    memory
	dmabufs   dmabufs
	shape     shape
	loans     loans
	timeline  timeline
	current   pipeline.SourceInfo
	frames    int  // of this pass
	delivered bool // a frame, in any pass
	warnings  int
	direct    bool // current says that the decoder does not copy
	// only is the first frame of a loop while there is no second. If none comes, it is
	// repeated, and nothing is decoded again.
	only      *frame.Frame
	repeating bool
	err       error // final
}

func open(ctx context.Context, env *pipeline.SourceEnv, from recipe) (*reader, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &reader{recipe: from, log: logOf(env), timeline: timeline{fps: from.fps}, dmabufs: newDMABufs(env)}
	if env.OnGPU {
		r.config.Surfaces = max(env.Holds, 1)
	}
	var err error
	if r.info.View, err = sourcekeys.View(r.Common); err != nil {
		return nil, err
	}
	if err := r.memory.open(env); err != nil {
		return nil, r.explain(err)
	}
	if !r.foreign {
		r.memory.offer(env, &r.config)
	}
	if r.pipe, err = gst.Start(r.config); err != nil {
		r.memory.close()
		return nil, r.explain(err)
	}
	r.info.Live = r.pipe.Live()
	r.current = r.info
	return r, nil
}

func logOf(env *pipeline.SourceEnv) *slog.Logger {
	return cmp.Or(env.Log, slog.New(slog.DiscardHandler))
}

func (r *reader) Read(ctx context.Context) (*frame.Frame, error) {
	for r.err == nil {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if r.repeating {
			f := r.loans.repeat(r.only)
			r.stamp(f, -1, -1, 0)
			return f, nil
		}
		l := r.loans.get()
		err := r.pipe.Pull(ctx, &l.picture)
		if err == nil {
			if err = r.fill(l); err == nil {
				return l.frame, nil
			}
		}
		r.loans.put(l)
		if !errors.Is(err, ctx.Err()) {
			r.err = r.endPass(err)
		}
	}
	return nil, r.err
}

// fill makes a frame of the picture that was just pulled, or releases it.
func (r *reader) fill(l *loan) error {
	p, f := &l.picture, l.frame
	if p.Warned() {
		r.warn(r.pipe.Warning())
	}
	changed := p.Changed()
	if changed {
		if err := r.follow(p); err != nil {
			p.Release()
			return err
		}
	}
	age, stamped := p.Age()
	r.stamp(f, p.Time(), p.Duration(), age)
	r.frames++
	r.advance(p)

	decoded := p.Origin()
	buffer, err := r.locate(p)
	if err != nil {
		return err
	}
	r.delivered = true
	lapsed := r.direct && !decoded.Direct && !changed
	if lapsed {
		r.warn("the decoder has begun to copy each picture, which the plan does not count")
	}
	if moved := r.memory.settle(&buffer); moved || changed || lapsed {
		r.direct = decoded.Direct
		r.describe(stamped, decoded, p, &buffer)
	}
	f.Format, f.Buffer = r.shape.out, buffer
	f.Retain()
	r.forgetOnly()
	if r.loop && r.frames == 1 {
		r.only = f.Retain()
	}
	return nil
}

// locate finds the pixels of a picture, which it may replace. After an error, the picture
// is released.
func (r *reader) locate(p *gst.Picture) (frame.Buffer, error) {
	if p.NVMM() != nil {
		return importNVMM(p, r.shape.out)
	}
	buffer, err := r.shape.apply(p)
	if err == nil {
		r.dmabufs.upgrade(p, r.shape.out, &buffer)
	}
	return buffer, err
}

func (r *reader) stamp(f *frame.Frame, stamp, duration, age time.Duration) {
	if r.stamps != nil {
		r.stamps(f, stamp)
		return
	}
	f.Time = r.timeline.next(stamp, duration, r.shape.in.FPS) + r.TimeOffset
	f.Captured = time.Now()
	if r.info.Live {
		f.Captured = f.Captured.Add(r.TimeOffset - age)
	}
}

func (r *reader) follow(p *gst.Picture) error {
	format := r.pipe.Format(p)
	if err := r.followNVMM(p, &format); err != nil {
		return err
	}
	if format.Name == "ARGB64" && r.pipe.Decoder() == "pngdec" {
		return errors.New("pngdec garbles 16-bit colour; give such images to a file source, apart from any others")
	}
	format.Size.X = cmp.Or(r.width, format.Size.X)
	format.Color = sourcekeys.Color(r.Common, format.Color)
	if format.HDR && !r.shape.in.HDR {
		r.warn(hdrNote)
	}
	return r.shape.reset(format, r.memory.converted)
}

// describe is given a picture's origin before any conversion, and the picture after it.
func (r *reader) describe(stamped bool, decoded gst.Origin, p *gst.Picture, b *frame.Buffer) {
	info, final := r.info, p.Origin()
	info.FPS = cmp.Or(r.fps, r.shape.in.FPS)
	info.Scarce = r.shape.converter == nil && (info.Scarce || r.shape.in.Scarce)
	info.UsesAlloc = final.Stored || final.CUDA // NVDEC takes the store when it is asked for RAM
	switch {
	case info.Live && !stamped:
		info.Clock = "the arrival"
	case info.Clock == "":
		info.Clock = "the stream's timestamps"
	}
	var notes []string
	decoder := r.pipe.Decoder()
	if decoder != "" {
		var how string
		info.Copies, how = decoderCopies(decoder, decoded)
		notes = append(notes, "decoded by "+decoder+r.caveat+how)
	}
	if decoded.CUDA && r.memory.last != frame.DeviceMemory {
		info.Copies++
		notes = append(notes, "each picture is downloaded from the GPU")
	}
	downloads, nvmmNotes := r.nvmmNote(p, b)
	info.Copies += downloads + len(r.shape.passes)
	info.Notes = slices.Concat(info.Notes, notes, nvmmNotes, r.dmabufs.notes(p), r.shape.notes(), r.memory.notes(decoder, final))
	r.current = info
}

// endPass returns why the source is over, or nil if it goes round again.
func (r *reader) endPass(cause error) error {
	retreats := r.retreatsToRAM(cause)
	r.pipe.Close()
	if retreats {
		r.timeline = timeline{fps: r.fps}
		return r.restart()
	}
	if errors.Is(cause, io.EOF) {
		cause = nil
	}
	if r.ended != nil {
		cause = r.ended(r.frames, cause)
	}
	switch {
	case cause != nil:
		return r.explain(cause)
	case r.frames == 0:
		return r.explain(errors.New("it ended without a frame"))
	case !r.loop:
		r.setDone(1)
		return io.EOF
	case r.only != nil:
		r.repeating = true
		return nil
	}
	r.timeline.restart()
	return r.restart()
}

func (r *reader) restart() error {
	pipe, err := gst.Start(r.config)
	if err != nil {
		return r.explain(err)
	}
	r.pipe, r.frames = pipe, 0
	return nil
}

func (r *reader) explain(err error) error { return fmt.Errorf("%s: %w", r.name, codecs.Advise(err)) }

func (r *reader) warn(text string) {
	if r.warnings++; r.warnings <= maxWarnings {
		r.log.Warn(r.name + ": " + text)
	}
}

func (r *reader) forgetOnly() {
	if r.only != nil {
		r.only.Release()
		r.only = nil
	}
}

func (r *reader) Info() pipeline.SourceInfo { return r.current }

func (r *reader) Close() error {
	r.err = errClosed
	r.forgetOnly()
	r.shape.close()
	r.pipe.Close()
	r.memory.close()
	return nil
}

var errClosed = errors.New("the source is closed")
