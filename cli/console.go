package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/eglpipe/eglpipe/pipeline"
)

// console keeps a status line below the log. Any goroutine may use it.
type console struct {
	out      *os.File
	terminal bool
	json     *slog.Logger // nil for text

	mu     sync.Mutex
	status string
}

const eraseLine = "\r\x1b[K"

func newConsole(out *os.File) *console {
	return &console{out: out, terminal: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"}
}

type consoleKey struct{}

// consoleOf returns the console that Main has given to the commands.
func consoleOf(cmd *cobra.Command) *console { return cmd.Context().Value(consoleKey{}).(*console) }

func (c *console) logger() *slog.Logger { return cmp.Or(c.json, slog.New(logHandler{console: c})) }

// summarize ends a run.
func (c *console) summarize(plan *pipeline.Plan, stats pipeline.Stats) {
	if c.json != nil {
		c.json.Info("summary", "stats", stats)
	} else {
		c.println(summary(plan, stats))
	}
}

// fail says why the command ends with a status. help is the command whose help may explain it, if any.
func (c *console) fail(err error, status int, help string) {
	problems, several := errors.AsType[pipeline.Problems](err)
	switch {
	case several && c.json != nil:
		for _, p := range problems {
			c.json.Error(p.Error(), failureAttrs(p, status)...)
		}
	case several:
		for _, p := range problems {
			c.println(paragraph(p.Error()))
		}
	case c.json != nil:
		c.json.Error(err.Error(), failureAttrs(err, status)...)
	case help != "":
		c.println(fmt.Sprintf("pipectl: %s\nSee '%s --help'.", paragraph(err.Error()), help))
	default:
		c.println("pipectl: " + paragraph(err.Error()))
	}
}

func failureAttrs(err error, status int) []any {
	if owned, ok := errors.AsType[*pipeline.Error](err); ok && owned.Stage != "" {
		return []any{"stage", owned.Stage, "status", status}
	}
	return []any{"status", status}
}

func (c *console) println(text string) {
	if c.json != nil {
		c.json.Info(text)
		return
	}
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
