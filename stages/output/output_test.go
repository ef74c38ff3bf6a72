package output_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/output"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var oddSize = image.Pt(33, 7)

func saving(s output.Images, pictures ...rig.Picture) *pipeline.Graph {
	g := pipeline.New()
	g.Add("save", s, g.Add("in", rig.Source{Pictures: pictures, Pad: 6}))
	return g
}

func noise(p frame.Pixel) rig.Picture { return rig.Noise(frame.Format{Pixel: p, Size: oddSize}, 1) }

// green is (32, 192, 64) in limited-range BT.601.
func green() rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.I420, Size: oddSize, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}})
	for i, value := range []byte{127, 95, 67} {
		p.Planes[i] = bytes.Repeat([]byte{value}, len(p.Planes[i]))
	}
	return p
}

func decode(t *testing.T, path, pixels string) []byte {
	t.Helper()
	return testkit.Tool(t, "ffmpeg", "-v", "error", "-i", path, "-f", "rawvideo", "-pix_fmt", pixels, "-")
}

func names(t *testing.T, dir string) (list []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		list = append(list, e.Name())
	}
	return list
}

func TestAPNGHoldsEverySample(t *testing.T) {
	for pixel, ffmpegName := range map[frame.Pixel]string{
		frame.Gray8: "gray", frame.Gray16: "gray16le", frame.RGB: "rgb24", frame.RGBA: "rgba", frame.BGR: "bgr24", frame.BGRA: "bgra",
	} {
		t.Run(pixel.String(), func(t *testing.T) {
			path, in := filepath.Join(t.TempDir(), "a.png"), noise(pixel)
			rig.Run(t, saving(output.Images{Path: path}, in))
			if !bytes.Equal(decode(t, path, ffmpegName), in.Planes[0]) {
				t.Error("ffmpeg reads other samples than were written")
			}
		})
	}
}

func TestYUVIsSavedInItsColoursFromEveryMemory(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for i, memory := range rig.Memories {
			path := filepath.Join(t.TempDir(), []string{"a.png", "a.JPG"}[i%2])
			g := &pipeline.Graph{Backend: b}
			g.Add("save", output.Images{Path: path}, g.Add("in", rig.Source{Pictures: []rig.Picture{green()}}).In(memory))
			rig.Run(t, g)
			data, _ := os.ReadFile(path)
			got, _, err := image.Decode(bytes.NewReader(data)) // a GPU's host need not have ffmpeg
			if err != nil || got.Bounds().Size() != oddSize {
				t.Fatalf("%s: %s is not a picture of %v: %v", memory, path, oddSize, err)
			}
			for i := range oddSize.X * oddSize.Y {
				red, green, blue, _ := got.At(i%oddSize.X, i/oddSize.X).RGBA()
				for _, d := range []int{int(red>>8) - 32, int(green>>8) - 192, int(blue>>8) - 64} {
					if d < -3 || d > 3 {
						t.Fatalf("%s: pixel %d of %s is %d levels off", memory, i, path, d)
					}
				}
			}
		}
	})
}

func TestALowerQualityMakesASmallerJPEG(t *testing.T) {
	var sizes []int
	for _, quality := range []int{10, 0} {
		path := filepath.Join(t.TempDir(), "a.jpg")
		rig.Run(t, saving(output.Images{Path: path, Quality: quality}, noise(frame.RGBA)))
		data, _ := os.ReadFile(path)
		sizes = append(sizes, len(data))
	}
	if sizes[0] == 0 || sizes[0] >= sizes[1] {
		t.Errorf("quality 10 and the default give %v bytes", sizes)
	}
}

