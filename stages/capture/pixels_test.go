package capture

import (
	"bytes"
	"fmt"
	"image"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

// Random bytes go through rawvideoparse, which describes their rows in a GstVideoMeta.
func TestStridesAndOffsetsComeFromTheBuffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, pixel := range map[string]frame.Pixel{
		"rgb": frame.RGB, "bgr": frame.BGR, "rgba": frame.RGBA, "bgra": frame.BGRA, "rgbx": frame.RGBX, "bgrx": frame.BGRX,
		"gray8": frame.Gray8, "gray16-le": frame.Gray16, "nv12": frame.NV12, "nv21": frame.NV21, "i420": frame.I420,
		"yuy2": frame.YUY2, "uyvy": frame.UYVY, "y42b": frame.I422, "y444": frame.I444,
		"p010-10le": frame.P010, "i420-10le": frame.I420P10,
	} {
		for _, size := range []image.Point{{322, 8}, {404, 6}, {321, 241}, {1, 1}} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				var file, want []byte
				var strides, offsets []string
				for plane := range pixel.Planes() {
					rowBytes, rows := frame.Format{Pixel: pixel, Size: size}.Plane(plane)
					stride := rowBytes + 4 + random.IntN(40)
					file = append(file, make([]byte, random.IntN(100))...)
					strides, offsets = append(strides, fmt.Sprint(stride)), append(offsets, fmt.Sprint(len(file)))
					for range rows {
						for range stride {
							file = append(file, byte(random.Uint32()))
						}
						want = append(want, file[len(file)-stride:][:rowBytes]...)
					}
				}
				file = append(file, make([]byte, 200)...)
				path := save(t, filepath.Join(t.TempDir(), "raw"), file)
				got := play(t, GStreamer{Launch: fmt.Sprintf(
					"filesrc location=%q ! rawvideoparse format=%s width=%d height=%d frame-size=%d plane-strides=<%s> plane-offsets=<%s>",
					path, name, size.X, size.Y, len(file), strings.Join(strides, ","), strings.Join(offsets, ","))})
				if got.shots[0].Pixel != pixel || got.info.Copies != 0 {
					t.Errorf("got %s after %d copies, want %s as it is", got.shots[0].Format, got.info.Copies, pixel)
				}
				if pitch := fmt.Sprint(got.shots[0].pitch); pitch != strides[0] {
					t.Errorf("rows of %s bytes were copied to rows of %s", strides[0], pitch)
				}
				wantBytes(t, got.pixels(), want, 0)
			})
		}
	}
}

