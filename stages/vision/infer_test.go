package vision_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/vision"
)

func echoModel(t *testing.T, dtype onnxtest.Type, shape ...int) string {
	return new(onnxtest.Graph).Input("x", dtype, shape...).Node("y", "Identity", nil, "x").Output("y", dtype, shape...).Save(t)
}

func TestAModelGetsEachFramesPixelsInEveryTypeAndMemory(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		// The size changes, so a model with open sides is planned again.
		var source rig.Source
		for i, width := range []int{5, 5, 5, 5, 5, 5, 7, 7} {
			source.Pictures = append(source.Pictures, rig.Noise(frame.Format{Pixel: frame.RGB, Size: image.Pt(width, 3)}, byte(i)))
		}
		for dtype, theirs := range map[frame.DType]onnxtest.Type{frame.Float32: onnxtest.Float32, frame.Float16: onnxtest.Float16, frame.Uint8: onnxtest.Uint8} {
			model := echoModel(t, theirs, -1, -1, -1, 3)
			for _, memory := range rig.Memories {
				var got []rig.Picture
				g := &pipeline.Graph{Backend: b}
				input := g.Add("input", cuda.Tensor{Layout: frame.NHWC, DType: dtype, Scale: 1}, g.Add("cam", source))
				g.Add("got", rig.Collect(&got), g.Add("net", vision.Infer{Model: model, Decoder: vision.RawDecoder, Threads: 1}, input.In(memory)))
				rig.Run(t, g)
				for i, p := range source.Pictures {
					var want []float32
					for _, level := range p.Planes[0] {
						want = append(want, float32(level))
					}
					o := got[i].Results.Outputs[0]
					near := slices.EqualFunc(o.Data, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.01 })
					if !near || o.Stage != "net" || o.Name != "y" || !slices.Equal(o.Shape, []int{1, 3, p.Format.Size.X, 3}) || got[i].Format.Tensor.DType != dtype {
						t.Fatalf("%s in %s memory, frame %d: got %v, want %v", dtype, memory, i, o, want)
					}
				}
			}
		}
	})
}

