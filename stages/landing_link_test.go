package stages_test

import (
	"encoding/binary"
	"math"
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// The simulated autopilot's MAVLink is written from common.xml, and shares nothing with the stage's.
const (
	idHeartbeat, idAttitude, idLocalPosition, idTimesync, idLandingTarget = 0, 30, 32, 111, 149

	frameLocalNED, frameBodyFRD = 1, 12
)

var crcExtras = map[byte]byte{idHeartbeat: 50, idAttitude: 39, idLocalPosition: 185, idTimesync: 34, idLandingTarget: 200}

// landingTarget is what the autopilots read of the message.
type landingTarget struct {
	angleX, angleY, distance float64
	position                 [3]float64
	frame                    byte
	positionValid            bool
}

// simLink is the autopilot's end of a link on loopback.
type simLink struct {
	conn    *net.UDPConn
	booted  time.Time
	targets chan landingTarget

	mu       sync.Mutex
	peer     *net.UDPAddr // nil until it has spoken
	sequence byte
	synced   bool
}

func newSimLink(t *testing.T) *simLink {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	l := &simLink{conn: conn, booted: time.Now().Add(-83 * time.Second), targets: make(chan landingTarget, 1000)}
	var reading sync.WaitGroup
	reading.Go(l.read)
	t.Cleanup(func() {
		_ = conn.Close()
		reading.Wait()
	})
	return l
}

func (l *simLink) read() {
	datagram := make([]byte, 2048)
	for {
		n, from, err := l.conn.ReadFromUDP(datagram)
		if err != nil {
			return
		}
		l.mu.Lock()
		l.peer = from
		l.mu.Unlock()
		for p := datagram[:n]; len(p) >= 12 && p[0] == 0xFD && len(p) >= 12+int(p[1]); p = p[12+int(p[1]):] {
			if end := 10 + int(p[1]); p[8] == 0 && p[9] == 0 && binary.LittleEndian.Uint16(p[end:]) == checksum(p[:end]) {
				var payload [255]byte // zeros at its end are not sent
				copy(payload[:], p[10:end])
				l.hear(p[7], payload[:])
			}
		}
	}
}

func (l *simLink) hear(id byte, p []byte) {
	number := func(at int) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(p[at:]))) }
	switch {
	case id == idLandingTarget:
		l.targets <- landingTarget{number(8), number(12), number(16), [3]float64{number(30), number(34), number(38)}, p[29], p[59] == 1}
	case id == idTimesync && binary.LittleEndian.Uint64(p) == 0:
		l.send(idTimesync, append(binary.LittleEndian.AppendUint64(nil, uint64(time.Since(l.booted))), p[8:16]...))
		l.mu.Lock()
		l.synced = true
		l.mu.Unlock()
	}
}

// report sends a heartbeat and the vehicle's state, and says whether the time has been asked for yet.
func (l *simLink) report(autopilot string, euler, position [3]float64) bool {
	const quadrotor, armed, active, version = 2, 128, 4, 3
	l.send(idHeartbeat, []byte{0, 0, 0, 0, quadrotor, map[string]byte{"ardupilot": 3, "px4": 12}[autopilot], armed, active, version})
	for id, values := range map[byte][3]float64{idAttitude: euler, idLocalPosition: position} {
		payload := binary.LittleEndian.AppendUint32(nil, uint32(time.Since(l.booted).Milliseconds()))
		for _, v := range append(values[:], 0, 0, 0) { // the rates stay 0
			payload = binary.LittleEndian.AppendUint32(payload, math.Float32bits(float32(v)))
		}
		l.send(id, payload)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced
}

func (l *simLink) send(id byte, payload []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sequence++; l.peer != nil {
		packet := append([]byte{0xFD, byte(len(payload)), 0, 0, l.sequence, 1, 1, id, 0, 0}, payload...)
		_, _ = l.conn.WriteToUDP(binary.LittleEndian.AppendUint16(packet, checksum(packet)), l.peer) // what is lost is sent again
	}
}

// checksum is CRC-16/MCRF4XX of all but the first byte, and of the message's own extra byte.
func checksum(packet []byte) uint16 {
	crc := uint16(0xFFFF)
	for _, b := range slices.Concat(packet[1:], []byte{crcExtras[packet[7]]}) {
		crc ^= uint16(b)
		for range 8 {
			crc = crc>>1 ^ crc&1*0x8408
		}
	}
	return crc
}
