package video

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/internal/neterr"
	"github.com/eglpipe/eglpipe/pipeline"
)

// sender sends plain RTP. Its socket is not connected, so it never hears that nobody listens.
type sender struct {
	conn    *net.UDPConn
	to      netip.AddrPort
	sdp     string
	log     *slog.Logger
	packets *packetizer
	buffer  [2 * payloadSize]byte
	down    bool
}

// resolve prefers IPv4, on which players listen by default. A failure is no fault of the
// file: the network may come later.
func resolve(env *pipeline.Env, address string) (netip.AddrPort, error) {
	host, port, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	if err != nil {
		found, err := net.DefaultResolver.LookupNetIP(env.Stopping(), "ip", host)
		if err != nil {
			return netip.AddrPort{}, neterr.Steady(err)
		}
		ip = found[max(slices.IndexFunc(found, func(ip netip.Addr) bool { return ip.Unmap().Is4() }), 0)]
	}
	number, _ := strconv.Atoi(port)
	return netip.AddrPortFrom(ip.Unmap(), uint16(number)), nil
}

func (s Stream) openSender(env *pipeline.Env, address string) (*sender, error) {
	to, err := resolve(env, address)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP("udp"+ipVersion(to), nil)
	return &sender{conn: conn, to: to, sdp: s.SDP, log: env.Log}, err
}

func ipVersion(a netip.AddrPort) string {
	if a.Addr().Is4() {
		return "4"
	}
	return "6"
}

func (s *sender) prepare(codec frame.Codec) (err error) {
	if s.packets != nil && s.packets.codec == codec {
		return nil
	}
	if s.sdp != "" {
		err := atomicfile.Write(s.sdp, func(w io.Writer) error {
			_, err := io.WriteString(w, s.description(codec))
			return err
		})
		if err != nil {
			return &pipeline.KeyError{Key: "sdp", Err: err}
		}
	}
	s.log.Info("sending RTP", "to", s.to.String(), "codec", codec.String())
	s.packets, err = newPacketizer(codec)
	return err
}

// description is the SDP. It names no parameter sets, so it holds for any size.
func (s *sender) description(codec frame.Codec) string {
	host := "IN IP" + ipVersion(s.to) + " " + s.to.Addr().WithZone("").String()
	text := fmt.Sprintf("v=0\r\no=- 0 0 %s\r\ns=eglpipe\r\nc=%[1]s\r\nt=0 0\r\nm=video %d RTP/AVP %d\r\na=rtpmap:%[3]d %s/%d\r\n",
		host, s.to.Port(), payloadType, strings.ToUpper(codec.String()), clockRate)
	if codec == frame.H264 {
		text += fmt.Sprintf("a=fmtp:%d packetization-mode=1\r\n", payloadType)
	}
	return text
}

func (*sender) demand() (watched, key bool, err error) { return true, false, nil }

// send loses the picture if the link is down or full, as the link itself may.
func (s *sender) send(p frame.Packet) error {
	packets, err := s.packets.cut(p.Data, p.PTS)
	if err != nil {
		return err
	}
	err = s.conn.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
	for i := 0; i < len(packets) && err == nil; i++ {
		var n int
		if n, err = packets[i].MarshalTo(s.buffer[:]); err == nil {
			_, err = s.conn.WriteToUDPAddrPort(s.buffer[:n], s.to)
		}
	}
	switch {
	case err != nil && !s.down:
		s.down = true
		s.log.Warn("cannot send, so frames are lost until the link is back", "cause", err)
	case err == nil && s.down && p.Key:
		s.down = false
		s.log.Info("the link is back")
	}
	return nil
}

func (s *sender) Close() error { return s.conn.Close() }
