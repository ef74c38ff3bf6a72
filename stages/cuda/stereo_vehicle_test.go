package cuda

import (
	"image"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestStereosToleranceDoesNotGrowWithThinnedInputs(t *testing.T) {
	size := image.Pt(64, 40)
	for _, c := range []struct {
		fps         float64
		given, want time.Duration
	}{{100, 0, 5 * time.Millisecond}, {30, 0, time.Second / 60}, {0, 0, time.Second / 60}, {2, 0, time.Second / 60}, {2, time.Second, time.Second}} {
		in := pipeline.Feed{Format: frame.Format{Pixel: frame.Gray8, Size: size}, View: &frame.View{SourceSize: size}, FPS: c.fps}
		got, err := Stereo{Tolerance: c.given}.Plan([]pipeline.Feed{in, in}, nil)
		if err != nil || got.Tolerance != c.want {
			t.Errorf("at %g frames a second it is %v, want %v: %v", c.fps, got.Tolerance, c.want, err)
		}
	}
}

// A focal length that is typed in describes the picture as it has become, and a mount the camera as it is.
func TestObstaclesRefuseAPictureThatHasLeftItsMount(t *testing.T) {
	wide := []rig.Picture{noise(frame.Gray8, image.Pt(128, 40), 0)}
	upsideDown := &frame.Mount{Rotation: turned(180, 0, 0).Mul(lookingAhead)}
	lens := &frame.Camera{Size: image.Pt(128, 40), K: frame.Matrix{{100, 0, 32}, {0, 100, 20}, {0, 0, 1}}, R: frame.Identity()}
	for _, c := range []struct {
		view    frame.View
		first   pipeline.Stage
		focal   float64
		refused bool
	}{
		{frame.View{Mount: upsideDown}, Rotate{Degrees: 180}, 100, true},
		{frame.View{Mount: upsideDown}, Rotate{Degrees: 90}, 100, true},
		{frame.View{Mount: upsideDown}, Rotate{Flip: FlipHorizontal}, 100, true},
		{frame.View{Mount: upsideDown, Camera: lens}, Rotate{Flip: FlipVertical}, 100, true},
		{frame.View{Mount: upsideDown, Camera: lens}, Rotate{Flip: FlipVertical}, 0, false},
		{frame.View{Mount: upsideDown}, Resize{Size: image.Pt(64, 20)}, 100, false},
		{frame.View{}, Rotate{Degrees: 180}, 100, false},
	} {
		stages := rowOf(c.first, Stereo{Layout: StereoSideBySide, Disparities: 8}, Depth{FocalLength: c.focal, Baseline: 0.1}, Obstacles{Level: true})
		_, err := ranging{backend: pipeline.CPU, view: c.view, pictures: wide, stages: stages}.try(t)
		if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "on the wrong side") {
			t.Errorf("%+v with a focal length of %g gives %v", c.first, c.focal, err)
		}
	}
}
