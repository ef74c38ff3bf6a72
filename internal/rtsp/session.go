// Package rtsp receives the video of one RTSP session as whole compressed pictures, each of which
// can be decoded from those before it. It neither decodes nor reconnects.
//
// One goroutine at a time calls [Session.Next]; any may call the other methods.
package rtsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"
	"github.com/pion/rtp"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/neterr"
)

const (
	// dialTime is short because TCP's own retries grow far apart, and would miss a camera's return.
	dialTime = 2 * time.Second
	// answerTime covers all the requests up to PLAY, and then the wait for any video.
	answerTime = 5 * time.Second
	// udpBuffer holds the burst of a large keyframe. The kernel caps it at net.core.rmem_max.
	udpBuffer = 4 << 20
)

// The causes that another try will not mend.
var (
	ErrRefused   = errors.New("the camera refuses access")
	ErrNoVideo   = errors.New("the stream has no H.264, H.265 or MJPEG video")
	ErrTransport = errors.New("the camera refuses this transport")
)

// Options say how to connect.
type Options struct {
	URL *url.URL
	UDP bool
	// Latency holds each picture until this long after the earliest that it could have arrived.
	Latency time.Duration
	// Warn is told of damage to the stream, from any goroutine.
	Warn func(text string)
}

// Session is a stream that is playing.
type Session struct {
	Codec frame.Codec
	// First describes the first picture.
	First Picture

	client    *gortsplib.Client
	assembler assembler // belongs to the client's reading goroutine
	queue     *queue
	ended     chan struct{} // closed after cause is set
	cause     error
	timer     *time.Timer

	mu     sync.Mutex // guards the rest
	heard  bool       // any video has come
	damage error      // the latest
}

