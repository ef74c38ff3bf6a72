package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/selftest"
)

// withSelfTest gives probe its --test, and the hidden flag by which that starts its children.
func withSelfTest(cmd *cobra.Command, asJSON *bool) *cobra.Command {
	test := cmd.Flags().Bool("test", false, "push a known picture through every kind of memory and hand-over, and say which work")
	part := cmd.Flags().String("test-part", "", "")
	cmd.Flags().Lookup("test-part").Hidden = true
	probe := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *part != "":
			return selftest.Child(cmd.Context(), *part, cmd.OutOrStdout())
		case *test:
			return selfTest(cmd, *asJSON)
		}
		return probe(cmd, args)
	}
	return cmd
}

type testReport struct {
	Version string            `json:"version"`
	Tests   []selftest.Result `json:"tests"`
}

func selfTest(cmd *cobra.Command, asJSON bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	start := func(ctx context.Context, part string) *exec.Cmd {
		// The path holds wherever another program has put this command.
		return exec.CommandContext(ctx, self, append(strings.Fields(cmd.CommandPath())[1:], "--test-part="+part)...)
	}
	r := testReport{version(), selftest.Run(ctx, start, selftest.Limit)}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if asJSON {
		err = writeJSON(cmd.OutOrStdout(), r)
	} else {
		err = show(cmd, r.text())
	}
	if failed := r.count(selftest.Fail); err == nil && failed > 0 {
		return fmt.Errorf("%d of %d tests failed", failed, len(r.Tests))
	}
	return err
}

func (r testReport) count(v selftest.Verdict) (n int) {
	for _, t := range r.Tests {
		if t.Verdict == v {
			n++
		}
	}
	return n
}

func (r testReport) text() string {
	var p page
	p.wrap("pipectl  ", r.Version)
	if device := r.Tests[0].Device; device != "" {
		p.wrap("GPU      ", device)
	}
	t := newTable("TEST", "RESULT", "TIME", "REASON")
	for _, test := range r.Tests {
		t.row(test.Name, test.Verdict, fmt.Sprintf("%.2f s", test.Seconds), test.Reason)
	}
	p.table(t)
	p.line("")
	p.line(fmt.Sprintf("%d pass, %d fail, %d absent", r.count(selftest.Pass), r.count(selftest.Fail), r.count(selftest.Absent)))
	return p.String()
}
