package port

import (
	"strings"
	"testing"
)

func TestAddressesAreReadAsTheyAreTyped(t *testing.T) {
	for text, want := range map[string]Address{
		"udp://127.0.0.1:14550":             {UDP, "127.0.0.1:14550", 0},
		" UDP://[::1]:14550/\r":             {UDP, "[::1]:14550", 0},
		"udpin://:14540":                    {UDPIn, ":14540", 0},
		"serial:///dev/ttyTHS1?BAUD=921600": {Serial, "/dev/ttyTHS1", 921600},
		"serial:///dev/serial/by-path/a:1":  {Serial, "/dev/serial/by-path/a:1", 57600},
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestAWrongAddressIsToldWhatToWrite(t *testing.T) {
	for advice, texts := range map[string][]string{
		"write udp://host:port": {"", "/dev/ttyTHS1", "127.0.0.1:14550", "udpout:127.0.0.1:14550", "tcp://localhost:5760", "udp://a:b", "udp://me@localhost:1"},
		"needs a port":          {"udp://localhost", "udpin://:0", "udp://localhost:65536"},
		"end with its port":     {"udp://localhost:1/x", "udp://localhost:1?baud=9600"},
		"write udpin://":        {"udp://:14540", "udp://0.0.0.0:14540"},
		"three slashes":         {"serial://dev/ttyS0", "serial://"},
		"?baud=":                {"serial:///a?baud=", "serial:///a?baud=300", "serial:///a?speed=57600", "serial:///a?57600", "serial:///a?baud=57600&x=1", "serial:///dev/ttyACM0:57600"},
	} {
		for _, text := range texts {
			if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("%q gives %v, want %q", text, err, advice)
			}
		}
	}
}