// Dial starts a session, and returns once its first keyframe has come. The context covers only that.
func Dial(ctx context.Context, o Options) (*Session, error) {
	s := &Session{client: newClient(o), queue: newQueue(), ended: make(chan struct{}), timer: time.NewTimer(0)}
	if err := s.client.Start(); err != nil {
		return nil, err
	}
	go func() {
		s.cause = s.client.Wait()
		close(s.ended)
	}()
	err := s.negotiate(ctx, o)
	if err == nil {
		err = s.awaitKey(ctx, o.UDP)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func newClient(o Options) *gortsplib.Client {
	protocol := gortsplib.ProtocolTCP
	if o.UDP {
		protocol = gortsplib.ProtocolUDP
	}
	return &gortsplib.Client{
		Scheme: o.URL.Scheme, Host: o.URL.Host, Protocol: &protocol, UserAgent: "eglpipe",
		ReadTimeout:  24 * time.Hour, // How long a playing stream may be silent is for the caller to say.
		WriteTimeout: time.Second,
		DialContext:  (&net.Dialer{Timeout: dialTime}).DialContext,
		ListenPacket: func(network, address string) (net.PacketConn, error) {
			conn, err := net.ListenPacket(network, address)
			if err == nil {
				_ = conn.(*net.UDPConn).SetReadBuffer(udpBuffer) // The default size works too.
			}
			return conn, err
		},
		// The defaults write to the standard logger. The assembler sees each loss for itself.
		OnTransportSwitch: func(error) {}, OnPacketsLost: func(uint64) {}, OnDecodeError: func(error) {},
	}
}

func (s *Session) negotiate(ctx context.Context, o Options) error {
	limited, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	stop := context.AfterFunc(limited, s.client.Close)
	err := s.play(o)
	switch {
	case stop():
		return explain(err)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("it gave no answer within %v", answerTime)
}

func (s *Session) play(o Options) error {
	offer, _, err := s.client.Describe((*base.URL)(o.URL))
	if err != nil {
		return err
	}
	media, video, err := s.choose(offer)
	if err != nil {
		return err
	}
	if _, err := s.client.Setup(offer.BaseURL, media, 0, 0); err != nil {
		return err
	}
	s.assembler.clock.latency = o.Latency
	s.assembler.emit, s.assembler.dropped = s.queue.push, &s.queue.dropped
	s.client.OnPacketRTP(media, video, func(p *rtp.Packet) {
		s.mu.Lock()
		s.heard = true
		s.mu.Unlock()
		if err := s.assembler.take(p, time.Now()); err != nil {
			s.mu.Lock()
			s.damage = err
			s.mu.Unlock()
			o.Warn(err.Error() + "; waiting for a keyframe")
		}
	})
	_, err = s.client.Play(nil)
	return err
}

// choose takes the first video that can be read. Other tracks are never asked for.
func (s *Session) choose(offer *description.Session) (*description.Media, format.Format, error) {
	var others []string
	for _, media := range offer.Medias {
		for _, f := range media.Formats {
			codec, err := newCodec(f)
			if codec != nil || err != nil {
				s.assembler.codec, s.Codec = codec, codecOf(f)
				return media, f, err
			}
			others = append(others, fmt.Sprintf("%s (%s)", media.Type, cmp.Or(f.RTPMap(), fmt.Sprint("payload type ", f.PayloadType()))))
		}
	}
	return nil, nil, fmt.Errorf("%w, only %s", ErrNoVideo, strings.Join(others, " and "))
}

func (s *Session) awaitKey(ctx context.Context, udp bool) error {
	for patient := true; ; patient = false {
		s.timer.Reset(answerTime)
		select {
		case <-s.queue.filled:
			s.First = s.queue.first()
			return nil
		case <-s.ended:
			return s.lost()
		case <-ctx.Done():
			return ctx.Err()
		case <-s.timer.C:
		}
		s.mu.Lock()
		heard, damage := s.heard, s.damage
		s.mu.Unlock()
		switch {
		case !heard && udp:
			return fmt.Errorf("no video came within %v; a firewall may stop UDP, so try TCP", answerTime)
		case !heard:
			return fmt.Errorf("no video came within %v", answerTime)
		case damage != nil && !patient:
			return fmt.Errorf("no whole keyframe came: %w", damage)
		}
	}
}

func explain(err error) error {
	status, _ := errors.AsType[liberrors.ErrClientBadStatusCode](err)
	_, wantsTCP := errors.AsType[liberrors.ErrClientServerRequestedTCP](err)
	_, wantsUDP := errors.AsType[liberrors.ErrClientServerRequestedUDP](err)
	_, needsTCP := errors.AsType[liberrors.ErrClientH264PacketizationMode0](err)
	switch {
	case status.Code == base.StatusUnauthorized || status.Code == base.StatusForbidden:
		return fmt.Errorf("%w (%d)", ErrRefused, status.Code)
	case status.Code == base.StatusUnsupportedTransport || wantsTCP || wantsUDP || needsTCP:
		return ErrTransport
	case status.Code == base.StatusNotFound:
		return errors.New("it has no stream at this path (404)")
	// Which of these comes is chance. To a pipeline, io.EOF would be a source's orderly end.
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return errors.New("the camera hung up")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("nothing listens there; check the address, and that the camera is on")
	}
	return neterr.Steady(err)
}

func (s *Session) lost() error { return fmt.Errorf("the connection was lost: %w", explain(s.cause)) }

// Next returns the next picture in decoding order, once it is due. Those that came before a failure
// are given before its error. If ctx ends first, none is lost.
func (s *Session) Next(ctx context.Context) (Picture, error) {
	for {
		ended := s.ended
		var over bool
		select {
		case <-ended:
			over, ended = true, nil
		default:
		}
		p, wait, ok := s.queue.pop(time.Now())
		var due <-chan time.Time
		switch {
		case ok:
			return p, nil
		case wait > 0:
			s.timer.Reset(wait)
			due = s.timer.C
		case over:
			return Picture{}, s.lost()
		}
		select {
		case <-due:
		case <-s.queue.filled:
		case <-ended:
		case <-ctx.Done():
			return Picture{}, ctx.Err()
		}
	}
}

// Dropped counts the pictures since the first that were damaged, depended on one that was, or
// found no room. A picture of which no packet came is not seen.
func (s *Session) Dropped() uint64 { return s.queue.dropped.Load() }

// Close ends the session without waiting for the camera.
func (s *Session) Close() {
	s.client.Close()
	<-s.ended
}
