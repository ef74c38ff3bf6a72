package blackbox_test

import (
	"encoding/binary"
	"image"
	"image/color"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

func wantColor(t *testing.T, what any, p rig.Picture, x, y int, want color.Color) {
	t.Helper()
	img, err := p.Frame().Image()
	if err != nil {
		t.Fatal(err)
	}
	got, goal := color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA), color.NRGBAModel.Convert(want).(color.NRGBA)
	if max(math.Abs(float64(got.R)-float64(goal.R)), math.Abs(float64(got.G)-float64(goal.G)), math.Abs(float64(got.B)-float64(goal.B))) > 4 {
		t.Errorf("%v: %s has %v at (%d, %d), want %v", what, p.Format, got, x, y, goal)
	}
}

// withoutHuffmanTables is a JPEG as a USB camera sends it.
func withoutHuffmanTables(file []byte) []byte {
	for at := 2; file[at+1] != 0xda; {
		if end := at + 2 + int(binary.BigEndian.Uint16(file[at+2:])); file[at+1] == 0xc4 {
			file = slices.Delete(file, at, end)
		} else {
			at = end
		}
	}
	return file
}

func TestCompressedImagesKeepTheirColours(t *testing.T) {
	// ffmpeg makes a picture that is green but for its lower right, in several formats at once.
	dir := t.TempDir()
	args := []string{"-v", "error", "-f", "lavfi", "-i", "color=0x20C040:s=66x50,format=rgb24[a];color=0xC02080:s=34x18,format=rgb24[b];[a][b]overlay=32:32:format=rgb,format=rgb24,crop=65:49:0:0"}
	for _, name := range []string{"yuvj420p.jpg", "yuvj422p.jpg", "yuvj444p.jpg", "rgb24.png", "rgba.png", "rgb48be.png", "gray.png", "gray16be.png"} {
		if filepath.Ext(name) == ".jpg" {
			args = append(args, "-huffman", "default", "-q:v", "1")
		}
		args = append(args, "-frames:v", "1", "-pix_fmt", name[:len(name)-4], filepath.Join(dir, name))
	}
	testkit.Tool(t, "ffmpeg", args...)
	file := func(name string) []byte { return bytesOf(t, filepath.Join(dir, name)) }
	green, pink := color.NRGBA{0x20, 0xc0, 0x40, 255}, color.NRGBA{0xc0, 0x20, 0x80, 255}
	colors := [2]color.Color{green, pink}
	grays := [2]color.Color{color.GrayModel.Convert(green), color.GrayModel.Convert(pink)}
	depthHeader, _ := binary.Append(nil, binary.LittleEndian, [3]float32{0, 10100, -1009})
	cases := []struct {
		label  string
		data   []byte
		pixel  frame.Pixel
		colors [2]color.Color
	}{
		{"rgb8; jpeg compressed bgr8", file("yuvj420p.jpg"), frame.I420, colors},
		{"jpeg", withoutHuffmanTables(file("yuvj420p.jpg")), frame.I420, colors},
		{"mjpeg", file("yuvj422p.jpg"), frame.I422, colors},
		{"jpg", file("yuvj444p.jpg"), frame.I444, colors},
		{"bgr8; png compressed bgr8", file("rgb24.png"), frame.RGB, colors},
		{"rgb8; png compressed rgb8", file("rgb24.png"), frame.RGB, [2]color.Color{color.NRGBA{0x40, 0xc0, 0x20, 255}, color.NRGBA{0x80, 0x20, 0xc0, 255}}},
		{"png", file("rgba.png"), frame.RGBA, colors},
		{"rgb16; png compressed bgr16", file("rgb48be.png"), frame.RGB, colors},
		{"mono8; png compressed ", file("gray.png"), frame.Gray8, grays},
		{"mono16; png compressed ", file("gray16be.png"), frame.Gray16, grays},
		{"16UC1; compressedDepth png", slices.Concat(depthHeader, file("gray16be.png")), frame.Gray16, grays},
		{"bayer_gbrg8; png compressed ", file("gray.png"), frame.Bayer(frame.GBRG, 8), [2]color.Color{}},
		{"32FC1; compressedDepth png", slices.Concat(depthHeader, file("gray16be.png")), frame.Tensor, [2]color.Color{}},
	}
	b := &bag{}
	for i, c := range cases {
		b.Messages = append(b.Messages, bagged("/cam/image_raw/compressed", "CompressedImage", time.Duration(i)*time.Second, map[string]any{"format": c.label, "data": c.data}))
	}
	writeBags(t, b)
	frames := playClean(t, blackbox.Replay{Path: b.Path}, len(cases)).frames
	for i, c := range cases {
		if f := frames[i].Format; f.Pixel != c.pixel || f.Size != image.Pt(65, 49) {
			t.Errorf("%q gives %s", c.label, f)
		} else if c.colors[0] != nil {
			wantColor(t, c.label, frames[i], 3, 3, c.colors[0])
			wantColor(t, c.label, frames[i], 3, 48, c.colors[0])
			wantColor(t, c.label, frames[i], 61, 48, c.colors[1])
		}
	}
	if !slices.Equal(frames[11].Planes[0], frames[8].Planes[0]) {
		t.Error("a mosaic's samples have changed")
	}
	stored := float32(binary.LittleEndian.Uint16(frames[9].Planes[0]))
	if got, want := math.Float32frombits(binary.LittleEndian.Uint32(frames[12].Planes[0])), 10100/(stored+1009); got != want {
		t.Errorf("the depth is %v, want %v", got, want)
	}
}

func TestAJPEGBlackBoxComesBackInTheRecordedFormat(t *testing.T) {
	// Each format's bytes for (32, 192, 64), which is 144, 88, 64 in BT.709 of limited range.
	patterns := map[frame.Pixel][][]byte{
		frame.RGB: {{32, 192, 64}}, frame.BGR: {{64, 192, 32}}, frame.RGBA: {{32, 192, 64, 255}}, frame.BGRX: {{64, 192, 32, 255}}, frame.Gray8: {{99}},
		frame.NV12: {{144}, {88, 64}}, frame.NV21: {{144}, {64, 88}}, frame.YUY2: {{144, 88, 144, 64}}, frame.UYVY: {{88, 144, 64, 144}},
		frame.I420: {{144}, {88}, {64}}, frame.I422: {{144}, {88}, {64}}, frame.I444: {{144}, {88}, {64}},
	}
	var source rig.Source
	for pixel, planes := range patterns {
		f := frame.Format{Pixel: pixel, Size: image.Pt(19, 11)}
		if pixel.IsYUV() {
			f.Color = frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}
		}
		p := rig.NewPicture(f)
		for i, pattern := range planes {
			p.Planes[i] = slices.Repeat(pattern, len(p.Planes[i])/len(pattern))
		}
		source.Pictures = append(source.Pictures, p)
	}
	for i, got := range playClean(t, blackbox.Replay{Path: flyOne(t, blackbox.Blackbox{Codec: blackbox.JPEG}, source)}, len(patterns)).frames {
		want := source.Pictures[i]
		near := func(a, b byte) bool { return max(a, b)-min(a, b) <= 2 }
		if got.Format != want.Format || !slices.EqualFunc(slices.Concat(got.Planes...), slices.Concat(want.Planes...), near) {
			t.Errorf("%s comes back as %s %v", want.Format, got.Format, got.Planes)
		}
	}
}
