package nats

import (
	"context"
	"errors"
	"net"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// session is one connection. Its context ends with it.
type session struct {
	context.Context
	end  context.CancelCauseFunc
	conn *gonats.Conn
	js   jetstream.JetStream
}

// Dial ties the socket to the session, whose end then breaks off any write.
func (s *session) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: gonats.DefaultTimeout}).DialContext(s, network, address)
	if err == nil {
		context.AfterFunc(s, func() { _ = conn.Close() })
	}
	return conn, err
}

// flush waits until the server has had all that has been published.
func (s *session) flush(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(s, patience)
	defer cancel()
	return s.conn.FlushWithContext(ctx)
}

// pieceSize is the most bytes that go in one message, with room for NATS's own headers.
func (s *session) pieceSize() int {
	limit := int(s.conn.MaxPayload())
	return max(limit-1024, limit/2, 1)
}

// replies are those to one request.
type replies struct {
	over  *session
	inbox *gonats.Subscription
}

func (s *session) ask(subject string, request []byte) (r replies, err error) {
	r.over = s
	if r.inbox, err = s.conn.SubscribeSync(s.conn.NewInbox()); err != nil {
		return r, err
	}
	if err = errors.Join(r.inbox.SetPendingLimits(-1, maxBody), s.conn.PublishRequest(subject, r.inbox.Subject, request)); err != nil {
		r.close()
	}
	return r, err
}

func (r replies) next(patience time.Duration) (*gonats.Msg, error) {
	ctx, cancel := context.WithTimeout(r.over, patience)
	defer cancel()
	return r.inbox.NextMsgWithContext(ctx)
}

func (r replies) close() { _ = r.inbox.Unsubscribe() } // it fails only with the connection
