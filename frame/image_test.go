package frame_test

import (
	"fmt"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

// FFmpeg encodes patches of known colours, so that it is the judge of layouts and matrices.
func TestImageHasTheRightColours(t *testing.T) {
	const patch = 16
	size := image.Pt(3*patch-1, 2*patch-1)
	colors := [2][3]color.NRGBA{{{220, 30, 40, 255}, {20, 200, 60, 255}, {30, 50, 230, 255}}, {{0, 0, 0, 255}, {255, 255, 255, 255}, {200, 170, 90, 255}}}
	var raw []byte
	for i := range 3 * patch * 2 * patch {
		c := colors[i/(3*patch)/patch][i%(3*patch)/patch]
		raw = append(raw, c.R, c.G, c.B)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in"), raw, 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"-v", "error", "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", fmt.Sprintf("%dx%d", 3*patch, 2*patch), "-i", filepath.Join(dir, "in")}
	var formats []frame.Format
	for pixel, name := range map[frame.Pixel]string{
		frame.RGB: "rgb24", frame.BGR: "bgr24", frame.RGBA: "rgba", frame.BGRA: "bgra", frame.RGBX: "rgb0", frame.BGRX: "bgr0",
		frame.NV12: "nv12", frame.NV21: "nv21", frame.I420: "yuv420p", frame.I422: "yuv422p", frame.I444: "yuv444p",
		frame.YUY2: "yuyv422", frame.UYVY: "uyvy422", frame.P010: "p010le", frame.I420P10: "yuv420p10le",
	} {
		for _, c := range []frame.Color{
			{Matrix: frame.BT601, Range: frame.LimitedRange}, {Matrix: frame.BT601, Range: frame.FullRange},
			{Matrix: frame.BT709, Range: frame.LimitedRange}, {Matrix: frame.BT2020, Range: frame.FullRange},
		} {
			filter := fmt.Sprintf("scale=flags=neighbor+accurate_rnd:out_color_matrix=%s:out_range=%s", c.Matrix, c.Range)
			args = append(args, "-vf", filter, "-pix_fmt", name, "-f", "rawvideo", filepath.Join(dir, fmt.Sprint(len(formats))))
			formats = append(formats, frame.Format{Pixel: pixel, Size: image.Pt(3*patch, 2*patch), Color: c})
		}
	}
	testkit.Tool(t, "ffmpeg", args...)
	for n, format := range formats {
		data, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(n)))
		if err != nil {
			t.Fatal(err)
		}
		f := &frame.Frame{Format: format}
		for i := range format.Pixel.Planes() {
			rowBytes, rows := format.Plane(i)
			f.Planes[i], data = frame.Plane{Data: data[:rowBytes*rows], Pitch: rowBytes}, data[rowBytes*rows:]
		}
		f.Format.Size = size // odd, with padding
		img, err := f.Image()
		if err != nil || img.Bounds().Size() != size {
			t.Fatal(format, err)
		}
		for i := range size.X * size.Y {
			x, y := i%size.X, i/size.X
			got, want := img.At(x, y).(color.NRGBA), colors[y/patch][x/patch]
			off := []int{int(got.R) - int(want.R), int(got.G) - int(want.G), int(got.B) - int(want.B)}
			if slices.Min(off) < -3 || slices.Max(off) > 3 || got.A != 255 { // FFmpeg may be a level low in both Y and U
				t.Errorf("%s: (%d, %d) is %v, want %v", format, x, y, got, want)
				break
			}
		}
	}
}

func TestImageKeepsGreyAndAlphaAndRefusesWhatItCannotRead(t *testing.T) {
	for pixel, want := range map[frame.Pixel]color.Color{
		frame.Gray8: color.Gray{1}, frame.Gray16: color.Gray16{0x0201}, frame.BGRA: color.NRGBA{3, 2, 1, 4}, frame.RGBX: color.NRGBA{1, 2, 3, 255},
		frame.Tensor: nil, frame.YUY2: nil, // which lacks its Color
	} {
		f := &frame.Frame{Format: frame.Format{Pixel: pixel, Size: image.Pt(1, 1)}}
		if _, err := f.Image(); err == nil {
			t.Errorf("%s was read without Data", pixel)
		}
		f.Planes[0].Data = []byte{1, 2, 3, 4}
		img, err := f.Image()
		clear(f.Planes[0].Data)
		if (err != nil) != (want == nil) || err == nil && img.At(0, 0) != want {
			t.Errorf("%s gives %v and %v, want %v", pixel, img, err, want)
		}
	}
}
