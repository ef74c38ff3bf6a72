package capture

import (
	"cmp"
	"context"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/rtsp"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
)

// packetReader gives a frame without pixels for each picture of a session, in decoding order.
type packetReader struct {
	Common
	name    string
	session *rtsp.Session
	info    pipeline.SourceInfo
	stamper stamper
	loans   loans
}

func newPacketReader(c Common, name string, session *rtsp.Session, info pipeline.SourceInfo) *packetReader {
	info.NoPixels = true
	info.Notes = append(info.Notes, "nothing is decoded, since its readers take only packets")
	return &packetReader{Common: c, name: name, session: session, info: info, stamper: stamper{offset: c.TimeOffset}, loans: loans{bare: true}}
}

func (r *packetReader) Read(ctx context.Context) (*frame.Frame, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, err := r.session.Next(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	if size := p.Format.Size; min(size.X, size.Y) < 1 || max(size.X, size.Y) > frame.MaxSide {
		return nil, fmt.Errorf("%s: its headers give a size of %dx%d, and a side must be from 1 to %d", r.name, size.X, size.Y, frame.MaxSide)
	}
	f := r.loans.get().frame
	f.Format, f.Memory, r.info.FPS = p.Format, frame.Host, p.FPS
	f.Format.Color = sourcekeys.Color(r.Common, cmp.Or(stated(p.Format), gst.Untagged(p.Format.Size)))
	// Only decoding times rise in this order, but the picture was taken at its PTS.
	r.stamper.stamp(f, p.DTS, p.Epoch.Add(p.PTS-p.DTS), []rtsp.Picture{p})
	return f.Retain(), nil
}

func (r *packetReader) Info() pipeline.SourceInfo { return r.info }

func (r *packetReader) Progress() pipeline.Progress {
	return pipeline.Progress{DriverDropped: r.session.Dropped()}
}

func (r *packetReader) Close() error {
	r.session.Close()
	return nil
}
