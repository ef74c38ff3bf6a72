package unixsock

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// NoFD stands for a message without a descriptor.
const NoFD = -1

// Conn is a connection. Sending never waits, and neither way allocates without a descriptor.
type Conn struct {
	conn *net.UnixConn
	raw  syscall.RawConn

	watched  context.Context // whose end interrupts Receive
	unwatch  atomic.Pointer[func() bool]
	in       transfer
	control  [64]byte
	look     func(fd uintptr)
	readable bool

	sending sync.Mutex
	out     transfer
}

// transfer is the arguments and results of one system call, for a function that is made once.
type transfer struct {
	data, control []byte
	size, flags   int
	err           unix.Errno
	call          func(fd uintptr) bool
}

// Dial connects to a socket of a kind such as unix.SOCK_STREAM.
func Dial(path string, kind int) (*Conn, error) {
	network := map[int]string{unix.SOCK_STREAM: "unix", unix.SOCK_SEQPACKET: "unixpacket", unix.SOCK_DGRAM: "unixgram"}[kind]
	raw, err := net.DialUnix(network, nil, &net.UnixAddr{Name: literal(path)})
	if err != nil {
		return nil, err
	}
	return newConn(raw), nil
}

func newConn(conn *net.UnixConn) *Conn {
	c := &Conn{conn: conn}
	_ = conn.SetWriteBuffer(1 << 20) // the system gives what it allows, which is 416 KiB by default
	c.raw, _ = conn.SyscallConn()    // it fails only for a nil connection
	c.in.call, c.out.call, c.look = c.receive, c.send, c.poll
	return c
}

// Send fails if the other side has left too much unread.
func (c *Conn) Send(data []byte, fd int) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.out.data, c.out.control = data, nil; fd != NoFD {
		c.out.control = unix.UnixRights(fd)
	}
	if err := c.raw.Write(c.out.call); err != nil || c.out.err == 0 {
		return err
	}
	return c.out.err
}

func (c *Conn) send(fd uintptr) bool {
	c.out.err, _ = errors.AsType[unix.Errno](unix.Sendmsg(int(fd), c.out.data, c.out.control, nil, unix.MSG_NOSIGNAL))
	return true
}

// Receive waits for a message. The caller closes the descriptor, unless that is NoFD. It
// returns io.EOF once the other side has gone and all that it sent has been received.
func (c *Conn) Receive(ctx context.Context, into []byte) (data []byte, fd int, err error) {
	if ctx != c.watched {
		stop := context.AfterFunc(ctx, func() { _ = c.conn.SetReadDeadline(time.Now()) })
		c.watched = ctx
		c.setWatch(&stop)
	}
	for c.in.data = into; ; {
		if err := ctx.Err(); err != nil {
			return nil, NoFD, err
		}
		switch err := c.raw.Read(c.in.call); {
		case errors.Is(err, os.ErrDeadlineExceeded): // set by this context, or an earlier one
			_ = c.conn.SetReadDeadline(time.Time{})
		case err != nil:
			return nil, NoFD, err
		case c.in.err == unix.ECONNRESET: // reported ahead of the messages that are left
		case c.in.err != 0:
			return nil, NoFD, c.in.err
		default:
			return c.received()
		}
	}
}

// receive is unix.Recvmsg without the sender's address, which would cost an allocation.
func (c *Conn) receive(fd uintptr) bool {
	vector := unix.Iovec{Base: &c.in.data[0]}
	vector.SetLen(len(c.in.data))
	header := unix.Msghdr{Iov: &vector, Iovlen: 1, Control: &c.control[0]}
	header.SetControllen(len(c.control))
	size, _, errno := unix.Syscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&header)), unix.MSG_CMSG_CLOEXEC)
	c.in.size, c.in.control, c.in.flags, c.in.err = int(size), c.control[:header.Controllen], int(header.Flags), errno
	return errno != unix.EAGAIN
}

func (c *Conn) received() (data []byte, fd int, err error) {
	fds, err := descriptorsIn(c.in.control)
	switch {
	case err != nil:
	case c.in.size == 0:
		err = io.EOF
	case c.in.flags&unix.MSG_TRUNC != 0:
		err = errors.New("a message is too long")
	case c.in.flags&unix.MSG_CTRUNC != 0 || len(fds) > 1:
		err = errors.New("a message has more descriptors than one, or this process has run out of them")
	case len(fds) == 1:
		return c.in.data[:c.in.size], fds[0], nil
	default:
		return c.in.data[:c.in.size], NoFD, nil
	}
	for _, fd := range fds {
		CloseFD(fd)
	}
	return nil, NoFD, err
}

func descriptorsIn(control []byte) (fds []int, err error) {
	messages, err := unix.ParseSocketControlMessage(control)
	for _, m := range messages {
		rights, _ := unix.ParseUnixRights(&m) // any other kind holds no descriptors
		fds = append(fds, rights...)
	}
	return fds, err
}

// PeekFD returns a copy of the first descriptor that waits in a socket, and leaves its message
// there. It gives NoFD if there is none, or if that is no socket.
func PeekFD(socket int) int {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_PEEK|unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return NoFD
	}
	fds, _ := descriptorsIn(control[:size])
	if len(fds) == 0 {
		return NoFD
	}
	for _, extra := range fds[1:] {
		CloseFD(extra)
	}
	return fds[0]
}

// Readable reports whether Receive would return without waiting.
func (c *Conn) Readable() bool { return c.raw.Control(c.look) != nil || c.readable }

func (c *Conn) poll(fd uintptr) {
	state := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	n, _ := unix.Poll(state[:], 0) // a signal counts as nothing to read
	c.readable = n > 0
}

// Close ends a Receive that waits. It may be called again.
func (c *Conn) Close() {
	c.setWatch(nil)
	_ = c.conn.Close()
}

func (c *Conn) setWatch(stop *func() bool) {
	if earlier := c.unwatch.Swap(stop); earlier != nil {
		(*earlier)()
	}
}

// CloseFD closes a descriptor from Receive.
func CloseFD(fd int) {
	if fd != NoFD {
		_ = unix.Close(fd) // nothing has been written to it
	}
}
