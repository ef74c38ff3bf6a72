package pipeline

import "log/slog"

// logger is where everything about a stage is logged.
func (n *Node) logger(log *slog.Logger) *slog.Logger { return log.With("stage", n.name) }
