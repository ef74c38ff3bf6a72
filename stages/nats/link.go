package nats

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/eglpipe/eglpipe/internal/neterr"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	redial = 250 * time.Millisecond
	// silence is how long a server may leave a ping, a write or a request unanswered.
	silence = 5 * time.Second
	// lastCall is how long a stage that is closing waits for what it has yet to send.
	lastCall = 500 * time.Millisecond
	// remind is the least time between two log lines about one trouble.
	remind = 10 * time.Second
)

// link keeps a stage connected. It makes each connection anew, since the client's own
// reconnection would send what had been buffered meanwhile, and cannot be cancelled.
type link struct {
	log     *slog.Logger
	options gonats.Options
	tried   chan struct{} // closed once the first attempt has succeeded or failed

	life context.Context // its cause is the error that the stage must report, if any
	end  context.CancelCauseFunc
	gone chan struct{}

	mu      sync.Mutex
	present *session
}

func newLink(s Server, name string, log *slog.Logger) (*link, error) {
	o, err := s.options()
	if err != nil {
		return nil, err
	}
	o.Name, o.AllowReconnect, o.SkipHostLookup = "eglpipe "+name, false, true
	o.PingInterval, o.MaxPingsOut, o.FlusherTimeout = time.Second, int(silence/time.Second), silence
	l := &link{log: log, options: o, tried: make(chan struct{}), gone: make(chan struct{})}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l, nil
}

// run calls serve with each connection, until the link ends. A refusal ends it only at the first
// attempt: a vehicle that comes into range of the wrong server must fly on.
func (l *link) run(serve func(*session) error) {
	defer close(l.gone)
	tried := sync.OnceFunc(func() { close(l.tried) })
	defer tried()
	var (
		said   string
		saidAt time.Time
		down   bool // as far as the log tells
	)
	for first := true; l.life.Err() == nil; first = false {
		err := l.attempt(func(s *session) error {
			if tried(); down {
				down = false
				l.log.Info("the server is there")
			}
			return serve(s)
		})
		if refused := refusal(err); refused != nil {
			if err = refused; first {
				l.end(refused)
			}
		}
		// A slow link or a missing permission ends every connection anew.
		if text := neterr.Steady(err).Error(); l.life.Err() == nil && (text != said || !down && time.Since(saidAt) >= remind) {
			said, saidAt, down = text, time.Now(), true
			l.log.Warn("there is no connection to the server; trying again", "cause", text)
		}
		tried()
		pause(l.life, redial)
	}
}

func (l *link) attempt(serve func(*session) error) (err error) {
	s, o := new(session), l.options
	s.Context, s.end = context.WithCancelCause(l.life)
	defer s.end(nil)
	o.CustomDialer = s
	o.ClosedCB = func(c *gonats.Conn) { s.end(c.LastError()) }
	o.AsyncErrorCB = func(_ *gonats.Conn, _ *gonats.Subscription, err error) {
		// A user who may not use JetStream can still take live frames.
		if !errors.Is(err, gonats.ErrSlowConsumer) && !strings.Contains(err.Error(), `"$JS.`) {
			s.end(err)
		}
	}
	if s.conn, err = o.Connect(); err != nil {
		return err
	}
	defer s.conn.Close()
	if s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(silence)); err != nil {
		return err
	}
	l.set(s)
	defer l.set(nil)
	s.end(serve(s))
	if err := s.conn.LastError(); refusal(err) != nil && !strings.Contains(err.Error(), `"$JS.`) {
		return err
	}
	return context.Cause(s)
}

// refusal words an error that trying again will not cure, and gives nil for any other.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "authorization violation"), strings.Contains(text, "authentication expired"), strings.Contains(text, "authentication revoked"):
		return pipeline.KeyErrorf("url", "the server refuses these credentials (%w); check user and password, token, creds or nkey", err)
	case errors.Is(err, gonats.ErrPermissionViolation):
		return pipeline.KeyErrorf("subject", "%w; give this user the permission on the server", err)
	case untrusted:
		return pipeline.KeyErrorf("url", "the server's certificate is not trusted (%w); check the host's name, and give its authority as ca", err)
	case strings.Contains(text, "remote error: tls"):
		return pipeline.KeyErrorf("url", "the server refuses this client (%w); check cert and key", err)
	case errors.Is(err, gonats.ErrSecureConnWanted):
		return pipeline.KeyErrorf("url", "the server has no TLS; turn it on there, or use nats:// without ca and cert")
	case errors.Is(err, gonats.ErrNkeysNotSupported):
		return pipeline.KeyErrorf("nkey", "the server has no users with NKeys")
	}
	return nil
}

func (l *link) set(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.present = s
}

// session is nil while there is no connection.
func (l *link) session() *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.present
}

// failure is the error that has ended the link, if one has.
func (l *link) failure() error {
	if err := context.Cause(l.life); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (l *link) close() {
	l.end(nil)
	<-l.gone
}

// pause reports whether the whole time has passed.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// either is a context that ends with the first of two.
func either(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(a)
	stop := context.AfterFunc(b, cancel)
	return ctx, func() { stop(); cancel() }
}

// complaint logs a recurring trouble at once, and then seldom.
type complaint struct {
	mu    sync.Mutex
	count uint64
	last  time.Time
}

func (c *complaint) raise(log *slog.Logger, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.count++; time.Since(c.last) >= remind {
		c.last = time.Now()
		log.Warn(fmt.Sprintf(format, args...), "times", c.count)
	}
}
