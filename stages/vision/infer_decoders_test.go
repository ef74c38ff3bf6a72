package vision_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/vision"
)

func TestEveryLayoutGivesTheSameScene(t *testing.T) {
	// In the tensor, a dog lies at 8,4 to 24,12 and a cat at 40,16 to 56,32. The layouts that need
	// NMS also have a weaker dog beside the first, and all have a box below the threshold.
	want := []frame.Detection{edged(2, "dog", 0.9, 16, 12, 48, 36), edged(1, "cat", 0.6, 80, 48, 112, 96)}
	nan := float32(math.NaN())
	v5 := []float32{48, 24, 16, 16, 0.8, 0.1, 0.75, 0, 17, 8, 16, 8, 0.9, 0, 0, 0.9, 16, 8, 16, 8, 1, 0, 0.2, 0.9, 30, 20, 4, 4, 0.6, 0.6, 0, 0, nan, 1, 1, 1, 1, 1, 0, 0}
	v8 := columnsOf(tinyCells, []float32{48, 24, 16, 16, 0.1, 0.6, 0}, []float32{17, 8, 16, 8, 0, 0, 0.8}, []float32{16, 8, 16, 8, 0, 0.2, 0.9},
		[]float32{30, 20, 4, 4, 0.4, 0, 0}, []float32{30, 20, 4, 4, nan, nan, nan})
	scores := []float32{0.3, 0.6, 0.1, 0.2, 0, 0.8, 0.1, 0, 0.9, 0.99, 0.01, 0}
	corners := []float32{40, 16, 56, 32, 9, 4, 25, 12, 8, 4, 24, 12, 0, 0, 4, 4}
	shares := slices.Clone(corners)
	for i := range shares {
		shares[i] /= []float32{64, 32}[i%2]
	}
	// On a grid of 4x2, a side of a quarter is sigmoid(-ln 3), and half a cell is tanh(ln 3 / 2).
	ln3 := float32(math.Log(3))
	empty := make([]float32, 8)
	fastest := columnsOf(8, []float32{0.4, 0, 0, 0, 0, 0.4, 0, 0}, []float32{0.9, 0, ln3 / 2, -ln3, -ln3, 0, 0, 0.9}, empty, empty,
		empty, []float32{0.8, 0, -ln3 / 2, -ln3, -ln3, 0, 0, 0.8}, empty, []float32{float32(math.Pow(0.6, 1/0.6)), 0, ln3 / 2, -ln3, 0, 0, 1, 0})
	for name, c := range map[string]struct {
		model *onnxtest.Graph
		net   vision.Infer
	}{
		"v5":               {tinyModel().Gives("output0", v5, 1, 3*tinyCells, 8), vision.Infer{Decoder: vision.YOLOv5}},
		"v5 with its grid": {tinyModel().Gives("output", v5, 1, 3*tinyCells, 8).Gives("grid", nil, 1, 3, 4, 8, 8), vision.Infer{Decoder: vision.YOLO}},
		"v8":               {tinyModel().Gives("output0", v8, 1, 7, tinyCells), vision.Infer{Decoder: vision.YOLOv8}},
		"v10": {tinyModel().Gives("output0", []float32{8, 4, 24, 12, 0.9, 2, 40, 16, 56, 32, 0.6, 1, 1, 1, 5, 5, 0.4, 0}, 1, 300, 6),
			vision.Infer{Decoder: vision.YOLOEndToEnd}},
		"v7 end to end": {tinyModel().Gives("output", []float32{0, 8, 4, 24, 12, 2, 0.9, 0, 40, 16, 56, 32, 1, 0.6, 0, 1, 1, 5, 5, 0, 0.4}, 3, 7),
			vision.Infer{Decoder: vision.YOLO}},
		"scores and boxes": {tinyModel().Gives("scores", scores, 1, 4, 3).Gives("boxes", shares, 1, 4, 4), vision.Infer{Decoder: vision.BoxesDecoder}},
		"boxes and scores": {tinyModel().Gives("a", corners, 1, 4, 4).Gives("b", scores, 1, 4, 3), vision.Infer{Decoder: vision.BoxesDecoder, PixelBoxes: true}},
		"fastestdet":       {tinyModel().Gives("758", fastest, 1, 8, 2, 4), vision.Infer{Decoder: vision.FastestDet}},
	} {
		t.Run(name, func(t *testing.T) {
			c.net.Model, c.net.Labels = c.model.Save(t), fileOf(t, "labels.txt", "bird\ncat\ndog\n")
			for _, c.net.Decoder = range []vision.Decoder{c.net.Decoder, vision.AutoDecoder} {
				got := inferOnce(t, noiseOf(image.Pt(128, 96)), tinyTensor, c.net)
				if expectDetections(t, got.Detections, want, 1e-5, 1e-3); len(got.Outputs) > 0 {
					t.Error("nobody asked for the tensors")
				}
			}
		})
	}
}

