package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// gstWarmUp is how many frames of a round go untimed. They set the element up and fill its pool.
const gstWarmUp = 2

// gstBias is how many levels GStreamer 1.22's own conversion of the smooth picture is darker
// than OpenCV's, at worst.
const gstBias = 6

// gstLatency finds the nanoseconds from a buffer's entering the element to its leaving.
var gstLatency = regexp.MustCompile(`element-latency,.* element=\(string\)peer,.* time=\(guint64\)(\d+)`)

// gstreamer runs videoconvertscale from NV12 to RGB, in a new gst-launch-1.0 each time.
type gstreamer struct{ cpuTask }

func startGStreamer(t cpuTask) (cpuPeer, error) { return gstreamer{t}, nil }

// launch converts copies of a picture. The queue holds them until all have been read, so
// that reading neither takes a core from the element nor leaves its input in the cache.
func (g gstreamer) launch(picture string, copies int, sink string) (pixels, log []byte, err error) {
	from, to := g.From.Size, g.To.Size
	cmd := exec.Command("gst-launch-1.0", append([]string{"-q", "multifilesrc", "location=" + picture}, strings.Fields(fmt.Sprintf(
		`num-buffers=%d caps=video/x-raw,format=NV12,width=%d,height=%d,framerate=30/1,colorimetry=bt601
		! queue max-size-buffers=0 max-size-bytes=0 max-size-time=0 min-threshold-buffers=%d
		! videoconvertscale name=peer n-threads=%d dither=none chroma-mode=none add-borders=false
		! video/x-raw,format=RGB,width=%d,height=%d ! %s`,
		copies, from.X, from.Y, copies+1, runtime.GOMAXPROCS(0), to.X, to.Y, sink))...)...)
	cmd.Env = append(os.Environ(), "GST_TRACERS=latency(flags=element)", "GST_DEBUG=GST_TRACER:7", "GST_DEBUG_NO_COLOR=1", "GST_DEBUG_FILE=")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if pixels, err = cmd.Output(); err != nil {
		return nil, nil, fmt.Errorf("%w; this needs gstreamer1.0-tools 1.22 or later\n%s", err, &stderr)
	}
	return pixels, stderr.Bytes(), nil
}

func (g gstreamer) smooth() ([]byte, error) {
	pixels, _, err := g.launch(g.Smooth, 1, "fdsink")
	return pixels, err
}

func (g gstreamer) round() (time.Duration, error) {
	frames := g.frames()
	_, log, err := g.launch(g.Random, gstWarmUp+frames, "fakesink")
	if err != nil {
		return 0, err
	}
	records := gstLatency.FindAllSubmatch(log, -1)
	if len(records) != gstWarmUp+frames {
		return 0, fmt.Errorf("the latency tracer timed %d frames of %d", len(records), gstWarmUp+frames)
	}
	var total time.Duration
	for _, record := range records[gstWarmUp:] {
		ns, err := strconv.ParseInt(string(record[1]), 10, 64)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ns)
	}
	return total / time.Duration(frames), nil
}

func (gstreamer) close() error { return nil }
