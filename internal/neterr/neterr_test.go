package neterr

import (
	"errors"
	"net"
	"os"
	"testing"
)

func TestSteadyKeepsTheCauseAndDropsThePort(t *testing.T) {
	silent := &net.OpError{Op: "read", Net: "udp", Source: &net.UDPAddr{Port: 40123}, Addr: &net.UDPAddr{Port: 53}, Err: os.ErrDeadlineExceeded}
	for want, err := range map[string]error{
		"read udp: i/o timeout":                silent,
		"cannot look up cam.lan: i/o timeout":  &net.OpError{Op: "dial", Err: &net.DNSError{Name: "cam.lan", Err: silent.Error()}},
		"cannot look up cam.lan: no such host": &net.DNSError{Name: "cam.lan", Server: "127.0.0.1:53", Err: "no such host"},
		"another: kind":                        errors.New("another: kind"),
	} {
		if got := Steady(err).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