func TestSixColumnsAreOneClassWhereTheRowsAreAnchors(t *testing.T) {
	model := tinyModel().Gives("output0", []float32{16, 8, 16, 8, 0.9, 0.5}, 1, 3*tinyCells, 6).Save(t)
	got := inferOnce(t, noiseOf(tinyTensor.Size), tinyTensor, vision.Infer{Model: model, Decoder: vision.YOLO})
	expectDetections(t, got.Detections, []frame.Detection{edged(0, "0", 0.9, 8, 4, 24, 12)}, 1e-6, 1e-3)
}

func TestTheKeysThatChooseDetections(t *testing.T) {
	// The second overlaps the first by 0.6, and the third is the first's box in another class.
	rows := [][]float32{{16, 8, 16, 8, 0.9, 0}, {20, 8, 16, 8, 0.8, 0}, {16, 8, 16, 8, 0, 0.7}, {50, 8, 4, 4, 0.3, 0}}
	model, labels := tinyModel().Gives("output0", columnsOf(tinyCells, rows...), 1, 6, tinyCells).Save(t), fileOf(t, "labels.txt", "cat\nhot dog")
	for _, c := range []struct {
		net  vision.Infer
		want []float32
	}{
		{vision.Infer{}, []float32{0.9, 0.7}},
		{vision.Infer{IoU: 0.61}, []float32{0.9, 0.8, 0.7}},
		{vision.Infer{Threshold: 0.3}, []float32{0.9, 0.7, 0.3}},
		{vision.Infer{AcrossClasses: true}, []float32{0.9}},
		{vision.Infer{MaxDetections: 1}, []float32{0.9}},
		{vision.Infer{Classes: []string{"Hot Dog"}, MaxDetections: 1}, []float32{0.7}},
		{vision.Infer{Classes: []string{"0"}}, []float32{0.9}},
	} {
		c.net.Model, c.net.Labels = model, labels
		var got []float32
		for _, d := range inferOnce(t, noiseOf(tinyTensor.Size), tinyTensor, c.net).Detections {
			got = append(got, float32(d.Score))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v gave the scores %v, want %v", c.net, got, c.want)
		}
	}
}

func TestAClassifiersScores(t *testing.T) {
	ln3 := float32(math.Log(3))
	for _, c := range []struct {
		numbers    []float32
		activation vision.Activation
		want       float64 // of the last class
	}{
		{[]float32{0.1, 0.2, 0.7}, vision.AutoActivation, 0.7},
		{[]float32{100, 100, 100 + ln3}, vision.AutoActivation, 0.6},
		{[]float32{ln3}, vision.AutoActivation, 0.75},
		{[]float32{0.4, 0.4, 0.9}, vision.NoActivation, 0.9},
		{[]float32{-5, ln3}, vision.Sigmoid, 0.75},
		{[]float32{0, 1}, vision.Softmax, math.E / (1 + math.E)},
	} {
		net := vision.Infer{Model: tinyModel().Gives("y", c.numbers, 1, len(c.numbers)).Save(t), Activation: c.activation}
		last := len(c.numbers) - 1
		got := inferOnce(t, noiseOf(image.Pt(20, 10)), tinyTensor, net).Detections
		expectDetections(t, got, []frame.Detection{edged(last, "012"[last:last+1], c.want, 0, 0, 20, 10)}, 1e-4, 1e-3)
	}
}

func TestABoxThatReachesIntoALetterboxsBarsIsClamped(t *testing.T) {
	// 100x100 fills columns 16 to 48 of the tensor. The second box lies wholly in a bar.
	model := tinyModel().Gives("output0", []float32{4, 8, 24, 40, 0.9, 0, 50, 0, 60, 10, 0.8, 0}, 1, 300, 6).Save(t)
	got := inferOnce(t, noiseOf(image.Pt(100, 100)), cuda.Tensor{Size: tinyTensor.Size, Fit: cuda.Letterbox}, vision.Infer{Model: model})
	expectDetections(t, got.Detections, []frame.Detection{edged(0, "0", 0.9, 0, 25, 25, 100)}, 1e-6, 1e-3)
}

func TestLabelsAsUsersSaveThem(t *testing.T) {
	model := tinyModel().Gives("y", []float32{0.5, 0.5}, 1, 2).Save(t)
	for _, text := range []string{
		"\ufeffé\r\n7 up\r\n", "é\r7 up", " é \n7 up\n\n\n", "0,é\n1,7 up\n", "0: é\r\n1: 7 up",
		"\xff\xfe\xe9\x00\r\x00\n\x007\x00 \x00u\x00p\x00",
	} {
		got := inferOnce(t, noiseOf(tinyTensor.Size), tinyTensor, vision.Infer{Model: model, Labels: fileOf(t, "labels.txt", text)}).Detections
		if len(got) != 2 || got[0].Label != "é" || got[1].Label != "7 up" {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
