package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/pipeline"
)

// traceFile is --trace. Unlike other outputs it is written in place, so that a kill leaves it readable.
type traceFile struct {
	path    string
	cmd     *cobra.Command
	file    *os.File
	started bool
}

func (t *traceFile) declare(cmd *cobra.Command) {
	t.cmd = cmd
	cmd.Flags().StringVar(&t.path, "trace", "", "write a timeline of every frame to `OUT.json`, for Perfetto")
}

func (t *traceFile) open(_ *pipeline.Graph, o *pipeline.Options) (err error) {
	if t.path == "" {
		return nil
	}
	if err := atomicfile.Check(t.path); err != nil {
		return wrongCallf("--trace: %w", err)
	}
	if isSameFile(t.path, t.cmd.Flag("stats").Value.String()) {
		return wrongCallf("--trace and --stats name the same file")
	}
	// Without O_NONBLOCK, a pipe would keep the run waiting for its reader.
	switch t.file, err = os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o666); {
	case errors.Is(err, syscall.ENXIO):
		return wrongCallf("--trace: nothing reads the pipe %s; start its reader first", t.path)
	case err != nil:
		return wrongCallf("--trace: %w", err)
	}
	o.Trace = t
	return nil
}

// isSameFile also knows two names of a file that is still to be made in a folder that exists.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errors.Is(errA, fs.ErrNotExist) && errors.Is(errB, fs.ErrNotExist) && b != "" {
		return filepath.Base(a) == filepath.Base(b) && isSameFile(filepath.Dir(a), filepath.Dir(b))
	}
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Write empties an older trace only now, so a wrong flag after this one costs nothing.
func (t *traceFile) Write(text []byte) (int, error) {
	if !t.started {
		t.started = true
		_ = t.file.Truncate(0) // which a pipe or a device refuses
	}
	return t.file.Write(text)
}

func (*traceFile) follow(*pipeline.Run) {}

func (t *traceFile) close() error {
	if t.file != nil {
		_ = t.file.Close() // a trace never fails a run
	}
	return nil
}
