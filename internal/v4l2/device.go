// Package v4l2 asks Video4Linux devices what they can capture, and sets their controls. It
// streams nothing and keeps no state, so any goroutine may call it.
package v4l2

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/control"
)

// ErrNotCamera is the cause for a node that captures no video, such as the metadata node
// beside each USB camera, or a codec.
var ErrNotCamera = errors.New("not a video capture device")

// Device is a capture device.
type Device struct {
	Name, Driver string
	Modes        []Mode
	Controls     []control.Control
	queue        uint32
}

// Paths lists the video nodes, lowest number first.
func Paths() []string {
	paths, _ := filepath.Glob("/dev/video[0-9]*") // fails only for a malformed pattern
	slices.SortFunc(paths, func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
	return paths
}

func open(path string) (int, error) {
	return unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
}

// Query describes a device, also while another program streams from it.
func Query(path string) (Device, error) {
	fd, err := open(path)
	if err != nil {
		return Device{}, fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = unix.Close(fd) }() // nothing was written

	var c capability
	if !ioctl(fd, queryCapability, &c) {
		return Device{}, fmt.Errorf("%s: %w", path, ErrNotCamera)
	}
	can := c.all
	if can&hasNodeAbilities != 0 {
		can = c.node
	}
	if can&(canCapture|canCapturePlanes) == 0 || can&(canOutput|canOutputPlanes) != 0 {
		return Device{}, fmt.Errorf("%s: %w", path, ErrNotCamera)
	}
	queue := uint32(captureQueue)
	if can&canCapture == 0 {
		queue = capturePlanesQueue
	}
	return Device{
		Name:     unix.ByteSliceToString(c.card[:]),
		Driver:   unix.ByteSliceToString(c.driver[:]),
		Modes:    modes(fd, queue),
		Controls: controls(fd),
		queue:    queue,
	}, nil
}
