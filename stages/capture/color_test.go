package capture

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

var green = []byte{0x20, 0xc0, 0x40}

// greenAs is an ffmpeg source of that colour. It starts from RGB, so it is rounded only once.
func greenAs(size, pixel, matrix, span string) string {
	return fmt.Sprintf("color=0x20C040:s=%s,format=rgb24,scale=out_color_matrix=%s:out_range=%s:flags=accurate_rnd,format=%s", size, matrix, span, pixel)
}

// throughGraph converts each source to RGB, all in one graph, and returns their frames.
func throughGraph(t *testing.T, sources ...pipeline.Source) [][]shot {
	t.Helper()
	g := pipeline.New()
	g.Backend = pipeline.CPU
	shots := make([][]shot, len(sources))
	for i, s := range sources {
		rgb := g.Add(fmt.Sprint("rgb", i), cuda.Convert{Format: frame.RGB}, g.Add(fmt.Sprint("source", i), s))
		g.Add(fmt.Sprint("sink", i), pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
			shots[i] = append(shots[i], snap(f))
			return nil
		}), rgb)
	}
	if err := g.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return shots
}

func wantGreen(t *testing.T, s pipeline.Source) {
	t.Helper()
	pixels := throughGraph(t, s)[0][0].pixels
	wantBytes(t, pixels[:3], green, 3)
	wantBytes(t, pixels[len(pixels)-3:], green, 3)
}

func TestTaggedColoursAreRight(t *testing.T) {
	for _, matrix := range []string{"smpte170m", "bt709"} {
		for _, span := range []string{"tv", "pc"} {
			for tags, options := range map[string]string{
				"matrix": "",
				"all":    fmt.Sprintf(" -color_primaries %s -color_trc %[1]s", matrix),
			} {
				t.Run(strings.Join([]string{matrix, span, tags}, "-"), func(t *testing.T) {
					t.Parallel()
					mp4 := encode(t, "a.mp4", greenAs("1280x720", "yuv420p", matrix, span),
						fmt.Sprintf("-frames 1 -preset ultrafast -colorspace %s -color_range %s%s", matrix, span, options))
					mkv := filepath.Join(t.TempDir(), "a.mkv")
					ffmpeg(t, "-i", mp4, "-c", "copy", mkv)
					wantGreen(t, File{Path: mp4})
					wantGreen(t, File{Path: mkv})
				})
			}
		}
	}
}

func TestOtherEncodingsKeepTheirColours(t *testing.T) {
	const x265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none "
	const all709 = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 "
	for _, c := range []struct{ file, source, options string }{
		{"420.avi", greenAs("1280x720", "yuvj420p", "bt601", "pc"), "-c:v mjpeg"},
		{"422.avi", greenAs("1280x720", "yuvj422p", "bt601", "pc"), "-c:v mjpeg"},
		{"444.mkv", greenAs("1280x720", "yuvj444p", "bt601", "pc"), "-c:v mjpeg"},
		{"422.mov", greenAs("98x50", "yuvj422p", "bt601", "pc"), "-c:v mjpeg"},
		{"444.jpg", greenAs("321x241", "yuvj444p", "bt601", "pc"), ""},
		{"422.jpg", greenAs("322x241", "yuvj422p", "bt601", "pc"), ""},
		{"10bit.mp4", greenAs("128x72", "yuv420p10le", "bt709", "tv"), x265 + all709},
		{"10bit-full.mp4", greenAs("128x72", "yuv420p10le", "bt709", "pc"), x265 + all709 + "-color_range pc"},
		{"2020.mkv", greenAs("128x72", "yuv420p10le", "bt2020", "tv"), x265 + "-colorspace bt2020nc"},
		{"10bit-422.mkv", greenAs("128x72", "yuv422p10le", "bt709", "pc"), all709 + "-color_range pc"},
		{"range-alone.mp4", greenAs("128x72", "yuvj420p", "bt601", "pc"), ""},
		{"range-alone.mkv", greenAs("128x72", "yuvj420p", "bt601", "pc"), ""},
		{"full.webm", greenAs("128x72", "yuv420p", "bt709", "pc"), all709 + "-color_range pc"},
		{"full-vp9.mp4", greenAs("128x72", "yuv420p", "bt709", "pc"), all709 + "-color_range pc -c:v libvpx-vp9"},
		{"untagged-small.mp4", greenAs("128x576", "yuv420p", "bt601", "tv"), ""},
		{"untagged-large.mp4", greenAs("128x578", "yuv420p", "bt709", "tv"), ""},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			wantGreen(t, File{Path: encode(t, c.file, c.source, "-frames 1 "+c.options)})
		})
	}
}

func TestATagInTheContainerAloneCounts(t *testing.T) {
	bare := encode(t, "bare.mp4", greenAs("128x72", "yuv420p", "bt709", "tv"), "-frames 1")
	path := filepath.Join(t.TempDir(), "tagged.mp4")
	ffmpeg(t, "-i", bare, "-c", "copy", "-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", path)
	wantGreen(t, File{Path: path})
}

func TestAWrongTagCanBeOverridden(t *testing.T) {
	for _, pixel := range []string{"yuv420p", "yuv444p10le"} { // the second goes through videoconvert
		path := encode(t, "wrong.mkv", greenAs("128x72", pixel, "bt709", "pc")+",setrange=tv", "-frames 1 -colorspace smpte170m")
		if got := play(t, File{Path: path}).shots[0].Color; got != (frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}) {
			t.Fatalf("the file is tagged %v", got)
		}
		wantGreen(t, File{Path: path, Common: Common{ColorMatrix: frame.BT709, ColorRange: frame.FullRange}})
	}
}

func TestTwoMatricesAtOnce(t *testing.T) {
	a := File{Path: encode(t, "a.mp4", "testsrc=s=64x48", "-frames 9 -pix_fmt yuv420p -colorspace smpte170m")}
	b := File{Path: encode(t, "b.mp4", "testsrc=s=64x48", "-frames 9 -pix_fmt yuv420p -colorspace bt709")}
	both := throughGraph(t, a, b)
	for i, s := range []File{a, b} {
		wantBytes(t, showing{shots: both[i]}.pixels(), showing{shots: throughGraph(t, s)[0]}.pixels(), 0)
	}
	if string(both[0][0].pixels) == string(both[1][0].pixels) {
		t.Error("the same samples gave the same colours under both matrices")
	}
}

func TestAGraphFollowsSizeChanges(t *testing.T) {
	path, _ := joined(t, "640x360", "480x360", "1280x720")
	shots := throughGraph(t, File{Path: path})[0]
	if len(shots) != 15 {
		t.Fatalf("got %d frames, want 15", len(shots))
	}
	for i, s := range shots {
		if want := []int{640, 480, 1280}[i/5]; s.Size.X != want {
			t.Errorf("frame %d is %d wide, want %d", i, s.Size.X, want)
		}
	}
}

func TestHDRGetsAWarning(t *testing.T) {
	for transfer, hdr := range map[string]bool{"smpte2084": true, "arib-std-b67": true, "bt2020-10": false} {
		got := play(t, File{Path: encode(t, "hdr.mp4", "testsrc=s=128x72", "-frames 1 -pix_fmt yuv420p10le -c:v libx265 "+
			"-preset ultrafast -x265-params log-level=none -colorspace bt2020nc -color_primaries bt2020 -color_trc "+transfer)})
		if strings.Contains(got.log, "HDR") != hdr || strings.Contains(fmt.Sprint(got.info.Notes), "HDR") != hdr {
			t.Errorf("%s: the log is %q and the notes are %q", transfer, got.log, got.info.Notes)
		}
	}
}
