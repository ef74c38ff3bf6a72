package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/bench/study"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

func benchCommand(types []pipeline.Stage) *cobra.Command {
	var backendName string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time the reference job, each operator and each kind of memory on this machine",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := parseBackend(backendName)
			if err != nil {
				return err
			}
			report, err := measureBoard(cmd, backend, types)
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), report)
			}
			return show(cmd, benchText(report))
		},
	}
	cmd.Flags().StringVar(&backendName, "backend", "auto", "what to time: auto, cuda or cpu")
	offer(cmd, "backend", pipeline.CPU.Choices())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type benchReport struct {
	*bench.Report
	Memory []study.Row `json:"memory,omitempty"`
}

func measureBoard(cmd *cobra.Command, b pipeline.Backend, types []pipeline.Stage) (r benchReport, err error) {
	d, err := device.Open(b != pipeline.CPU)
	if err != nil && b == pipeline.AutoBackend {
		d, err = device.Open(false)
	}
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // so that scratch files are removed
	defer stop()
	progress := func(part string) { fmt.Fprintln(cmd.ErrOrStderr(), "Timing", part) }
	if r.Report, err = bench.Board(ctx, d, types, progress); err != nil || !d.Abilities().CUDA {
		return r, err
	}
	progress("the kinds of memory")
	r.Memory, err = study.Run(ctx, d)
	return r, err
}

func benchText(r benchReport) string {
	var p page
	p.wrap("Device   ", r.Device)
	copying := fmt.Sprintf("%.1f GB/s, counting bytes read and written", r.CopyBandwidth/1e9)
	if r.Memory == nil {
		copying += ", on one core; the kernels use all"
	}
	p.wrap("Copy     ", copying)
	p.wrap("pipectl  ", version())

	reference := newTable("REFERENCE JOB", "MEDIAN", "P99")
	for _, row := range r.Reference {
		p99 := "-"
		if row.P99 > 0 {
			p99 = microseconds(row.P99)
		}
		reference.row(row.Name, microseconds(row.Median), p99)
	}
	p.table(reference)

	operators := newTable("OPERATOR AT 4K", "MEDIAN", "GB/S", "OF THE COPY")
	for _, row := range r.Operators {
		rate := float64(row.Bytes) / row.Median.Seconds()
		operators.row(row.Name, microseconds(row.Median), fmt.Sprintf("%.1f", rate/1e9), fmt.Sprintf("%.0f%%", 100*rate/r.CopyBandwidth))
	}
	p.table(operators)
	p.line("GB/s counts the output and the input that it shows; for undistort, the whole input, of which it sees 74%.")

	memory := newTable("MEMORY STUDY", "MEMORY", "COPIES", "ON THE GPU", "WITH THE CPU'S WRITING AND READING")
	for _, row := range r.Memory {
		memory.row(row.Work+", "+bytesText(int64(row.Bytes)), row.Memory, row.Copies, microseconds(row.GPU), microseconds(row.Total))
	}
	if p.table(memory); r.Memory == nil {
		p.line("")
		p.line("The memory study needs a GPU.")
	}
	return p.String()
}
