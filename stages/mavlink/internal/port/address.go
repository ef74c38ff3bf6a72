// Package port opens the lines that reach an autopilot: UDP in either role, and serial.
// One goroutine may read a [Port] while another writes it, and any may close it.
package port

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// The schemes of an address.
const (
	UDP    = "udp"
	UDPIn  = "udpin"
	Serial = "serial"
)

const (
	defaultBaud      = 57600
	minBaud, maxBaud = 9600, 12_000_000
	bitsPerByte      = 10 // with the start and the stop
)

// Address says where an autopilot is.
type Address struct {
	Scheme string
	Place  string // a host and port, or a device's path
	Baud   int    // 0 unless it is serial
}

// Port is an open line.
type Port interface {
	// Read also says whether the bytes continue those of the read before, from the same sender.
	Read(b []byte) (n int, continues bool, err error)
	// Trust makes the sender of the latest read the one to write to. It is the reader's to call.
	Trust()
	// Write returns once the packet has left, so that nothing waits behind it unseen. What has
	// not left by the deadline is thrown away.
	Write(ctx context.Context, packet []byte, deadline time.Time) error
	Close() error
}

// The ways in which a write loses its packet, while the port stays good.
var (
	ErrNobody  = errors.New("nobody is listening")
	ErrStalled = errors.New("the line has stalled")
)

// Parse reads an address such as udp://host:port.
func Parse(text string) (Address, error) {
	wrong := func(advice string) (Address, error) {
		return Address{}, fmt.Errorf("%s %s", settings.Quote(text), advice)
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Opaque != "" || u.User != nil || u.Fragment != "" || u.Scheme != UDP && u.Scheme != UDPIn && u.Scheme != Serial {
		return wrong("is not an autopilot's address; write udp://host:port to send, udpin://host:port to listen, or serial:///dev/ttyTHS1?baud=921600")
	}
	if u.Scheme != Serial {
		switch number, err := strconv.ParseUint(u.Port(), 10, 16); {
		case err != nil || number == 0:
			return wrong("needs a port from 1 to 65535, as in " + u.Scheme + "://127.0.0.1:14550")
		case u.RawQuery != "" || strings.Trim(u.Path, "/") != "":
			return wrong("must end with its port")
		case u.Scheme == UDP && (u.Hostname() == "" || net.ParseIP(u.Hostname()).IsUnspecified()):
			return wrong("names no host to send to; to listen on that port, write udpin://")
		}
		return Address{Scheme: u.Scheme, Place: net.JoinHostPort(u.Hostname(), u.Port())}, nil
	}
	if u.Host != "" || u.Path == "" {
		return wrong("needs three slashes and a device, as in serial:///dev/ttyTHS1")
	}
	if _, err := strconv.ParseUint(suffix(u.Path), 10, 32); err == nil && len(suffix(u.Path)) >= len("9600") {
		return wrong("gives its rate as other tools do; write ?baud=" + suffix(u.Path) + " after the device")
	}
	rate, named := strings.CutPrefix(strings.ToLower(cmp.Or(u.RawQuery, fmt.Sprint("baud=", defaultBaud))), "baud=")
	baud, err := strconv.Atoi(rate)
	if !named || err != nil || baud < minBaud || baud > maxBaud {
		return wrong(fmt.Sprintf("may end only with ?baud= and a rate from %d to %d", minBaud, maxBaud))
	}
	return Address{Scheme: Serial, Place: u.Path, Baud: baud}, nil
}

func suffix(path string) string { return path[strings.LastIndexAny(path, ":,")+1:] }

func (a Address) String() string {
	switch a.Scheme {
	case Serial:
		return fmt.Sprintf("%s at %d baud", a.Place, a.Baud)
	case UDPIn:
		return "UDP, listening on " + a.Place
	}
	return "UDP to " + a.Place
}

// Takes is how long so many bytes keep the line busy.
func (a Address) Takes(bytes int) time.Duration {
	if a.Baud == 0 {
		return 0
	}
	return time.Duration(bytes) * bitsPerByte * time.Second / time.Duration(a.Baud)
}

// Open sends nothing, but it may look a name up.
func (a Address) Open(ctx context.Context) (Port, error) {
	if a.Scheme == Serial {
		return openSerial(a)
	}
	return openUDP(ctx, a)
}
