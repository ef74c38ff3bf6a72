package capture

import (
	"cmp"
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Test makes a test picture.
type Test struct {
	Size    image.Point `key:"size" default:"1280x720" doc:"The frame size."`
	FPS     float64     `key:"fps" min:"0.01" max:"100000" default:"30" doc:"The frame rate."`
	Format  frame.Pixel `key:"format" enum:"rgb,bgr,rgba,bgra,rgbx,bgrx,gray8,gray16,nv12,nv21,i420,i422,i444,yuy2,uyvy,p010,i420p10,bayer_rggb8,bayer_bggr8,bayer_grbg8,bayer_gbrg8" default:"nv12" doc:"The pixel format."`
	Pattern Pattern     `key:"pattern" doc:"The picture. One that stands still, such as black, is drawn once and costs nothing a frame."`
	Frames  int         `key:"frames" min:"1" default:"no end" doc:"End after this many frames have been read."`
	Live    *bool       `key:"live" default:"true" doc:"Keep to the frame rate and drop what is not taken, as a camera does. Otherwise run at full speed."`
	Common
}

// Spec describes the stage.
func (Test) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "test", Doc: "Makes a test picture, in place of a camera."}
}

var defaultSize = image.Pt(1280, 720)

const countedClock = "the frame's number and the rate"

// Assume tells what Open would give.
func (t Test) Assume(*pipeline.Machine) (frame.Format, pipeline.SourceInfo, error) {
	format := frame.Format{Pixel: cmp.Or(t.Format, frame.NV12), Size: cmp.Or(t.Size, defaultSize)}
	info := pipeline.SourceInfo{Live: t.Live == nil || *t.Live, FPS: cmp.Or(t.FPS, defaultFPS), Clock: countedClock, UsesAlloc: !format.Pixel.IsBayer()}
	if _, bits := format.Pixel.Bayer(); bits > 8 || gst.Name(format.Pixel) == "" {
		return format, info, pipeline.KeyErrorf("format", "a test picture cannot have the format %s", format.Pixel)
	}
	if format.Pixel.IsYUV() {
		format.Color = sourcekeys.Color(t.Common, gst.Untagged(format.Size))
	}
	if info.Live {
		info.NoReopen, info.Clock = true, pacedClock
	}
	var err error
	info.View, err = sourcekeys.View(t.Common)
	return format, info, err
}

// Open starts drawing.
func (t Test) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	return t.openWith(ctx, env, nil)
}

func (t Test) openWith(ctx context.Context, env *pipeline.SourceEnv, fallbacks []string) (pipeline.Reader, error) {
	format, info, err := t.Assume(nil)
	if err != nil {
		return nil, err
	}
	info.Fallbacks, info.StandIn = fallbacks, fallbacks != nil
	source := gst.Element{Factory: "videotestsrc", Properties: t.Pattern.properties()}
	if t.Pattern.still() {
		source.Properties["num-buffers"] = "1"
	}
	canvas := format.Size
	if format.Pixel == frame.YUY2 || format.Pixel == frame.UYVY {
		canvas.X += canvas.X % 2 // videotestsrc leaves the chroma of half a pair unwritten
	}
	caps := gst.RawCaps(gst.Name(format.Pixel), canvas, frame.Color{})
	drawn, err := open(ctx, env, recipe{
		Common: t.Common, name: fmt.Sprintf("the test picture %s", t.Pattern), info: info,
		config: gst.Config{Chain: []gst.Element{source, gst.Filter(caps)}},
		fps:    info.FPS, loop: t.Pattern.still(), width: format.Size.X,
	})
	if err != nil {
		return nil, err
	}
	var r pipeline.Reader = drawn
	if info.Live {
		r = pace(r, t.TimeOffset)
	}
	if t.Frames > 0 {
		r = &limited{Reader: r, limit: int64(t.Frames)}
	}
	return r, nil
}
