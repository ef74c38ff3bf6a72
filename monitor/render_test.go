package monitor

import (
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func expectColor(t *testing.T, picture image.Image, x, y int, want [3]int, within int) {
	t.Helper()
	r, g, b, _ := picture.At(x, y).RGBA()
	for i, got := range [...]uint32{r >> 8, g >> 8, b >> 8} {
		if d := int(got) - want[i]; max(d, -d) > within {
			t.Errorf("(%d, %d) is %d, %d, %d, want %v", x, y, r>>8, g>>8, b>>8, want)
			return
		}
	}
}

func rendered(t *testing.T, p rig.Picture, size image.Point, remark string) image.Image {
	t.Helper()
	picture, said, err := render(p.Frame())
	if err != nil || picture.Bounds().Size() != size || !strings.Contains(said, remark) {
		t.Fatalf("%s: %v; want %v and %q, got %v and %q", p.Format, err, size, remark, picture.Bounds(), said)
	}
	return picture
}

func TestLargeFramesFromFFmpegShrinkAndKeepTheirColours(t *testing.T) {
	t.Parallel()
	for pixel, name := range map[frame.Pixel]string{
		frame.BGR: "bgr24", frame.RGBA: "rgba", frame.NV12: "nv12", frame.I420: "yuv420p",
		frame.YUY2: "yuyv422", frame.P010: "p010le", frame.I420P10: "yuv420p10le",
	} {
		raw := testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=0x20C040:s=2002x26,format=rgb24,drawbox=x=1000:y=12:c=0xD02080:t=fill",
			"-frames:v", "1", "-pix_fmt", name, "-f", "rawvideo", "-")
		p := rig.NewPicture(frame.Format{Pixel: pixel, Size: image.Pt(2002, 26), Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}})
		for _, plane := range p.Planes {
			raw = raw[copy(plane, raw):]
		}
		t.Run(name, func(t *testing.T) {
			picture := rendered(t, p, image.Pt(668, 9), "")
			expectColor(t, picture, 328, 8, [3]int{0x20, 0xc0, 0x40}, 4)
			expectColor(t, picture, 667, 1, [3]int{0x20, 0xc0, 0x40}, 4)
			expectColor(t, picture, 338, 6, [3]int{0xd0, 0x20, 0x80}, 4)
			expectColor(t, picture, 667, 8, [3]int{0xd0, 0x20, 0x80}, 4)
		})
	}
}

func TestEveryFormatRendersAtAwkwardSizes(t *testing.T) {
	t.Parallel()
	for pixel := frame.RGB; int(pixel) < len(pixel.Choices()); pixel++ {
		for _, size := range []image.Point{{1, 1}, {3, 5}, {961, 1}, {1, 1925}, {3843, 3}} {
			format := frame.Format{Pixel: pixel, Size: size, Color: frame.Color{Matrix: frame.BT709, Range: frame.FullRange}, Tensor: frame.TensorLayout{Channels: 3}}
			picture, _, err := render(rig.Noise(format, byte(pixel)).Frame())
			if err != nil || picture.Bounds().Empty() || !picture.Bounds().In(image.Rect(0, 0, maxSide, maxSide)) {
				t.Errorf("%s: %v", format, err)
			}
		}
	}
}

func TestRawSamplesGetTheColoursThatTheirPatternNames(t *testing.T) {
	levels := map[byte]int{'r': 200, 'g': 100, 'b': 50}
	for pattern := frame.RGGB; pattern <= frame.GBRG; pattern++ {
		for _, bits := range []int{8, 12} {
			p := rig.NewPicture(frame.Format{Pixel: frame.Bayer(pattern, bits), Size: image.Pt(4, 4)})
			for i := range 16 {
				if level := levels[pattern.String()[i/4%2*2+i%2]]; bits == 8 {
					p.Planes[0][i] = byte(level)
				} else {
					binary.LittleEndian.PutUint16(p.Planes[0][2*i:], uint16(level*16))
				}
			}
			expectColor(t, rendered(t, p, image.Pt(2, 2), "raw"), 1, 1, [3]int{200, 100, 50}, 0)
		}
	}
}

func TestNumbersAreStretchedFromBlackToWhite(t *testing.T) {
	of := func(f frame.Format, numbers any) rig.Picture {
		f.Size = image.Pt(3, 1)
		p := rig.NewPicture(f)
		if _, err := binary.Encode(p.Planes[0], binary.LittleEndian, numbers); err != nil {
			t.Fatal(err)
		}
		return p
	}
	tensor := func(channels int, l frame.Layout, d frame.DType) frame.Format {
		return frame.Format{Pixel: frame.Tensor, Tensor: frame.TensorLayout{Channels: channels, Layout: l, DType: d}}
	}
	nan, grays, colors := float32(math.NaN()), [3][3]int{{}, {51, 51, 51}, {255, 255, 255}}, [3][3]int{{255, 0, 0}, {0, 51, 0}, {0, 255, 51}}
	for _, c := range []struct {
		picture rig.Picture
		remark  string
		want    [3][3]int
	}{
		{of(frame.Format{Pixel: frame.Gray16}, []uint16{7000, 7100, 7500}), "black is 7000 and white is 7500", grays},
		{of(frame.Format{Pixel: frame.Gray16}, []uint16{9, 9, 9}), "every value is 9", [3][3]int{}},
		{of(tensor(1, frame.NCHW, frame.Float16), []uint16{0xbc00, 0, 0x4400}), "black is -1 and white is 4", grays},
		{of(tensor(1, frame.NCHW, frame.Float32), []float32{2, nan, 3}), "magenta", [3][3]int{{}, {255, 0, 255}, {255, 255, 255}}},
		{of(tensor(3, frame.NCHW, frame.Float32), []float32{5, 0, 0, 0, 1, 5, 0, 0, 1}), "red, green and blue", colors},
		{of(tensor(3, frame.NHWC, frame.Float32), []float32{5, 0, 0, 0, 1, 0, 0, 5, 1}), "red, green and blue", colors},
		{of(tensor(2, frame.NHWC, frame.Uint8), []uint8{10, 99, 20, 99, 30, 99}), "first channel", [3][3]int{{10, 10, 10}, {20, 20, 20}, {30, 30, 30}}},
	} {
		picture := rendered(t, c.picture, image.Pt(3, 1), c.remark)
		for x, want := range c.want {
			expectColor(t, picture, x, 0, want, 0)
		}
	}
}

// BenchmarkPreview times what a picture costs away from the pipeline's threads.
func BenchmarkPreview(b *testing.B) {
	p := rig.NewPicture(frame.Format{Pixel: frame.NV12, Size: image.Pt(1920, 1080), Color: frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}})
	for _, plane := range p.Planes {
		for i := range plane {
			plane[i] = byte(i / 5)
		}
	}
	for f := p.Frame(); b.Loop(); {
		picture, _, err := render(f)
		if err != nil || jpeg.Encode(io.Discard, picture, &jpeg.Options{Quality: previewQuality}) != nil {
			b.Fatal(err)
		}
	}
}
