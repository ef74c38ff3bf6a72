package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// console keeps a status line below the log. Any goroutine may use it.
type console struct {
	out      *os.File
	terminal bool

	mu     sync.Mutex
	status string
}

const eraseLine = "\r\x1b[K"

func newConsole(out *os.File) *console {
	return &console{out: out, terminal: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"}
}

func (c *console) println(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	erase := ""
	if c.status != "" {
		erase = eraseLine
	}
	fmt.Fprint(c.out, erase+strings.TrimSuffix(text, "\n")+"\n"+c.status)
}

// setStatus replaces the status line, which is ASCII. One that wrapped could not be erased,
// so it is cut short, with room for the terminal's own "^C".
func (c *console) setStatus(text string) {
	if width, _, err := term.GetSize(int(c.out.Fd())); err == nil && width > 3 {
		text = text[:min(len(text), width-3)]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if text != c.status {
		c.status = text
		fmt.Fprint(c.out, eraseLine+text)
	}
}

// logHandler writes records for people: "warning: cam: text key=value".
type logHandler struct {
	console      *console
	stage, attrs string
}

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	for a := range r.Attrs {
		h.add(a)
	}
	level := ""
	switch {
	case r.Level >= slog.LevelError:
		level = "error: "
	case r.Level >= slog.LevelWarn:
		level = "warning: "
	}
	h.console.println(paragraph(level + h.stage + r.Message + h.attrs))
	return nil
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.add(a)
	}
	return h
}

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h *logHandler) add(a slog.Attr) {
	if a.Key == "stage" {
		h.stage = a.Value.String() + ": "
	} else {
		h.attrs += fmt.Sprintf(" %s=%s", a.Key, a.Value.Resolve())
	}
}
