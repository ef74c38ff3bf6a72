package link_test

import (
	"io/fs"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/shm"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestTheSocketIsItsOwnersUnlessTheFileSaysOtherwise(t *testing.T) {
	for access, want := range map[link.Access]fs.FileMode{link.AccessOwner: 0o600, link.AccessGroup: 0o660, link.AccessEveryone: 0o666} {
		socket := socketPath(t) + "/in a new folder"
		g := pipeline.New()
		g.Add("out", link.Publish{Socket: socket, Access: access}, g.Add("cam", rig.Source{Pictures: []rig.Picture{rig.NewPicture(small)}}))
		awaitFrames(t, start(t, g), "cam", 1)
		if got := must(os.Stat(socket))(t).Mode().Perm(); got != want {
			t.Errorf("%s gives %v", access, got)
		}
	}
}

func TestAPathThatCannotBeTheSocketIsRefusedAndKept(t *testing.T) {
	pub, sub := roles(t, pipeline.CPU)
	pub = pub.live()
	w := watch(t, sub)
	start(t, pub.publisher())
	w.awaitFrames(1)
	expectError(t, outcome(t, start(t, pub.publisher())), "is in use")
	watch(t, sub).awaitFrames(1)

	pub.Socket = socketPath(t)
	sub.Socket = pub.Socket
	ok(t, os.WriteFile(pub.Socket, []byte("notes"), 0o600))
	expectError(t, outcome(t, start(t, pub.publisher())), "is no socket")
	expectError(t, outcome(t, watch(t, sub).Run), "is no socket")
	if text := must(os.ReadFile(pub.Socket))(t); string(text) != "notes" {
		t.Errorf("the file now holds %q", text)
	}

	sub.Socket = socketPath(t)
	other := must(net.Listen("unix", sub.Socket))(t)
	defer func() { ok(t, other.Close()) }()
	expectError(t, outcome(t, watch(t, sub).Run), "no publisher")

	pub.Socket = "/" + strings.Repeat("a", 107)
	expectError(t, pub.publisher().Validate(), "shorter")
}

func encode(t *testing.T, m wire.Message) []byte { return must(m.Append(nil))(t) }

func TestAPublisherDropsASubscriberThatBreaksTheProtocol(t *testing.T) {
	pub, sub := roles(t, pipeline.CPU)
	pub = pub.live()
	start(t, pub.publisher())
	w := watch(t, sub)
	w.awaitFrames(1)
	hello := encode(t, wire.Message{Kind: wire.Hello, Window: 1})
	for want, messages := range map[string][][]byte{
		"no eglpipe":  {[]byte("GET / HTTP/1.1\r\n")},
		"version 9":   {[]byte("EGLP\x09\x01\x01\x00")},
		"too long":    {make([]byte, 5000)},
		"not 200":     {encode(t, wire.Message{Kind: wire.Hello, Window: 200})},
		"kind 1 is":   {hello, hello},
		"kind 4 is":   {hello, encode(t, wire.Message{Kind: wire.Return, Loan: 5})},
		"loan 9 of 8": {hello, encode(t, wire.Message{Kind: wire.Return, Loan: 9})},
	} {
		conn := must(unixsock.Dial(sub.Socket, unix.SOCK_SEQPACKET))(t)
		for _, m := range messages {
			ok(t, conn.Send(m, unixsock.NoFD))
		}
		var answer wire.Message
		for answer.Kind != wire.Refusal {
			data, fd, err := conn.Receive(t.Context(), make([]byte, wire.MaxBytes))
			ok(t, err)
			unixsock.CloseFD(fd)
			answer = must(wire.Parse(data))(t)
		}
		if conn.Close(); !strings.Contains(answer.Text, want) {
			t.Errorf("refused with %q, want %q", answer.Text, want)
		}
	}
	w.awaitFrames(5)
	for range 31 {
		defer must(unixsock.Dial(sub.Socket, unix.SOCK_SEQPACKET))(t).Close()
	}
	expectError(t, outcome(t, watch(t, sub).Run), "32 subscribers")
	expectLive(t, w, pub)
}

func TestASubscriberRefusesWhatWouldMakeItReadOutOfBounds(t *testing.T) {
	gray := frame.Format{Pixel: frame.Gray8, Size: small.Size}
	sealed := must(shm.Alloc(321 * 241))(t).Owner.(*shm.Region)
	defer func() { ok(t, sealed.Free()) }()
	loose := must(unix.MemfdCreate("loose", unix.MFD_CLOEXEC))(t)
	defer unixsock.CloseFD(loose)
	ok(t, unix.Ftruncate(loose, 1<<20))
	for _, c := range []struct {
		want          string
		fd            int
		offset, pitch uint64
	}{
		{"not sealed", loose, 0, 321},
		{"has not been sent", unixsock.NoFD, 0, 321},
		{"does not fit", sealed.FD, 1, 321},
		{"does not fit", sealed.FD, 0, 320},
		{"does not fit", sealed.FD, 0, 1 << 63},
	} {
		_, sub := roles(t, pipeline.CPU)
		mock := must(unixsock.Listen(sub.Socket, unix.SOCK_SEQPACKET, unixsock.Owner))(t)
		w := watch(t, sub)
		conn := must(mock.Accept(t.Context()))(t)
		nothing, _ := framemsg.Append(nil, new(frame.Frame), false, 0)
		ok(t, conn.Send(encode(t, wire.Message{Kind: wire.Describe, Stream: &framemsg.Stream{Format: gray, View: frame.View{SourceSize: gray.Size}}}), unixsock.NoFD))
		ok(t, conn.Send(encode(t, wire.Message{Kind: wire.Lend, Results: nothing, Frame: wire.Frame{Offsets: [3]uint64{c.offset}, Pitches: [3]uint64{c.pitch}}}), c.fd))
		expectError(t, outcome(t, w.Run), c.want)
		conn.Close()
		ok(t, mock.Close())
	}
}

func TestSharedMemoryCannotBeChangedByASubscriber(t *testing.T) {
	region := must(shm.Alloc(4096))(t).Owner.(*shm.Region)
	defer func() { ok(t, region.Free()) }()
	_, mapErr := unix.Mmap(region.FD, 0, 4096, unix.PROT_WRITE, unix.MAP_SHARED)
	_, writeErr := unix.Write(region.FD, []byte{1})
	if cutErr := unix.Ftruncate(region.FD, 1); mapErr == nil || writeErr == nil || cutErr == nil {
		t.Errorf("mapping gives %v, writing %v, and cutting %v", mapErr, writeErr, cutErr)
	}

	pub, sub := roles(t, pipeline.CPU)
	start(t, pub.live().publisher())
	reader := must(link.Subscribe{Socket: sub.Socket}.Open(t.Context(), sourceEnv(t, pipeline.CPU)))(t)
	f := read(t, reader)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() == nil {
			t.Error("a frame can be written to")
		}
		f.Release()
		ok(t, reader.Close())
	}()
	f.Planes[0].Data[0]++
}
