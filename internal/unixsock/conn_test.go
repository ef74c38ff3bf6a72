package unixsock

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestPeekingCopiesADescriptorAndLeavesItsMessage(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	check(err)
	var pipe [2]int
	check(unix.Pipe(pipe[:]))
	for _, fd := range append(pair[:], pipe[:]...) {
		defer CloseFD(fd)
	}
	if empty, noSocket := PeekFD(pair[1]), PeekFD(pipe[0]); empty != NoFD || noSocket != NoFD {
		t.Errorf("an empty socket gave %d, and a pipe %d", empty, noSocket)
	}
	check(unix.Sendmsg(pair[0], []byte{1}, unix.UnixRights(pipe[0]), nil, 0))
	var sent, got unix.Stat_t
	check(unix.Fstat(pipe[0], &sent))
	for range 2 {
		fd := PeekFD(pair[1])
		check(unix.Fstat(fd, &got))
		if CloseFD(fd); got.Ino != sent.Ino {
			t.Errorf("got the file %d, want %d", got.Ino, sent.Ino)
		}
	}
}