func TestNumPyReadsTheArrays(t *testing.T) {
	tensor := func(l frame.Layout, d frame.DType) rig.Picture {
		return rig.Noise(frame.Format{Pixel: frame.Tensor, Size: oddSize, Tensor: frame.TensorLayout{Channels: 3, Layout: l, DType: d}}, 2)
	}
	pictures := []rig.Picture{
		noise(frame.Gray8), noise(frame.Gray16), noise(frame.RGB), noise(frame.BGR), noise(frame.RGBA),
		tensor(frame.NCHW, frame.Float32), tensor(frame.NHWC, frame.Float16), tensor(frame.NHWC, frame.Uint8),
	}
	kinds := []string{
		"uint8 (7, 33)", "uint16 (7, 33)", "uint8 (7, 33, 3)", "uint8 (7, 33, 3)", "uint8 (7, 33, 4)",
		"float32 (1, 3, 7, 33)", "float16 (1, 7, 33, 3)", "uint8 (1, 7, 33, 3)",
	}
	dir := t.TempDir()
	rig.Run(t, saving(output.Images{Path: dir + "/%d.npy"}, pictures...))
	const script = `
import numpy, pathlib, sys
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    a = numpy.load(path)
    print(a.dtype, a.shape, a.tobytes().hex())`
	lines := slices.Collect(strings.Lines(string(testkit.Tool(t, "/usr/bin/python3", "-c", script, dir))))
	if len(lines) != len(pictures) {
		t.Fatalf("%d formats in a row gave the files %q", len(pictures), names(t, dir))
	}
	for i, line := range lines {
		if want := fmt.Sprintf("%s %x\n", kinds[i], pictures[i].Planes[0]); line != want {
			t.Errorf("%s: got %.50s, want %.50s", pictures[i].Format, line, want)
		}
	}
}

func TestFileNames(t *testing.T) {
	const odd = `my clip (1) ! it's "é" 50%#`
	for pattern, want := range map[string][]string{
		"%05d.png":        {"00000.png", "00001.png"},
		"%3d.png":         {"000.png", "001.png"},
		"last.png":        {"last.png"},
		"50%%done %d.png": {"50%done 0.png", "50%done 1.png"},
		"%s %d.png":       {"%s 0.png", "%s 1.png"},
		odd + ".png":      {odd + ".png"},
		odd + "%02d.png":  {odd + "00.png", odd + "01.png"},
	} {
		dir := filepath.Join(t.TempDir(), "100%done", "new")
		rig.Run(t, saving(output.Images{Path: filepath.Join(dir, pattern)}, noise(frame.Gray8), noise(frame.Gray8)))
		if got := names(t, dir); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", pattern, got, want)
		}
	}
}

func TestWithoutACounterTheLastFrameStays(t *testing.T) {
	path, last := filepath.Join(t.TempDir(), "a.png"), rig.Noise(noise(frame.Gray8).Format, 9)
	rig.Run(t, saving(output.Images{Path: path}, noise(frame.Gray8), last))
	if !bytes.Equal(decode(t, path, "gray"), last.Planes[0]) {
		t.Error("the file is not the last frame")
	}
}

func TestWhatCannotBeSavedIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/file", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	tensor := rig.NewPicture(frame.Format{Pixel: frame.Tensor, Size: oddSize, Tensor: frame.TensorLayout{Channels: 3}})
	for _, c := range []struct {
		path, want string
		planned    bool
	}{
		{"a.bmp", "must end in .png, .jpg or .npy", false},
		{"%d-%d.npy", "has 2 counters", false},
		{"a.png", "a tensor is not a picture", false},
		{"file/a.npy", "file/a.npy: not a directory", true},
	} {
		err := saving(output.Images{Path: filepath.Join(dir, c.path)}, tensor).Run(t.Context())
		if _, problems := errors.AsType[pipeline.Problems](err); problems == c.planned ||
			!strings.HasPrefix(fmt.Sprint(err), "save: ") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gives %T: %v", c.path, err, err)
		}
	}
	if got := names(t, dir); len(got) != 1 {
		t.Errorf("the failures left %q", got)
	}
}

func TestDiscardTakesEachInputOnItsOwnWithoutACopy(t *testing.T) {
	g := pipeline.New()
	pictures := []rig.Picture{green()}
	g.Add("end", output.Discard{}, g.Add("a", rig.Source{Pictures: pictures, Frames: 3}), g.Add("b", rig.Source{Pictures: pictures, Frames: 8}))
	stats := rig.Run(t, g)
	for i, want := range []uint64{3, 8} {
		if e := stats.Edges[i]; e.Frames != want || e.Copied != 0 {
			t.Errorf("%s brought %d frames with %d copies, want %d with none", e.From, e.Frames, e.Copied, want)
		}
	}
}
