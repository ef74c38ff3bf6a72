package link

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/internal/unixsock"
)

// handshakeTime is a thousand times what connecting takes.
const handshakeTime = 300 * time.Millisecond

// lineOf returns a descriptor of the socket over which the two ends of an EGLStream will talk.
// NVIDIA's desktop driver sends that inside the stream's own descriptor, where it can be seen
// until the stream is imported. With any other driver, the result is NoFD.
func lineOf(streamFD int) int { return unixsock.PeekFD(streamFD) }

// handshake calls work, which connects an end. The driver then waits for the other process,
// and holds up all of CUDA in this one. If that has frozen, cutting the line ends the wait as
// its death would.
func handshake(line int, work func() error) error {
	if line == unixsock.NoFD {
		return work()
	}
	cut := make(chan struct{})
	timer := time.AfterFunc(handshakeTime, func() {
		defer close(cut)
		_ = unix.Shutdown(line, unix.SHUT_RDWR) // it fails only if the line is cut already
	})
	err := work()
	if !timer.Stop() {
		<-cut
		return egl.ErrDisconnected
	}
	return err
}
