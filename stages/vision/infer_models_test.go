package vision_test

import (
	"context"
	"image"
	"math"
	"slices"
	"testing"

	"golang.org/x/image/draw"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/vision"
)

var (
	fastestDetTensor = cuda.Tensor{Size: image.Pt(352, 352), Order: cuda.OrderBGR}
	ultraFaceTensor  = cuda.Tensor{Size: image.Pt(320, 240), Scale: 1, Mean: []float64{127}, Std: []float64{128}}
	squeezeNetTensor = cuda.Tensor{Size: image.Pt(224, 224), Order: cuda.OrderBGR, Scale: 1, DType: frame.Float16}
)

// runPublic runs a public model on a photo. With smoothed, that is first stretched as Pillow's
// bilinear filter does it, which averages when it shrinks; boxes are still in the photo's pixels.
func runPublic(t *testing.T, b pipeline.Backend, net vision.Infer, photo string, tensor cuda.Tensor, smoothed bool) frame.Results {
	t.Helper()
	onnxtest.Need(t)
	whole := testkit.ReadPNG(t, testkit.Shared(t, "photos/"+photo))
	given := whole
	if smoothed {
		given = image.NewRGBA(image.Rectangle{Max: tensor.Size})
		draw.BiLinear.Scale(given, given.Rect, whole, whole.Rect, draw.Src, nil)
	}
	source := rig.Source{Pictures: []rig.Picture{{Format: frame.Format{Pixel: frame.RGBA, Size: given.Rect.Size()}, Planes: [][]byte{given.Pix}}}}
	var got []rig.Picture
	net.Model, net.Threads = testkit.Shared(t, "models/"+net.Model), 1
	g := inferGraph(source, tensor, net, &got)
	g.Backend = b
	rig.Run(t, g)
	scales := [2]float64{float64(whole.Rect.Dx()) / float64(given.Rect.Dx()), float64(whole.Rect.Dy()) / float64(given.Rect.Dy())}
	for i, d := range got[0].Results.Detections {
		for edge, at := range d.Box {
			got[0].Results.Detections[i].Box[edge] = (at+0.5)*scales[edge%2] - 0.5
		}
	}
	return got[0].Results
}

// With smoothing, the scores and the face are those in the README of the public test files. The
// rest are from OpenCV's own inference, after Pillow's resizing or its own.
func TestPublicModelsGiveTheirKnownResults(t *testing.T) {
	fastestDet := vision.Infer{Model: "FastestDet.onnx", Labels: testkit.Shared(t, "models/FastestDet_coco.names"), MaxDetections: 1}
	squeezeNet := vision.Infer{Model: "SqueezeNet_fp16.onnx", Labels: testkit.Shared(t, "models/SqueezeNet_labels.txt")}
	ultraFace := vision.Infer{Model: "ultraface_RFB-320.onnx", Labels: fileOf(t, "labels.txt", "face")}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, c := range []struct {
			net      vision.Infer
			tensor   cuda.Tensor
			photo    string
			smoothed bool
			want     frame.Detection
		}{
			{fastestDet, fastestDetTensor, "astronaut.png", true, edged(0, "person", 0.81, 0.5, 11.6, 376.5, 512)},
			{fastestDet, fastestDetTensor, "chelsea.png", true, edged(15, "cat", 0.84, 0, 0, 422.8, 289.8)},
			{squeezeNet, squeezeNetTensor, "chelsea.png", true, edged(285, "Egyptian cat", 0.92, 0, 0, 451, 300)},
			{ultraFace, ultraFaceTensor, "astronaut.png", true, edged(1, "face", 1, 180, 62, 268, 174)},
			{fastestDet, fastestDetTensor, "astronaut.png", false, edged(0, "person", 0.795, 30.7, 12.6, 391.1, 512)},
			{fastestDet, fastestDetTensor, "chelsea.png", false, edged(15, "cat", 0.82, 0, 0, 423.2, 290.2)},
		} {
			expectDetections(t, runPublic(t, b, c.net, c.photo, c.tensor, c.smoothed).Detections, []frame.Detection{c.want}, 0.01, 1)
		}
	})
}

func TestAModelWithoutADecoderGivesItsTensorsToGo(t *testing.T) {
	// YuNet gives a class's score, an object's score, a box and points, each for three strides.
	tensor := cuda.Tensor{Size: image.Pt(320, 320), Order: cuda.OrderBGR, Scale: 1}
	raw := runPublic(t, pipeline.CPU, vision.Infer{Model: "yunet_n_320_320.onnx", Decoder: vision.RawDecoder}, "astronaut.png", tensor, false).Outputs
	if len(raw) != 12 {
		t.Fatalf("%d outputs", len(raw))
	}
	var most, x, y float32
	for level, stride := range []int{8, 16, 32} {
		for i, ofClass := range raw[level].Data {
			if score, box := ofClass*raw[3+level].Data[i], raw[6+level].Data[4*i:]; score > most {
				across, toPhoto := 320/stride, float32(stride)*512/320
				most, x, y = score, (float32(i%across)+box[0])*toPhoto, (float32(i/across)+box[1])*toPhoto
			}
		}
	}
	if most < 0.5 || math.Hypot(float64(x-224), float64(y-118)) > 15 {
		t.Errorf("the best centre, of %g, lies at %g,%g and not in the middle of the face", most, x, y)
	}
}

func TestEachCarOfTheVideoKeepsOneID(t *testing.T) {
	onnxtest.Need(t)
	g := pipeline.New()
	g.Add("cam", capture.File{Path: testkit.Shared(t, "video/car-detection.mp4")})
	input := g.Add("input", fastestDetTensor, pipeline.Edge{Stage: "cam", MaxFPS: 6.25}) // every other frame
	net := g.Add("net", vision.Infer{Model: testkit.Shared(t, "models/FastestDet.onnx"), AcrossClasses: true, Threads: 1}, input)
	// Model-labelled: the seconds in which each car is well in view, and the columns of its centre.
	cars := []struct {
		from, to, left, right float64
		ids                   []int
	}{{5.2, 7.6, 280, 450, nil}, {15.2, 17.2, 80, 260, nil}, {15.8, 18.2, 320, 460, nil}, {25.7, 27.3, 130, 300, nil}}
	g.Add("got", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		for i, car := range cars {
			for _, d := range f.Results.Detections {
				if now, x := f.Time.Seconds(), (d.Box[0]+d.Box[2])/2; now > car.from && now < car.to && x > car.left && x < car.right && d.Box[2]-d.Box[0] > 90 {
					cars[i].ids = append(car.ids, d.Track)
					break // a weaker box may lie on a part of the car
				}
			}
		}
		return nil
	}), g.Add("ids", vision.Track{}, net))
	rig.Run(t, g)
	given := map[int]bool{0: true}
	for i, car := range cars {
		if len(car.ids) < 8 || slices.Min(car.ids) != slices.Max(car.ids) || given[car.ids[0]] {
			t.Fatalf("car %d has the ids %v", i, car.ids)
		}
		given[car.ids[0]] = true
	}
}
