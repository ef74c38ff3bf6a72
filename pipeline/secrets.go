package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// A stage speaks through its errors, its notes for the plan and its logger. Each passes through
// here, so that no stage need take care over its own secrets.

// concealed is an error whose text has lost its secrets.
type concealed struct {
	text  string
	cause error
}

func (c *concealed) Error() string { return c.text }

func (c *concealed) Unwrap() error { return c.cause }

func (n *Node) conceal(err error) error {
	if text := settings.SecretsOf(n.stage).Hide(err.Error()); text != err.Error() {
		return &concealed{text, err}
	}
	return err
}

func (n *Node) concealAll(notes []string) []string {
	notes, secrets := slices.Clone(notes), settings.SecretsOf(n.stage)
	for i, note := range notes {
		notes[i] = secrets.Hide(note)
	}
	return notes
}

// logger returns the stage's own.
func (n *Node) logger(log *slog.Logger) *slog.Logger {
	log = log.With("stage", n.name)
	if secrets := settings.SecretsOf(n.stage); secrets != nil {
		return slog.New(discreet{log.Handler(), secrets})
	}
	return log
}

// discreet is a handler that hides secrets from the one behind it.
type discreet struct {
	slog.Handler
	secrets settings.Secrets
}

func (d discreet) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, d.secrets.Hide(r.Message), r.PC)
	clean.AddAttrs(d.hide(slices.Collect(r.Attrs))...)
	return d.Handler.Handle(ctx, clean)
}

func (d discreet) WithAttrs(attrs []slog.Attr) slog.Handler {
	return discreet{d.Handler.WithAttrs(d.hide(attrs)), d.secrets}
}

func (d discreet) WithGroup(name string) slog.Handler {
	return discreet{d.Handler.WithGroup(name), d.secrets}
}

func (d discreet) hide(attrs []slog.Attr) []slog.Attr {
	attrs = slices.Clone(attrs)
	for i := range attrs {
		switch v := attrs[i].Value.Resolve(); v.Kind() {
		case slog.KindGroup:
			attrs[i].Value = slog.GroupValue(d.hide(v.Group())...)
		case slog.KindString, slog.KindAny:
			if text := fmt.Sprintf("%+v", v.Any()); d.secrets.Hide(text) != text {
				attrs[i].Value = slog.StringValue(d.secrets.Hide(text))
			}
		}
	}
	return attrs
}
