package video

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph265"
	"github.com/pion/rtp"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	payloadType = 96
	payloadSize = 1200 // which crosses a VPN in one piece
	clockRate   = 90_000
)

// packetizer cuts pictures into the RTP packets of one receiver.
type packetizer struct {
	codec   frame.Codec
	encoder interface {
		Init() error
		Encode(units [][]byte) ([]*rtp.Packet, error)
	}
	origin uint32
	units  [][]byte
}

func newPacketizer(codec frame.Codec) (*packetizer, error) {
	p := &packetizer{codec: codec, origin: rand.Uint32()}
	if codec == frame.H264 {
		p.encoder = &rtph264.Encoder{PayloadType: payloadType, PayloadMaxSize: payloadSize, PacketizationMode: 1}
	} else {
		p.encoder = &rtph265.Encoder{PayloadType: payloadType, PayloadMaxSize: payloadSize}
	}
	return p, p.encoder.Init()
}

func (p *packetizer) cut(data []byte, shown time.Duration) ([]*rtp.Packet, error) {
	p.units = slices.DeleteFunc(splitUnits(p.units[:0], data), func(unit []byte) bool {
		return len(unit) < 2 || kindOfUnit(p.codec, unit) == needlessUnit
	})
	if len(p.units) == 0 {
		return nil, nil
	}
	packets, err := p.encoder.Encode(p.units)
	stamp := p.origin + uint32((shown.Microseconds()*(clockRate/1000)+500)/1000)
	for _, packet := range packets {
		packet.Timestamp = stamp
	}
	return packets, err
}
