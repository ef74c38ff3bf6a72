package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// What files' frames use of JetStream. All subjects share the two streams, so a receiver can
// take its place before any sender starts, and with a wildcard.
const (
	reserved     = "_EGLPIPE"
	framesStream = "EGLPIPE_FRAMES" // a message stays until every receiver has acknowledged it
	framesPrefix = reserved + ".frames."
	extrasStream = "EGLPIPE_EXTRAS" // messages that are fetched by name
	piecesPrefix = reserved + ".pieces."
	endsPrefix   = reserved + ".ends."
	// peekPrefix names the consumer of a plan, for whose sake no file may start.
	peekPrefix = "peek-"
	primer     = magic // a message that is only acknowledged

	// window is how many frames of one subject the server keeps before their sender must wait.
	window    = 128
	shelfLife = 24 * time.Hour
)

type streams struct{ frames, extras jetstream.Stream }

// openStreams makes those that are missing, and leaves any that an operator has made as it is.
func openStreams(ctx context.Context, js jetstream.JetStream) (s streams, err error) {
	open := func(config jetstream.StreamConfig) (jetstream.Stream, error) {
		ctx, cancel := context.WithTimeout(ctx, silence)
		defer cancel()
		stream, err := js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			config.MaxAge = shelfLife
			return js.CreateStream(ctx, config)
		}
		return stream, err
	}
	s.frames, err = open(jetstream.StreamConfig{
		Name: framesStream, Subjects: []string{framesPrefix + ">"}, Retention: jetstream.InterestPolicy,
		MaxMsgsPerSubject: window, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
	})
	if err == nil {
		s.extras, err = open(jetstream.StreamConfig{
			Name: extrasStream, Subjects: []string{piecesPrefix + ">", endsPrefix + ">"}, MaxMsgsPerSubject: 1, AllowDirect: true,
		})
	}
	return s, err
}

func lacksJetStream(err error) bool {
	return errors.Is(err, gonats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
}

func (h *head) name() string { return fmt.Sprintf("%x.%d", h.sender, h.number) }

func (h *head) piece(i int) string { return fmt.Sprintf("%s%s.%d", piecesPrefix, h.name(), i) }