func TestWhatInferRefusesBeforeTheFirstFrame(t *testing.T) {
	v8 := tinyModel().Gives("output0", nil, 1, 6, tinyCells).Save(t)
	whole, err := os.ReadFile(v8)
	if err != nil {
		t.Fatal(err)
	}
	file := func(text string) string { return fileOf(t, "given", text) }
	taking := func(dtype onnxtest.Type, shape ...int) vision.Infer {
		return vision.Infer{Model: echoModel(t, dtype, shape...), Decoder: vision.RawDecoder}
	}
	onlyEven := new(onnxtest.Graph).Input("x", onnxtest.Float32, 1, 3, -1, -1).Constant("shape", onnxtest.Int64, []int64{-1, 1000}, 2).
		Node("y", "Reshape", nil, "x", "shape").Output("y", onnxtest.Float32, -1, 1000).Save(t)
	for _, c := range []struct {
		net       vision.Infer
		key, want string // its parts lie between asterisks
	}{
		{taking(onnxtest.Float32, 1, 3, 48, 80), "from", "takes 1x3x48x80 float32, but input gives 1x3x32x64 float32; give the tensor stage size: 80x48"},
		{taking(onnxtest.Uint8, -1, 32, 64, 3), "from", "takes ?x32x64x3 uint8*stage layout: nhwc, dtype: uint8"},
		{taking(onnxtest.Float16, 1, -1, -1), "from", "takes 1x?x? float16*stage order: gray, dtype: float16"},
		{taking(onnxtest.Float32, 8, 3, 32, 64), "model", "takes 8x3x32x64*64x32x3*a batch of 1"},
		{taking(onnxtest.Float32, 1, 10), "model", "takes 1x10 float32, which is no picture"},
		{taking(onnxtest.Int64, 1, 3, 32, 64), "model", "int64*export it for float32"},
		{vision.Infer{Model: onlyEven}, "model", "fails on the tensor 64x32x3*the size that the model was made for"},
		{vision.Infer{Model: tinyModel().Input("sizes", onnxtest.Int64, 2).Gives("y", nil, 1).Save(t)}, "model", `["images" "sizes"]*only input`},
		{vision.Infer{Model: file(string(whole[:len(whole)/2]))}, "model", "given is damaged"},
		{vision.Infer{Model: file("")}, "model", "given is empty"},
		{vision.Infer{Model: file("version https://git-lfs.github.com/spec/v1\n")}, "model", "git lfs pull"},
		{vision.Infer{Model: file("\n\n<!DOCTYPE html>")}, "model", "web page"},
		{vision.Infer{Model: file("PK\x03\x04")}, "model", "export it to ONNX"},
		{vision.Infer{Model: v8 + ".absent"}, "model", "does not exist"},
		{vision.Infer{Model: t.TempDir()}, "model", "not a regular file"},
		{vision.Infer{Model: v8, Decoder: vision.YOLOv5}, "decoder", `gives "output0" 1x6x42*(5 + classes); set decoder to yolov8`},
		{vision.Infer{Model: v8, Decoder: vision.ClassifierDecoder}, "decoder", "reads 1 x classes; set decoder to yolov8"},
		{vision.Infer{Model: tinyModel().Gives("y", nil, 1, 9, 13).Save(t)}, "decoder", "yolov5 or yolov8"},
		{vision.Infer{Model: tinyModel().Gives("y", nil, 1, 38, tinyCells).Gives("masks", nil, 1, 32, 8, 16).Save(t), Decoder: vision.YOLOv8}, "decoder", "set decoder to raw"},
		{vision.Infer{Model: v8, Labels: file("a\nb\nc\n")}, "labels", "names 3 classes, but decoder yolov8 finds 2"},
		{vision.Infer{Model: v8, Labels: file("a\n\nb\n")}, "labels", "given:2: this line is empty"},
		{vision.Infer{Model: v8, Labels: file("")}, "labels", "given:1: this line is empty"},
		{vision.Infer{Model: v8, Labels: v8}, "labels", "this is not text"},
		{vision.Infer{Model: v8, Labels: fileOf(t, "data.yaml", "names:\n  0: cat\n")}, "labels", "not a plain list"},
		{vision.Infer{Model: v8, Labels: file("truck\ncar"), Classes: []string{"car", "truk"}}, "classes.1", `did you mean "truck"`},
		{vision.Infer{Model: v8, Classes: []string{"car"}}, "classes.0", "needs labels"},
		{vision.Infer{Model: v8, Classes: []string{"2"}}, "classes.0", "from 0 to 1"},
		{vision.Infer{Model: v8, PixelBoxes: true}, "pixel_boxes", "does nothing with decoder yolov8"},
	} {
		var got []rig.Picture
		err := inferGraph(noiseOf(tinyTensor.Size), tinyTensor, c.net, &got).Run(t.Context())
		_, early := errors.AsType[pipeline.Problems](err)
		keyed, _ := errors.AsType[*pipeline.KeyError](err)
		lacks := func(part string) bool { return !strings.Contains(fmt.Sprint(err), part) }
		if !early || keyed == nil || keyed.Key != c.key || slices.ContainsFunc(strings.Split(c.want, "*"), lacks) || len(got) > 0 {
			t.Errorf("want %s: %s\ngot %v", c.key, c.want, err)
		}
	}
	err = inferGraph(noiseOf(image.Pt(8, 8)), cuda.Convert{Format: frame.BGR}, vision.Infer{Model: v8}, nil).Run(t.Context())
	if !strings.Contains(fmt.Sprint(err), "gives bgr 8x8; put a tensor stage between them, with size: 64x32") {
		t.Errorf("a picture gave %v", err)
	}
}

