// Package judge has ffmpeg make the streams that tests record, and read the recordings. Only
// tests import it.
package judge

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

// Endings has one for each container.
var Endings = []string{".mp4", ".mkv"}

// Facts is what ffprobe says of a file.
type Facts struct {
	Format struct {
		Duration float64 `json:",string"`
		Tags     struct {
			Created time.Time `json:"creation_time"`
		}
	}
	Streams []struct {
		Codec         string `json:"codec_name"`
		Width, Height int
		Rate          string `json:"avg_frame_rate"`
		Range         string `json:"color_range"`
		Matrix        string `json:"color_space"`
	}
	Packets []struct {
		PTS   float64 `json:"pts_time,string"`
		DTS   float64 `json:"dts_time,string"`
		Size  int     `json:",string"`
		Flags string
	}
}

// Probe runs ffprobe, with any options for the input.
func Probe(t testing.TB, path string, options ...string) (f Facts) {
	t.Helper()
	args := append(options, "-v", "error", "-of", "json", "-show_format", "-show_streams", "-show_packets", "file:"+path)
	if err := json.Unmarshal(testkit.Tool(t, "ffprobe", args...), &f); err != nil || len(f.Streams) != 1 {
		t.Fatalf("ffprobe finds %d streams in %s: %v", len(f.Streams), path, err)
	}
	return f
}

// Seconds converts ffprobe's times.
func Seconds(s float64) time.Duration { return time.Duration(s * 1e9).Round(time.Microsecond) }

// Picture is a decoded frame.
type Picture struct {
	Time time.Duration
	Hash string
}

// Salvage decodes as much of some files as ffmpeg can, and returns its complaints too. The options
// are for each input. One call does them all, because ffmpeg is slow to start.
func Salvage(t testing.TB, options string, paths ...string) (pictures [][]Picture, complaints string) {
	t.Helper()
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
	folder, args := t.TempDir(), []string{"-v", "error"}
	for _, path := range paths {
		args = append(append(args, strings.Fields(options)...), "-threads", "1", "-i", "file:"+path)
	}
	for i := range paths {
		args = append(args, "-map", strconv.Itoa(i), "-fps_mode", "passthrough", "-enc_time_base", "1:1000000", "-f", "framemd5", filepath.Join(folder, strconv.Itoa(i)))
	}
	out, err := exec.CommandContext(t.Context(), "ffmpeg", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("ffmpeg: %v\n%s", err, out)
	}
	pictures = make([][]Picture, len(paths))
	for i := range paths {
		for _, row := range rows(t, filepath.Join(folder, strconv.Itoa(i))) {
			pictures[i] = append(pictures[i], Picture{time.Duration(row.pts) * time.Microsecond, row.hash})
		}
	}
	return pictures, string(out)
}

// Decode decodes files that must be faultless.
func Decode(t testing.TB, options string, paths ...string) [][]Picture {
	t.Helper()
	pictures, complaints := Salvage(t, options, paths...)
	if complaints != "" {
		t.Fatalf("%s: %s", paths, complaints)
	}
	return pictures
}

// row is a line of ffmpeg's framemd5 or framecrc.
type row struct {
	dts, pts, size int
	hash           string
	key            bool
}

func rows(t testing.TB, path string) (list []row) {
	for line := range strings.Lines(string(read(t, path))) {
		r := row{key: !strings.Contains(line, "F=")} // flags are given unless they are those of a keyframe
		if _, err := fmt.Sscan(strings.ReplaceAll(line, ",", " "), new(int), &r.dts, &r.pts, new(int), &r.size, &r.hash); err == nil {
			list = append(list, r)
		}
	}
	return list
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Hashes leaves the times out.
func Hashes(pictures []Picture) (hashes []string) {
	for _, p := range pictures {
		hashes = append(hashes, p.Hash)
	}
	return hashes
}

// Stream is what a network camera might send.
type Stream struct {
	Codec    frame.Codec
	Packets  []frame.Packet // the first is shown at 0
	Pictures []Picture
}

// Period is the time between a [Stream]'s pictures.
const Period = 40 * time.Millisecond

// Frames is the length of a [Stream].
const Frames = 76

var (
	mu      sync.Mutex
	streams = map[frame.Codec]Stream{}
)

// Encoded returns a moving picture of 128x96 with a keyframe every 25 frames, and B-frames where the
// codec has them. Those of H.265 also reach across keyframes. Only H.264 is tagged, as full-range BT.709.
func Encoded(t testing.TB, codec frame.Codec) Stream {
	t.Helper()
	mu.Lock()
	defer mu.Unlock()
	s, ok := streams[codec]
	if !ok {
		s = encode(t, codec)
		streams[codec] = s
	}
	s.Packets = slices.Clone(s.Packets)
	return s
}

func encode(t testing.TB, codec frame.Codec) Stream {
	how := map[frame.Codec][2]string{
		frame.H264:  {"h264", "libx264 -preset veryfast -colorspace bt709 -color_range pc -x264-params bframes=3:b-adapt=0:keyint=25:scenecut=0"},
		frame.H265:  {"hevc", "libx265 -preset ultrafast -x265-params bframes=3:keyint=25:scenecut=0:open-gop=1:repeat-headers=1:info=0:log-level=none"},
		frame.MJPEG: {"mjpeg", "mjpeg -pix_fmt yuvj420p"},
	}[codec]
	path := filepath.Join(t.TempDir(), "stream")
	args := strings.Fields(fmt.Sprint("-v error -f lavfi -i testsrc2=s=128x96:r=25 -map 0 -frames:v ", Frames, " -c:v ", how[1]))
	testkit.Tool(t, "ffmpeg", append(args, "-f", "tee", "[f=rawvideo]"+path+"|[f=framecrc:avoid_negative_ts=disabled]"+path+".txt")...)
	s, data := Stream{Codec: codec, Pictures: Decode(t, "-f "+how[0], path)[0]}, read(t, path)
	for i := range s.Pictures {
		s.Pictures[i].Time = time.Duration(i) * Period
	}
	for _, r := range rows(t, path+".txt") {
		s.Packets = append(s.Packets, frame.Packet{Data: data[:r.size], PTS: time.Duration(r.pts) * Period, DTS: time.Duration(r.dts) * Period, Key: r.key})
		data = data[r.size:]
	}
	if len(s.Packets) != Frames || len(s.Pictures) != Frames || len(data) > 0 || s.Packets[0].PTS != 0 {
		t.Fatalf("ffmpeg made %d packets and %d pictures, and %d bytes more", len(s.Packets), len(s.Pictures), len(data))
	}
	return s
}