func TestFilesDecodeAsInFFmpeg(t *testing.T) {
	const x264, x265 = "-preset ultrafast ", "-c:v libx265 -preset ultrafast -x265-params log-level=none "
	for _, c := range []struct {
		file, size, options string
		pixel               frame.Pixel
		reference           string
		within, copies      int
	}{
		{"rgb.png", "322x30", "-frames 1 -pix_fmt rgb24", frame.RGB, "rgb24", 0, 0},
		{"grey.png", "322x30", "-frames 1 -pix_fmt gray", frame.Gray8, "gray", 0, 0},
		{"alpha.png", "33x17", "-frames 1 -vf format=rgba,colorchannelmixer=aa=0.5", frame.RGBA, "rgba", 0, 0},
		{"palette.png", "33x17", "-frames 1 -pix_fmt pal8", frame.RGB, "rgb24", 0, 0},
		{"grey16.png", "33x17", "-frames 1 -pix_fmt gray16be", frame.Gray16, "gray16le", 0, 1},
		{"rgb48.png", "33x17", "-frames 1 -pix_fmt rgb48be", frame.RGB, "rgb24", 2, 0},
		{"rgba64.png", "33x17", "-frames 1 -pix_fmt rgba64be", frame.RGBA, "rgba", 2, 0},
		{"greyalpha.png", "33x17", "-frames 1 -pix_fmt ya8", frame.RGBA, "rgba", 0, 0},
		{"mono.png", "33x17", "-frames 1 -pix_fmt monob", frame.Gray8, "gray", 0, 0},
		{"picture.bmp", "33x17", "-frames 1", frame.BGR, "bgr24", 0, 1},
		{"picture.ppm", "33x17", "-frames 1", frame.RGB, "rgb24", 0, 0},
		{"odd.jpg", "321x241", "-frames 1 -pix_fmt yuvj420p", frame.I420, "yuvj420p", 3, 0},
		{"404.mp4", "404x100", x264 + "-frames 3 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 1},
		{"1080.mp4", "1920x1080", x264 + "-frames 2 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"422.mkv", "98x50", x264 + "-frames 2 -pix_fmt yuv422p", frame.I422, "yuv422p", 0, 1},
		{"444.mkv", "97x51", x264 + "-frames 2 -pix_fmt yuv444p", frame.I444, "yuv444p", 0, 1},
		{"10bit.mp4", "98x66", x265 + "-frames 2 -pix_fmt yuv420p10le", frame.I420P10, "yuv420p10le", 0, 1},
		{"odd.webm", "321x241", "-c:v libvpx -frames 2 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 1},
		{"one.mp4", "64x48", "-frames 1 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"b-frames.mp4", "64x48", "-frames 51 -bf 3 -b_strategy 0 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"b-frames.mkv", "64x48", "-frames 51 -bf 3 -b_strategy 0 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"b-frames.ts", "64x48", "-frames 51 -bf 3 -b_strategy 0 -c:v libx264 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"b-frames.h264", "64x48", "-frames 51 -bf 3 -b_strategy 0 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"long-sound.mp4", "64x48:d=1", "-f lavfi -i sine=d=3:r=8000 -map 1 -map 0 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
		{"short-sound.mkv", "64x48:d=9", "-f lavfi -i sine=d=1:r=8000 -pix_fmt yuv420p", frame.I420, "yuv420p", 0, 0},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			path := encode(t, c.file, "testsrc=s="+c.size, c.options)
			got := play(t, File{Path: path})
			notes := strings.Join(got.info.Notes, "\n")
			if c.file == "picture.bmp" && strings.Contains(notes, "gdkpixbufdec") { // some builds rank it above libav
				c.pixel, c.reference, c.copies = frame.RGB, "rgb24", 0
			}
			if got.shots[0].Pixel != c.pixel || got.info.Copies != c.copies {
				t.Fatalf("got %s after %d copies, want %s after %d", got.shots[0].Format, got.info.Copies, c.pixel, c.copies)
			}
			wantBytes(t, got.pixels(), decode(t, path, c.reference), c.within)
			if !strings.Contains(notes, "decoded by") || strings.Count(notes, "videoconvert")+strings.Count(notes, "which copies") != c.copies {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}

func TestDeepPNGsAreRightOrRefused(t *testing.T) {
	path := encode(t, "%d.png", "testsrc=s=33x17:r=2", "-frames 3 -pix_fmt rgb48be")
	wantBytes(t, play(t, File{Path: path}).pixels(), decode(t, path, "rgb24"), 2)
	save(t, filepath.Join(filepath.Dir(path), "0.png"), greyPNG(t, tiny, 0))
	_, err := try(t, File{Path: path})
	wantError(t, err, "1.png", "16-bit")
}

func TestRotationTagsAreFollowed(t *testing.T) {
	// Untagged, the stored picture is BT.601, and one that is 640 high would be BT.709.
	plain := encode(t, "plain.mp4", "testsrc=s=640x48", "-frames 3 -pix_fmt yuv420p")
	for degrees, size := range map[int]image.Point{90: {48, 640}, 180: {640, 48}, 270: {48, 640}} {
		path := filepath.Join(t.TempDir(), "turned.mp4")
		ffmpeg(t, "-i", plain, "-c", "copy", "-metadata:s:v", fmt.Sprint("rotate=", degrees), path)
		got := play(t, File{Path: path})
		want := frame.Format{Pixel: frame.I420, Size: size, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}}
		if got.shots[0].Format != want || got.info.Copies != 1 {
			t.Fatalf("%d degrees: got %s after %d copies, want %s after 1", degrees, got.shots[0].Format, got.info.Copies, want)
		}
		wantText(t, strings.Join(got.info.Notes, "\n"), "videoflip")
		wantBytes(t, got.pixels(), decode(t, path, "yuv420p"), 0)
	}
}

func withOrientation(jpeg []byte, orientation int) []byte {
	exif := fmt.Sprintf("Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00%c\x00\x00\x00\x00\x00\x00", orientation)
	return slices.Concat(jpeg[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, []byte(exif), jpeg[2:])
}

func TestEachJPEGFollowsItsOwnEXIF(t *testing.T) {
	stored := encode(t, "stored.jpg", "testsrc=s=64x48", "-frames 1 -pix_fmt yuvj420p")
	dir := t.TempDir()
	var want [][]byte
	// The filters restate the EXIF standard's table of orientations.
	for i, filter := range []string{"null", "hflip", "hflip,vflip", "vflip", "transpose=0", "transpose=1", "transpose=3", "transpose=2"} {
		path := save(t, filepath.Join(dir, fmt.Sprint(i, ".jpg")), withOrientation(load(t, stored), i+1))
		want = append(want, ffmpeg(t, "-i", stored, "-vf", filter, "-f", "rawvideo", "-"))
		wantBytes(t, play(t, File{Path: path}).pixels(), want[i], 3)
	}
	save(t, filepath.Join(dir, "8.jpg"), load(t, stored))
	wantBytes(t, play(t, File{Path: filepath.Join(dir, "%d.jpg")}).pixels(), bytes.Join(append(want, want[0]), nil), 3)
}

// joined makes one H.264 stream of five frames at each size.
func joined(t *testing.T, sizes ...string) (path string, pixels []byte) {
	var stream []byte
	for _, size := range sizes {
		part := encode(t, "part.h264", "testsrc=s="+size, "-frames 5 -preset veryfast -pix_fmt yuv420p")
		stream, pixels = append(stream, load(t, part)...), append(pixels, decode(t, part, "yuv420p")...)
	}
	return save(t, filepath.Join(t.TempDir(), "joined.h264"), stream), pixels
}

func TestTheSizeMayChangeInMidStream(t *testing.T) {
	path, want := joined(t, "640x360", "480x360", "1280x720")
	got := play(t, File{Path: path})
	wantBytes(t, got.pixels(), want, 0)
	for i, s := range got.shots {
		if size := []image.Point{{640, 360}, {480, 360}, {1280, 720}}[i/5]; s.Size != size {
			t.Errorf("frame %d is %v, want %v", i, s.Size, size)
		}
	}
}