func TestNumbersThatALayoutCannotHaveAreAnError(t *testing.T) {
	for want, model := range map[string]*onnxtest.Graph{
		"a score of 17":   tinyModel().Gives("y", columnsOf(tinyCells, []float32{9, 9, 4, 4, 17}), 1, 5, tinyCells),
		"set pixel_boxes": tinyModel().Gives("scores", []float32{0, 1}, 1, 1, 2).Gives("boxes", []float32{1, 1, 20, 20}, 1, 1, 4),
	} {
		err := inferGraph(noiseOf(tinyTensor.Size), tinyTensor, vision.Infer{Model: model.Save(t)}, new([]rig.Picture)).Run(t.Context())
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestThePlanNamesTheProviderAndItsCopy(t *testing.T) {
	model := tinyModel().Gives("y", nil, 1, 2).Save(t)
	for _, c := range []struct {
		asked     vision.Provider
		lacks     string // "gpu", or providers
		want      string
		copies    int
		fallbacks int
	}{
		{vision.AutoProvider, "", "cuda", 1, 0},
		{vision.AutoProvider, "cuda", "cpu", 0, 0},
		{vision.AutoProvider, "gpu", "cpu", 0, 0},
		{vision.CPUProvider, "", "cpu", 0, 0},
		{vision.CUDAProvider, "gpu", "cpu", 0, 1},
		{vision.TensorRTProvider, "", "tensorrt", 1, 0},
		{vision.TensorRTProvider, "tensorrt", "cuda", 1, 1},
		{vision.TensorRTProvider, "tensorrt cuda", "cpu", 0, 1},
	} {
		m, _ := pipeline.Board("orin")
		m.LacksProviders = map[string]string{}
		for name := range strings.FieldsSeq(c.lacks) {
			if m.LacksProviders[name] = "not in this build"; name == "gpu" {
				m.GPU, m.NoGPU = nil, "there is none"
			}
		}
		p, err := inferGraph(noiseOf(tinyTensor.Size), tinyTensor, vision.Infer{Model: model, Provider: c.asked}, nil).Plan(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		notes := strings.Join(p.Stages[2].Notes, "\n")
		if !strings.Contains(notes, "Runtime's "+c.want+" provider") || p.Edges[1].Copies != c.copies || len(p.Fallbacks) != c.fallbacks {
			t.Errorf("%+v: %d copies, the fallbacks %q and the notes %s", c, p.Edges[1].Copies, p.Fallbacks, notes)
		}
	}
}

// With a library that has only the CPU's, this tests the way back to that.
func TestEveryProviderGivesTheSameAnswer(t *testing.T) {
	model := tinyModel().Gives("y", []float32{0.25, 0.75}, 1, 2).Save(t)
	for _, p := range []vision.Provider{vision.CPUProvider, vision.CUDAProvider, vision.TensorRTProvider} {
		got := inferOnce(t, noiseOf(tinyTensor.Size), tinyTensor, vision.Infer{Model: model, Provider: p, Outputs: true})
		if expectDetections(t, got.Detections, []frame.Detection{edged(1, "1", 0.75, 0, 0, 64, 32)}, 0, 1e-3); got.Outputs[0].Data[0] != 0.25 {
			t.Errorf("%s gave %v", p, got.Outputs)
		}
	}
}

func TestStagesThatNameOneModelShareIt(t *testing.T) {
	path, link := echoModel(t, onnxtest.Uint8, 1, 3, -1, -1), filepath.Join(t.TempDir(), "link.onnx")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	model, err := onnx.Describe(link)
	if err != nil {
		t.Fatal(err)
	}
	g, source := pipeline.New(), noiseOf(image.Pt(8, 8), image.Pt(9, 9))
	source.Frames = 20
	cam := g.Add("cam", source)
	for i, name := range []string{path, link, path} {
		input := g.Add(fmt.Sprint("input", i), cuda.Tensor{Size: image.Pt(2+i, 2), DType: frame.Uint8}, cam)
		net := g.Add(fmt.Sprint("net", i), vision.Infer{Model: name, Decoder: vision.RawDecoder}, input)
		g.Add(fmt.Sprint("check", i), pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
			same := slices.EqualFunc(f.Results.Outputs[0].Data, f.Planes[0].Data[:f.Format.Bytes()], func(a float32, b byte) bool { return a == float32(b) })
			if now, _ := onnx.Describe(name); !same || now != model || model.Sessions() != 1 {
				return fmt.Errorf("%d sessions gave %v", model.Sessions(), f.Results.Outputs)
			}
			return nil
		}), net)
	}
	if rig.Run(t, g); model.Sessions() != 0 {
		t.Error("the model outlives the run")
	}
}
