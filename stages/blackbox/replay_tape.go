package blackbox

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
)

// tape gives the messages of a subject, through one file after another.
type tape struct {
	subject *subject
	only    func(role) bool // nil takes every role

	volume int // that is open, or the next
	file   *os.File
	reader mcap.Reader
	roles  map[uint16]role
	before int64 // bytes in the volumes that are done
}

// next returns a message that lasts until the next call. It may be called again after [mcap.ErrCut],
// which ends a file, after an [*mcap.ChunkError], and after the context's error.
func (t *tape) next(ctx context.Context) (role, *mcap.Message, error) {
	for t.volume < len(t.subject.volumes) {
		if t.file == nil {
			if err := t.load(ctx); err != nil {
				return noRole, nil, err
			}
		}
		m, err := t.reader.Next(ctx)
		if err == nil {
			return t.roles[m.ChannelID], m, nil
		}
		r := t.subject.volumes[t.volume]
		if errors.Is(err, io.EOF) || errors.Is(err, mcap.ErrCut) {
			t.close()
			t.volume, t.before = t.volume+1, t.before+r.size
		}
		if errors.Is(err, ctx.Err()) {
			return noRole, nil, err
		}
		if !errors.Is(err, io.EOF) {
			return noRole, nil, inRecording(r.path, disk.Cause(err))
		}
	}
	return noRole, nil, io.EOF
}

func (t *tape) load(ctx context.Context) (err error) {
	r, contents := t.subject.volumes[t.volume], t.subject.first
	if t.volume > 0 { // surveyed again, so that a long bag costs no more memory than one file
		if contents, err = r.survey(ctx); err != nil {
			return err
		}
	}
	if t.file, err = os.Open(r.path); err != nil {
		return inRecording(r.path, disk.Cause(err))
	}
	t.roles = t.subject.roles(contents)
	if err := t.reader.Open(t.file, r.size, t.wants); err != nil {
		t.close()
		return inRecording(r.path, disk.Cause(err))
	}
	return nil
}

func (t *tape) wants(channel uint16) bool {
	r := t.roles[channel]
	return r != noRole && (t.only == nil || t.only(r))
}

// offset is how many of the recording's bytes are behind it.
func (t *tape) offset() int64 {
	if t.file == nil {
		return t.before
	}
	return t.before + t.reader.Offset()
}

// sample shows the first messages to visit, until that returns false. It leaves every fault to the
// replay itself.
func (t *tape) sample(ctx context.Context, visit func(*mcap.Message) bool) {
	defer t.close()
	for {
		_, m, err := t.next(ctx)
		if _, lost := errors.AsType[*mcap.ChunkError](err); lost || errors.Is(err, mcap.ErrCut) {
			continue
		}
		if err != nil || !visit(m) {
			return
		}
	}
}

func (t *tape) close() {
	if t.file != nil {
		_ = t.file.Close() // nothing was written
		t.file = nil
	}
}
