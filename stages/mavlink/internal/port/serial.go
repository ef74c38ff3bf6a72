package port

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// shortestWait spaces the looks at the driver's queue.
const shortestWait = 500 * time.Microsecond

type serial struct {
	address Address
	file    *os.File
	raw     syscall.RawConn
	timer   *time.Timer

	queued  int
	measure func(fd uintptr) // sets queued; made once, so that a write allocates nothing
}

func openSerial(a Address) (Port, error) {
	file, err := os.OpenFile(a.Place, os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w; join the device's group, which is usually dialout", err)
	} else if err != nil {
		return nil, err
	}
	s := &serial{address: a, file: file, timer: time.NewTimer(0)}
	s.measure = func(fd uintptr) { s.queued, _ = unix.IoctlGetInt(int(fd), unix.TIOCOUTQ) }
	if s.raw, err = file.SyscallConn(); err == nil {
		failure := s.raw.Control(func(fd uintptr) { err = configure(int(fd), a) })
		err = cmp.Or(failure, err)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// configure asks for eight bits, no parity, no flow control, and no change to any byte.
func configure(fd int, a Address) error {
	t, err := unix.IoctlGetTermios(fd, unix.TCGETS2)
	if err != nil {
		return fmt.Errorf("%s is not a serial port: %w", a.Place, err)
	}
	if err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("%s is in use by another stage or program; one mavlink stage can read several inputs: %w", a.Place, err)
	}
	*t = unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.CLOCAL | unix.BOTHER, Line: t.Line, Ispeed: uint32(a.Baud), Ospeed: uint32(a.Baud)}
	t.Cc[unix.VMIN] = 1
	if err := unix.IoctlSetTermios(fd, unix.TCSETS2, t); err != nil {
		return fmt.Errorf("cannot set %v: %w", a, err)
	}
	return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) // what has waited there is of unknown age
}

func (s *serial) Read(b []byte) (int, bool, error) {
	n, err := s.file.Read(b)
	return n, true, err
}

func (*serial) Trust() {}

// Write waits by the baud rate as well as for the driver, which does not count what an adapter holds.
func (s *serial) Write(ctx context.Context, packet []byte, deadline time.Time) error {
	if err := s.file.SetWriteDeadline(deadline); err != nil {
		return err
	}
	if _, err := s.file.Write(packet); errors.Is(err, os.ErrDeadlineExceeded) {
		return cmp.Or(s.discard(), ErrStalled)
	} else if err != nil {
		return err
	}
	for wait := s.address.Takes(len(packet)); ; wait = max(min(s.address.Takes(s.queued), time.Until(deadline)), shortestWait) {
		s.timer.Reset(wait)
		select {
		case <-s.timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.raw.Control(s.measure); err != nil || s.queued == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return cmp.Or(s.discard(), ErrStalled)
		}
	}
}

func (s *serial) discard() error {
	return s.raw.Control(func(fd uintptr) { _ = unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCOFLUSH) })
}

// Close drops what is unsent, for which the kernel would wait up to 30 s.
func (s *serial) Close() error {
	_ = s.raw.Control(func(fd uintptr) {
		if queued, _ := unix.IoctlGetInt(int(fd), unix.TIOCOUTQ); queued > 0 {
			_ = unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCOFLUSH)
		}
	})
	return s.file.Close()
}
