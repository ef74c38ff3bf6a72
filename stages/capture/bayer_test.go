package capture

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/v4l2"
)

func TestBayerSourcesLayTheColoursOutAsNamed(t *testing.T) {
	size := image.Pt(34, 6) // whose rows GStreamer pads
	for pattern := frame.RGGB; pattern <= frame.GBRG; pattern++ {
		want := frame.Format{Pixel: frame.Bayer(pattern, 8), Size: size}
		samples := make([]byte, size.X*size.Y)
		for i := range samples {
			if pattern.String()[i/size.X%2*2+i%2] == 'r' {
				samples[i] = 255
			}
		}
		launch := fmt.Sprintf("videotestsrc pattern=red num-buffers=1 ! video/x-raw,width=34,height=6 ! rgb2bayer ! video/x-bayer,format=%s", pattern)
		for _, got := range []shot{
			play(t, GStreamer{Launch: launch}).shots[0],
			play(t, Test{Format: want.Pixel, Size: size, Frames: 1, Pattern: Red, Live: notLive}).shots[0],
		} {
			if got.Format != want {
				t.Fatalf("got %s, want %s", got.Format, want)
			}
			wantBytes(t, got.pixels, samples, 0)
		}
	}
}

func TestDeepBayerComesFromAFragment(t *testing.T) {
	want := rig.Noise(frame.Format{Pixel: frame.Bayer(frame.GRBG, 12), Size: image.Pt(34, 6)}, 1)
	path := filepath.Join(t.TempDir(), "raw")
	if err := os.WriteFile(path, want.Planes[0], 0o600); err != nil {
		t.Fatal(err)
	}
	launch := func(height int) GStreamer {
		return GStreamer{Launch: fmt.Sprintf("filesrc location=%s ! video/x-bayer,format=grbg12le,width=34,height=%d,framerate=30/1", path, height)}
	}
	got := play(t, launch(6)).shots[0]
	if got.Format != want.Format {
		t.Fatalf("got %s, want %s", got.Format, want.Format)
	}
	wantBytes(t, got.pixels, want.Planes[0], 0)
	for _, height := range []int{7, 12} {
		_, err := try(t, launch(height))
		wantError(t, err, "cannot hold")
	}
}

func TestBayerIsACamerasLastChoice(t *testing.T) {
	modes := []v4l2.Mode{{FourCC: "BA81", Size: defaultSize}, {FourCC: "MJPG", Size: image.Pt(640, 480)}}
	bggr := BayerFormat(frame.Bayer(frame.BGGR, 8))
	for camera, want := range map[*Camera]string{{}: "mjpeg", {Size: defaultSize}: "bayer_bggr8", {Format: bggr}: "bayer_bggr8"} {
		if got, err := camera.choose(modes); err != nil || got.format.String() != want {
			t.Errorf("%+v chose %s (%v), want %s", camera, got, err, want)
		}
	}
}
