package link

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// lookAhead is more than the messages of one description and a full window.
const lookAhead = 4 * wire.MaxLoans

// letter is a message from a publisher.
type letter struct {
	wire.Message
	fd  int
	err error // in place of a message; the last letter
	// stale says that the publisher has since withdrawn this offer, or gone. Acquiring from
	// its EGLStream could then hang in the driver.
	stale bool
}

// mailbox reads ahead of a subscriber, to learn which messages are stale.
type mailbox struct {
	conn    *unixsock.Conn
	buffer  []byte
	letters []letter
	told    [wire.MaxLoans]frame.Frame // the vehicle and the results of those that have come
	parser  framemsg.Parser
}

// next need not know whether a frame in shared memory is stale, and saves that time.
func (b *mailbox) next(ctx context.Context, onGPU bool) (letter, error) {
	for len(b.letters) == 0 || (onGPU || b.letters[0].Kind != wire.Lend) && b.hasMore() {
		if err := b.receive(ctx); err != nil {
			return letter{}, err
		}
	}
	first := b.letters[0]
	b.letters = slices.Delete(b.letters, 0, 1)
	return first, first.err
}

func (b *mailbox) hasMore() bool {
	return len(b.letters) < lookAhead && b.letters[len(b.letters)-1].err == nil && b.conn.Readable()
}

func (b *mailbox) receive(ctx context.Context) error {
	data, fd, err := b.conn.Receive(ctx, b.buffer)
	if err != nil && errors.Is(err, ctx.Err()) {
		return err
	}
	l := letter{fd: fd, err: err}
	if err == nil {
		l.Message, l.err = wire.Parse(data)
	}
	if l.err == nil && l.Kind == wire.Lend {
		l.err = b.parser.Parse(l.Results, &b.told[l.Loan])
	}
	if l.err != nil {
		unixsock.CloseFD(fd)
		l.fd = unixsock.NoFD
	}
	if l.Kind == wire.Withdraw || errors.Is(err, io.EOF) {
		for i := range b.letters {
			b.letters[i].stale = true
		}
	}
	b.letters = append(b.letters, l)
	return nil
}

func (b *mailbox) discard() {
	for _, l := range b.letters {
		unixsock.CloseFD(l.fd)
	}
	b.letters = nil
}
