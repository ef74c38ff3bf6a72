package wire

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// parse feeds data in pieces of one size.
func parse(data []byte, piece int) (found []Packet) {
	var p Parser
	keep := func(packet *Packet) { found = append(found, *packet) }
	for part := range slices.Chunk(data, piece) {
		p.Feed(part, keep)
	}
	p.Flush(keep)
	return found
}

func TestTheChecksumHasItsCataloguedCheckValue(t *testing.T) {
	if got := checksum([]byte("123456789")); got != 0x6F91 {
		t.Errorf("got %#x", got)
	}
}

func TestPacketsAreFoundAmongNoiseAndCutPackets(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 1))
	var data []byte
	const count = 1000
	for i := range count {
		for range random.IntN(20) {
			data = append(data, []byte{startV1, startV2, 0, byte(random.Uint32())}[random.IntN(4)])
		}
		if cut := Append(nil, Sender{1, 1}, 0, samples[i%len(samples)].m); i%3 == 0 {
			data = append(data, cut[:random.IntN(len(cut)-2)]...)
		}
		data = Append(data, Sender{1, 1}, uint8(i), &Attitude{BootMillis: uint32(i), Yaw: 1})
	}
	for _, piece := range []int{1, 7, 300, len(data)} {
		found, last := parse(data, piece), -1
		for _, p := range found {
			var m Attitude
			if p.Decode(&m); p.ID != AttitudeID || m.Yaw != 1 || int(m.BootMillis) <= last {
				t.Fatalf("pieces of %d: after %d comes %+v", piece, last, m)
			}
			last = int(m.BootMillis)
		}
		// Each packet has five false starts before it, and one in 256 of those passes for an unlisted packet.
		if len(found) < count*9/10 {
			t.Errorf("pieces of %d: found %d of %d", piece, len(found), count)
		}
	}
}

func TestNoFlippedBitGoesUnnoticed(t *testing.T) {
	for _, s := range samples {
		data := Append(nil, Sender{1, 1}, 0, s.m)
		for bit := range 8 * len(data) {
			bad := bytes.Clone(data)
			if bad[bit/8] ^= 1 << (bit % 8); len(parse(bad, 64)) != 0 {
				t.Errorf("%T is taken with bit %d flipped", s.m, bit)
			}
		}
	}
}

func TestAFalseStartDoesNotHoldUpTheNextDatagram(t *testing.T) {
	var p Parser
	found := 0
	p.Feed([]byte{startV2, 255, 0, 0, 0, 1, 1, 30, 0, 0}, nil)
	if p.Feed(Append(nil, Sender{1, 1}, 0, samples[0].m), func(*Packet) { found++ }); found != 1 {
		t.Errorf("found %d", found)
	}
}

func FuzzParser(f *testing.F) {
	for _, s := range samples {
		f.Add(Append(nil, Sender{1, 1}, 0, s.m), uint8(s.id))
	}
	f.Add([]byte{startV1, 9, 0, 1, 1, 0, startV2, 255, signed}, uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		var p Parser
		var last Packet
		keep := func(packet *Packet) {
			if _, listed := extras[packet.ID]; !listed {
				t.Fatalf("message %d is not listed", packet.ID)
			}
			last = *packet
		}
		for part := range slices.Chunk(data, int(piece)+1) {
			if p.Feed(part, keep); len(p.pending) >= MaxPacket {
				t.Fatalf("%d bytes are held", len(p.pending))
			}
		}
		// Whatever has come, it is in step again after the longest packet.
		p.Feed(append(make([]byte, MaxPacket), Append(nil, Sender{1, 1}, 0, &Timesync{Asked: 26})...), keep)
		var m Timesync
		if last.Decode(&m); last.ID != TimesyncID || m != (Timesync{Asked: 26}) {
			t.Fatalf("the last packet is %d: %+v", last.ID, m)
		}
	})
}
