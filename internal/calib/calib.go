// Package calib reads camera calibrations as ROS, OpenCV and Kalibr write them, and fits
// them to a frame size. It keeps no state, so any goroutine may call it.
package calib

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/plaintext"
)

// The limits leave room for OpenCV's files that list every detected corner.
const (
	maxBytes    = 1 << 20
	maxDepth    = 32
	maxKeys     = 4096
	maxKeyBytes = 128
	maxTokens   = 100_000
)

// Load reads a calibration. Camera names one camera of a chain; empty means cam0.
// An error starts with the path and, where it has one, the line.
func Load(path, camera string) (*frame.Camera, error) {
	c, _, err := load(path, camera)
	return c, inFile(path, err)
}

func inFile(path string, err error) error {
	if at, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, at.line, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func load(path, camera string) (c *frame.Camera, n *node, err error) {
	if n, err = parseFile(path); err == nil {
		n, err = pickCamera(n, camera)
	}
	if err == nil {
		c, err = readCamera(n)
	}
	return c, n, err
}

func parseFile(path string) (*node, error) {
	text, err := readText(path)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = fmt.Errorf("cannot read the calibration: %w", pathErr.Err)
	}
	if err != nil {
		return nil, err
	}
	parse := parseYAML
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		parse = parseXML
	}
	return parse(text)
}

func readText(path string) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file; name the calibration file itself")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // nothing was written
	raw, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxBytes {
		return nil, fmt.Errorf("is larger than %d MiB, the limit for a calibration; keep only the camera's fields", maxBytes>>20)
	}
	text, err := plaintext.Decode(string(raw))
	return []byte(text), err
}

type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return e.text }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}
