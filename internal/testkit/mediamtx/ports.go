package mediamtx

import (
	"math/rand/v2"
	"net"
	"testing"
)

// The ports lie below those that Linux gives to outgoing connections, so that none of these takes
// one while the server is stopped.
const firstPort, portPairs = 20000, 6000

// freePorts returns an even port that is free for TCP and UDP, and whose next is free for UDP.
func freePorts(t testing.TB) int {
	t.Helper()
	for range 100 {
		if port := firstPort + 2*rand.IntN(portPairs); free(port) {
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}

func free(port int) bool {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return false
	}
	_ = listener.Close()
	for _, p := range []int{port, port + 1} {
		conn, err := net.ListenPacket("udp", loopback(p))
		if err != nil {
			return false
		}
		_ = conn.Close()
	}
	return true
}
