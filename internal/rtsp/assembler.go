package rtsp

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"
)

const mostPictureBytes = 16 << 20

// codec is what differs between the kinds of video.
type codec interface {
	// add takes the next packet of a picture, and reports whether there are any pixels yet.
	add(p *rtp.Packet) (hasPixels bool, err error)
	// finish returns the picture, or no Data if it cannot be decoded, and starts the next.
	finish() (Picture, *headers)
}

// assembler makes pictures of RTP packets. After damage it gives none until a keyframe, because a
// decoder would make up the pixels that are missing.
type assembler struct {
	codec   codec
	clock   clock
	emit    func(Picture)
	dropped *atomic.Uint64

	heard    bool
	sequence uint16
	intact   bool   // all since a keyframe has been emitted
	entry    uint32 // that keyframe's timestamp
	leading  bool   // pictures that are shown before it may still come

	// The picture in hand.
	stamp          uint32
	arrival        time.Time
	bytes          int
	pixels, harmed bool
}

// take returns the cause when an intact stream stops being so, or one has yet to be.
func (a *assembler) take(p *rtp.Packet, now time.Time) (damage error) {
	missing := p.SequenceNumber - a.sequence - 1
	lost := a.heard && missing != 0
	if lost {
		damage, a.harmed = fmt.Errorf("the network lost %d of its packets", missing), true
	}
	// Some cameras never set the marker.
	if p.Timestamp != a.stamp && (a.pixels || a.harmed) {
		a.finish()
	}
	if a.bytes == 0 || p.Timestamp != a.stamp {
		a.stamp, a.arrival = p.Timestamp, now
	}
	// What was lost may as well be this picture's start. A keyframe shows that it was not.
	a.heard, a.sequence, a.intact = true, p.SequenceNumber, a.intact && !lost
	if a.bytes += len(p.Payload); a.bytes > mostPictureBytes {
		a.harmed = true
		a.finish()
		return errors.New("a picture is larger than 16 MiB")
	}
	if len(p.Payload) > 0 { // not just padding
		var err error
		if a.pixels, err = a.codec.add(p); err != nil {
			if a.harmed = true; damage == nil && !errors.Is(err, errMidway) && (a.intact || !a.clock.started) {
				damage = fmt.Errorf("a packet cannot be read (%w)", err)
			}
		}
	}
	if p.Marker && (a.pixels || a.harmed) {
		a.finish()
	}
	return damage
}

func (a *assembler) finish() {
	p, h := a.codec.finish()
	whole, begun := !a.harmed && p.Data != nil, a.bytes > 0
	a.bytes, a.pixels, a.harmed = 0, false, false
	if whole && p.Key && !a.intact {
		a.entry, a.leading = a.stamp, true
	}
	a.intact = whole && (a.intact || p.Key)
	// In an open group, the first pictures after the keyframe refer to the group before.
	behind := time.Duration(int32(a.entry-a.stamp)) * tick
	if a.leading = a.leading && behind >= 0 && behind < leap; !a.intact || a.leading && behind > 0 && !p.Key {
		if a.clock.started && begun {
			a.dropped.Add(1)
		}
		return
	}
	p.Format, p.FPS = h.format, h.fps
	a.clock.time(&p, a.stamp, a.arrival, h)
	a.emit(p)
}
