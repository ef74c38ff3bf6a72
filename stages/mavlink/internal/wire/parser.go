package wire

import (
	"encoding/binary"
	"slices"
)

// Parser finds packets in bytes that come in any pieces, with any noise between them.
// It does not verify signatures.
type Parser struct {
	pending []byte // the start of what may be a packet
	packet  Packet
}

type verdict uint8

const (
	noise   verdict = iota
	partial         // more bytes will tell
	foreign         // a packet of a message that is not listed here
	known
)

// Feed calls found for each packet that data completes. The packet is valid during that call.
func (p *Parser) Feed(data []byte, found func(*Packet)) {
	if len(p.pending) > 0 {
		// Noise that looks like a long packet's start would hold up the real ones behind it.
		if v, _ := p.examine(data); v == known {
			p.Flush(found)
		}
	}
	p.pending = append(p.pending, data...)
	p.scan(found, true)
}

// Flush gives up the wait for the rest of a packet.
func (p *Parser) Flush(found func(*Packet)) { p.scan(found, false) }

func (p *Parser) scan(found func(*Packet), patient bool) {
	rest := p.pending
	for len(rest) > 0 {
		v, size := p.examine(rest)
		if v == partial && patient {
			break
		}
		if v == known {
			found(&p.packet)
		}
		rest = rest[max(size, 1):]
	}
	p.pending = append(p.pending[:0], rest...)
}

// examine says what b starts with, and how long that is if it is a packet. It keeps a known one.
func (p *Parser) examine(b []byte) (verdict, int) {
	if len(b) == 0 || b[0] != startV1 && b[0] != startV2 {
		return noise, 0
	}
	header, trailer := headerV1, checksumBytes
	if b[0] == startV2 {
		header = headerV2
	}
	if len(b) < header {
		return partial, 0
	}
	from, id := Sender{b[3], b[4]}, uint32(b[5])
	if b[0] == startV2 {
		if b[2] > signed {
			return noise, 0
		}
		from, id = Sender{b[5], b[6]}, uint32(b[7])|uint32(b[8])<<8|uint32(b[9])<<16
		trailer += int(b[2]) * signatureBytes
	}
	end := header + int(b[1])
	if len(b) < end+trailer {
		return partial, 0
	}
	sum, stated := checksum(b[1:end]), binary.LittleEndian.Uint16(b[end:])
	switch extra, listed := extras[id]; {
	case listed && fold(sum, extra) == stated:
		p.packet = Packet{Sender: from, ID: id}
		copy(p.packet.payload[:], b[header:end])
		return known, end + trailer
	case !listed && slices.Contains(remainders[:], stated^sum>>8):
		// Some extra byte gives this checksum, as it does for only one noise in 256. So what
		// such a packet carries, which may be a log of other packets, is not searched.
		return foreign, end + trailer
	}
	return noise, 0
}
