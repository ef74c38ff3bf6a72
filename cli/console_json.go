package cli

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// logFormat is --log.
type logFormat string

var logFormats = []string{"text", "json"}

func (f *logFormat) declare(flags *pflag.FlagSet) {
	*f = "text"
	flags.Var(f, "log", "write standard error as text, or as json with one object a line")
}

func (f *logFormat) String() string { return string(*f) }
func (*logFormat) Type() string     { return "FORMAT" }

func (f *logFormat) Set(name string) error {
	if name = strings.ToLower(name); !slices.Contains(logFormats, name) {
		return errors.New(settings.Hint(name, logFormats))
	}
	*f = logFormat(name)
	return nil
}

// wantsJSON looks for --log before the command does, so that a mistake in another flag is reported in JSON too.
func wantsJSON(args []string) bool {
	var format logFormat
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	format.declare(flags)
	return flags.Parse(args) == nil && format == "json"
}

// lastWords bounds the wait for stray lines at the end, since a child may have kept the pipe open.
const lastWords = 200 * time.Millisecond

// useJSON makes the console write JSON. Drivers and libraries print to standard error as they
// like, so that becomes a pipe whose lines are logged too, until restore.
func (c *console) useJSON() (restore func(), err error) {
	fd, err := unix.FcntlInt(os.Stderr.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	c.out, c.terminal = os.NewFile(uintptr(fd), os.Stderr.Name()), false
	c.json = slog.New(slog.NewJSONHandler(c.out, nil))
	// A crash stops the pipe's reader. Its report goes round the pipe, whose writers never block.
	// The reader does: Go's poller would run it while that report walks its stack.
	var pipe [2]int
	if err := errors.Join(debug.SetCrashOutput(c.out, debug.CrashOptions{}), unix.Pipe2(pipe[:], unix.O_CLOEXEC)); err != nil {
		return nil, err
	}
	if err := errors.Join(unix.SetNonblock(pipe[1], true), unix.Dup3(pipe[1], unix.Stderr, 0), unix.Close(pipe[1])); err != nil {
		return nil, err
	}
	stray, done := os.NewFile(uintptr(pipe[0]), "stray lines"), make(chan struct{})
	go func() {
		defer close(done)
		c.logStray(bufio.NewReader(stray))
		_ = stray.Close()
	}()
	return func() {
		_ = errors.Join(unix.Dup3(fd, unix.Stderr, 0), debug.SetCrashOutput(nil, debug.CrashOptions{}))
		select {
		case <-done:
		case <-time.After(lastWords):
		}
	}, nil
}

func (c *console) logStray(lines *bufio.Reader) {
	for {
		line, _, err := lines.ReadLine() // which splits a long one
		if err != nil {
			return
		}
		if text := strings.TrimSpace(string(line)); text != "" {
			c.json.Warn(text, "from", "stderr")
		}
	}
}
