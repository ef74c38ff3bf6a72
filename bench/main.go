// Command bench runs eglpipe's kernels beside other libraries on the same frames. It first
// checks that both sides give the same picture, and prints a Markdown table. Its
// subcommand "operators" does so for each operator at 4K.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
)

// tolerance is how many levels of 255 two outputs may differ by.
const tolerance = 2

// row is one job, timed on both sides.
type row struct {
	Device     string        `json:"device"`
	Job        string        `json:"job"`
	Peer       string        `json:"peer"`
	Ours       time.Duration `json:"ours_ns"`
	Theirs     time.Duration `json:"theirs_ns"`
	Difference float64       `json:"difference"` // the largest, in levels, on a smooth picture
	// Bias is the peer's own known error, in levels. It is allowed on top of the tolerance.
	Bias float64 `json:"bias,omitempty"`
}

// comparisons holds a function for "cpu" and one for "cuda". Each gets a scratch folder.
var comparisons = map[string]func(d frame.Device, dir string) ([]row, error){"cpu": compareCPU, "cuda": compareGPU}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "operators" {
		exitOn(operatorsCommand(os.Args[2:], os.Stdout))
		return
	}
	backends := flag.String("backend", "cpu,cuda", "the backends to compare; cuda is left out where there is no GPU")
	out := flag.String("json", "", "also write the rows to this file")
	flag.Parse()
	exitOn(run(strings.Split(*backends, ","), *out))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(backends []string, out string) error {
	var rows []row
	for _, backend := range backends {
		compare := comparisons[backend]
		if compare == nil {
			return fmt.Errorf("there is no comparison for the backend %q", backend)
		}
		d, err := device.Open(backend == "cuda")
		if err != nil && len(backends) > 1 {
			fmt.Fprintf(os.Stderr, "bench: leaving %s out: %v\n", backend, err)
			continue
		} else if err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "eglpipe-bench")
		if err != nil {
			return err
		}
		more, err := compare(d, dir)
		if err := errors.Join(err, os.RemoveAll(dir), d.Close()); err != nil {
			return err
		}
		rows = append(rows, more...)
	}
	return report(rows, out)
}

func report(rows []row, out string) error {
	fmt.Println("| Device | Job | Peer | eglpipe, µs | Peer, µs | Speed-up | Difference, levels |\n|---|---|---|--:|--:|--:|--:|")
	for _, r := range rows {
		fmt.Printf("| %s | %s | %s | %.1f | %.1f | %.1fx | %.1f |\n", r.Device, r.Job, r.Peer,
			r.Ours.Seconds()*1e6, r.Theirs.Seconds()*1e6, r.Theirs.Seconds()/r.Ours.Seconds(), r.Difference)
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.Bias > 0 }); i >= 0 {
		fmt.Printf("\n%s may differ by %v more levels, because its own conversion is that far from OpenCV's.\n", rows[i].Peer, rows[i].Bias)
	}
	if slices.ContainsFunc(rows, func(r row) bool { return r.Difference > tolerance+r.Bias }) {
		return fmt.Errorf("some outputs differ by more than %d levels, so their times do not compare", tolerance)
	}
	if out == "" {
		return nil
	}
	text, err := json.MarshalIndent(rows, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(out, append(text, '\n'), 0o666)
}
