package port

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
)

type udp struct {
	*net.UDPConn
	listens bool
	latest  netip.AddrPort // the reader's

	mu      sync.Mutex
	trusted netip.AddrPort
}

func openUDP(ctx context.Context, a Address) (Port, error) {
	if a.Scheme == UDPIn {
		conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", a.Place)
		if err != nil {
			return nil, err
		}
		return &udp{UDPConn: conn.(*net.UDPConn), listens: true}, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", a.Place)
	if err != nil {
		return nil, err
	}
	return &udp{UDPConn: conn.(*net.UDPConn)}, nil
}

// absent tells the errors that an earlier datagram brings back. The socket outlives them, and so
// keeps its own port, which an autopilot may have remembered.
func absent(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EHOSTUNREACH)
}

func (u *udp) Read(b []byte) (int, bool, error) {
	n, from, err := u.ReadFromUDPAddrPort(b)
	if absent(err) {
		return 0, true, nil
	}
	continues := from == u.latest
	u.latest = from
	return n, continues, err
}

func (u *udp) Trust() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.trusted = u.latest
}

func (u *udp) Write(_ context.Context, packet []byte, deadline time.Time) error {
	u.mu.Lock()
	to := u.trusted
	u.mu.Unlock()
	err := u.SetWriteDeadline(deadline)
	switch {
	case err != nil:
	case !u.listens:
		_, err = u.UDPConn.Write(packet)
	case to.IsValid():
		_, err = u.WriteToUDPAddrPort(packet, to)
	default:
		return ErrNobody
	}
	switch {
	case absent(err):
		return ErrNobody
	case errors.Is(err, os.ErrDeadlineExceeded):
		return ErrStalled
	}
	return err
}
