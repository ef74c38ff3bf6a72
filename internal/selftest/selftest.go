// Package selftest pushes a known picture through each kind of memory and each hand-over of
// this machine. Every pipeline runs in a child process, so that a driver's crash or hang fails
// one row only, and the parent opens no device.
package selftest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Verdict is the outcome of a row.
type Verdict string

// The verdicts.
const (
	Pass   Verdict = "pass"
	Fail   Verdict = "fail"
	Absent Verdict = "absent" // the machine does not offer the way
)

// Result is one row of the report.
type Result struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"result"`
	Reason  string  `json:"reason,omitempty"`
	Device  string  `json:"device,omitempty"` // the GPU's name, or why the CPU was used
	Seconds float64 `json:"seconds"`          // from the start of its processes to their end
}

// Starter returns a command, bound to ctx, that calls [Child] with this part.
type Starter func(ctx context.Context, part string) *exec.Cmd

const (
	// Limit leaves a small board time to compile the kernels.
	Limit = 20 * time.Second
	// atOnce is low, because each CUDA context takes much of a small board's memory.
	atOnce = 2
	// marker starts a child's answer, among whatever a driver prints.
	marker = "\nresult: "
)

// Run tries every row, each for up to limit.
func Run(ctx context.Context, start Starter, limit time.Duration) []Result {
	results, turns := make([]Result, len(rows)), make(chan struct{}, atOnce)
	var all sync.WaitGroup
	for i, r := range rows {
		turns <- struct{}{}
		all.Go(func() {
			began := time.Now()
			results[i] = r.run(ctx, start, limit)
			results[i].Name, results[i].Seconds = r.name, time.Since(began).Seconds()
			<-turns
		})
	}
	all.Wait()
	return results
}

// Child runs one part of a row in the working folder, and writes the answer that [Run] reads.
func Child(ctx context.Context, part string, out io.Writer) error {
	for _, r := range rows {
		for i, route := range r.routes {
			if part != r.part(i) {
				continue
			}
			answer, err := json.Marshal(route.try(ctx))
			if err == nil {
				_, err = fmt.Fprintf(out, "%s%s\n", marker, answer)
			}
			return err
		}
	}
	return fmt.Errorf("there is no test %q", part)
}

func (r row) part(i int) string { return fmt.Sprintf("%s/%d", r.name, i) }

// run gives the first failure, or else the first absence.
func (r row) run(ctx context.Context, start Starter, limit time.Duration) Result {
	dir, err := os.MkdirTemp("", "pipectl-test-")
	if err != nil {
		return Result{Verdict: Fail, Reason: err.Error()}
	}
	defer func() { _ = os.RemoveAll(dir) }() // a leftover changes no verdict
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it hung: there was no answer within %s", limit))
	defer cancel()
	answers := make(chan Result, len(r.routes))
	for i := range r.routes {
		go func() { answers <- ask(ctx, start(ctx, r.part(i)), dir) }()
	}
	worst := Result{Verdict: Pass}
	for range r.routes {
		switch a := <-answers; {
		case worst.Verdict == Fail:
		case a.Verdict == Fail:
			worst = a
			cancel() // its peer would wait for it
		case worst.Verdict == Pass:
			worst = a
		}
	}
	return worst
}

func ask(ctx context.Context, cmd *exec.Cmd, dir string) (answer Result) {
	var out, complaints bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &out, &complaints, time.Second
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return Result{Verdict: Fail, Reason: context.Cause(ctx).Error()}
	}
	_, text, _ := strings.Cut(out.String(), marker)
	if err == nil && json.NewDecoder(strings.NewReader(text)).Decode(&answer) != nil {
		err = errors.New("no answer")
	}
	if err != nil {
		return Result{Verdict: Fail, Reason: fmt.Sprintf("its process ended with %v: %s", err, gist(complaints.String()))}
	}
	return answer
}

// gist is what a crash says before its stacks.
func gist(complaints string) string {
	const most = 300
	head, _, _ := strings.Cut(complaints, "\ngoroutine ")
	text := []rune(strings.Join(strings.Fields(head), " "))
	return cmp.Or(string(text[:min(len(text), most)]), "it printed nothing")
}
