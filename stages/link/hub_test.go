package link

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/monotonic"
	"github.com/eglpipe/eglpipe/internal/unixsock"
)

func TestASubscriberThatArrivesAsTheHubClosesIsSentAway(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "link") //nolint:usetesting // its name would be too long for a socket
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	socket := filepath.Join(dir, "s")
	listener, err := unixsock.Listen(socket, unix.SOCK_SEQPACKET, AccessOwner)
	check(err)
	late, err := unixsock.Dial(socket, unix.SOCK_SEQPACKET)
	check(err)
	defer late.Close()
	accepted, err := listener.Accept(t.Context())
	check(err)

	h := &hub{listener: listener, stopping: t.Context(), closing: make(chan struct{})}
	check(h.Close())
	h.admit(&subscriber{hub: h, conn: accepted})
	ctx, cancel := context.WithTimeout(t.Context(), helloTime/2)
	defer cancel()
	if _, _, err := late.Receive(ctx, make([]byte, 64)); !errors.Is(err, io.EOF) {
		t.Errorf("the connection is kept, and its publisher would wait for it: %v", err)
	}
}

func TestACaptureTimeFollowsADateThatHasBeenSetSinceTheStart(t *testing.T) {
	// As if the date had gone forward an hour since: only the monotonic reading is moved.
	now := time.Now()
	zero := now.Add(-time.Hour - time.Minute)
	(*[2]int64)(unsafe.Pointer(&zero))[1] += int64(time.Hour)
	if now.Sub(zero) != time.Minute {
		t.Fatal("time.Time has another layout")
	}
	got := monotonic.At(zero, 59*time.Second)
	if byClock, byDate := now.Sub(got), now.Round(0).Sub(got); byClock != time.Second || byDate.Abs() > time.Minute {
		t.Errorf("a frame of a second ago is %v old by the clock, and %v by its date", byClock, byDate)
	}
}
