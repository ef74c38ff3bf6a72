package mavlink

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

// plug makes a pseudo-terminal appear at a path, as udev does for an adapter. The second file is its
// near end, which is held open so that the far one does not hang up.
func plug(t *testing.T, path string) (_ *peer, far, held *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	far, device := os.NewFile(uintptr(fd), "pty"), fmt.Sprint("/dev/pts/", number)
	held, err = os.OpenFile(device, os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _, _ = far.Close(), held.Close() })
	must(t, os.Symlink(device, path))
	return &peer{t: t, conn: far, write: far.Write}, far, held
}

func TestASerialLineIsRawAndIsReopened(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tty")
	p, far, held := plug(t, path)
	m := MAVLink{To: "serial://" + path + "?baud=921600", Autopilot: ArduPilot, MaxAge: time.Second}
	r, log := fly(t, m, seeTarget)
	talk := func() {
		p.await(&wire.Heartbeat{})
		p.await(&wire.LandingTarget{})
		const awkward = 0x7F_04_03_0D_0A_11_13_FF // what a terminal would change or act on
		_, _ = p.write([]byte("U-Boot\r\n\xfd\x09"))
		p.say(theAutopilot, &wire.Timesync{Asked: awkward})
		for answer := (wire.Timesync{}); answer.Asked != awkward || answer.Answered == 0; {
			p.await(&answer)
		}
	}
	talk()
	if settings, err := unix.IoctlGetTermios(int(held.Fd()), unix.TCGETS2); err != nil || settings.Ospeed != 921600 {
		t.Errorf("the line has %+v: %v", settings, err)
	}
	g := pipeline.New()
	g.Add("second", m, g.Add("cam", pictures(1, false)))
	if err := g.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second user gets %v", err)
	}

	must(t, os.Remove(path))
	must(t, far.Close())
	eventually(t, "the loss", func() bool { return log.has("will be reopened") })
	before := r.Stats().Stages["out"].Frames
	eventually(t, "frames without a link", func() bool { return r.Stats().Stages["out"].Frames > before+20 && log.has("the link is down") })
	p, _, _ = plug(t, path)
	talk()
	eventually(t, "a word on the return", func() bool { return log.has("open again") })
}

// A pseudo-terminal has no speed, so this checks that the packets never come faster than a line
// could carry them, which is what keeps a driver's queue empty.
func TestASlowLineIsNeverGivenMoreThanItCarries(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tty")
	p, _, _ := plug(t, path)
	start := time.Now()
	_, log := fly(t, MAVLink{To: "serial://" + path + "?baud=57600", Autopilot: ArduPilot}, func(f *frame.Frame) { f.Results = everything() })
	const rounds = 8
	for range rounds {
		p.await(&wire.Obstacles{})
		p.await(&wire.LandingTarget{})
		p.await(&wire.Flow{})
	}
	if least := (rounds - 1) * (179 + 72) * time.Second / 5760; time.Since(start) < least || !log.has("before the line is free") {
		t.Errorf("it took %v, and a line needs %v", time.Since(start), least)
	}
}

func TestWhatAStalledLineHoldsUpIsNotSentLate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tty")
	p, _, held := plug(t, path)
	r, log := fly(t, MAVLink{To: "serial://" + path + "?baud=921600", Autopilot: ArduPilot}, seeTarget)
	var m wire.LandingTarget
	p.await(&m)
	must(t, unix.IoctlSetInt(int(held.Fd()), unix.TCXONC, unix.TCOOFF))
	for p.within(20*time.Millisecond, &m) {
	}
	before, since := r.Stats().Stages["out"].Frames, time.Now()
	eventually(t, "frames, and a stale result", func() bool {
		return r.Stats().Stages["out"].Frames > before+20 && time.Since(since) > 2*defaultMaxAge && log.has("older than max_age")
	})
	freed := time.Now()
	must(t, unix.IoctlSetInt(int(held.Fd()), unix.TCXONC, unix.TCOON))
	if p.await(&m); m.Micros < micros(freed.Add(-defaultMaxAge*3/2)) {
		t.Errorf("the first target is from %d µs before the line was free", micros(freed)-m.Micros)
	}
}
