// Package wire frames the few MAVLink messages that the stage needs. It writes version 2, and
// reads versions 1 and 2. A [Parser] belongs to one goroutine.
package wire

import "encoding/binary"

const (
	startV1, startV2   = 0xFE, 0xFD
	headerV1, headerV2 = 6, 10
	signed             = 1 // the only flag that a reader must understand
	checksumBytes      = 2
	signatureBytes     = 13
	// MaxPacket is the size of the longest packet.
	MaxPacket = headerV2 + 255 + checksumBytes + signatureBytes
)

// Sender names a component of a vehicle or a ground station.
type Sender struct{ System, Component uint8 }

// Packet is a message that has arrived whole.
type Packet struct {
	Sender
	ID      uint32
	payload [255]byte // with the zeros that the sender has left off
}

// Decode fills the message that has the packet's ID.
func (p *Packet) Decode(m Message) {
	_, _ = binary.Decode(p.payload[:], binary.LittleEndian, m) // every message fits
}

// Append adds a message's packet to b.
func Append(b []byte, from Sender, sequence uint8, m Message) []byte {
	start, id := len(b), m.ID()
	b = append(b, startV2, 0, 0, 0, sequence, from.System, from.Component, byte(id), byte(id>>8), byte(id>>16))
	b, _ = binary.Append(b, binary.LittleEndian, m) // every message has a fixed size
	for len(b) > start+headerV2+1 && b[len(b)-1] == 0 {
		b = b[:len(b)-1]
	}
	b[start+1] = byte(len(b) - start - headerV2)
	return binary.LittleEndian.AppendUint16(b, fold(checksum(b[start+1:]), extras[id]))
}

// checksum is CRC-16/MCRF4XX.
func checksum(data []byte) uint16 {
	sum := uint16(0xFFFF)
	for _, b := range data {
		sum = fold(sum, b)
	}
	return sum
}

func fold(sum uint16, b byte) uint16 { return sum>>8 ^ remainders[byte(sum)^b] }

var remainders = func() (table [256]uint16) {
	for i := range table {
		r := uint16(i)
		for range 8 {
			r = r>>1 ^ r&1*0x8408
		}
		table[i] = r
	}
	return table
}()
