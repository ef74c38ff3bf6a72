package decode

import (
	"image"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// Activation is what turns a classifier's numbers into scores.
type Activation uint8

// The activations.
const (
	Guess Activation = iota // none if they are probabilities already
	None
	Softmax
	Sigmoid
)

// Classifier has a number for each class, and each that passes gives a box around the whole input.
var Classifier = &Layout{
	Name: "classifier", Reads: "1 x classes", Final: true,
	Fit: func(outputs []frame.Output) (int, bool) {
		count, longest := 1, 1
		for _, side := range outputs[0].Shape {
			count, longest = count*side, max(longest, side)
		}
		return count, len(outputs) == 1 && count == longest
	},
	usual: func(outputs []frame.Output, _ image.Point) bool {
		s := outputs[0].Shape
		return len(s) != 3 || s[2] != 6 // that is one finished detection
	},
	decode: func(d *Decoder, outputs []frame.Output) {
		numbers, activation := outputs[0].Data, d.Activation
		if activation == Guess {
			activation = guess(numbers)
		}
		most, sum := slices.Max(numbers), 0.0
		if activation == Softmax {
			for _, x := range numbers {
				sum += math.Exp(float64(x - most))
			}
		}
		for class, x := range numbers {
			switch activation {
			case Softmax:
				x = float32(math.Exp(float64(x-most)) / sum)
			case Sigmoid:
				x = sigmoid(x)
			}
			d.add(class, x, 0, 0, float32(d.Input.X), float32(d.Input.Y))
		}
	},
}

func guess(numbers []float32) Activation {
	var sum float32
	for _, x := range numbers {
		sum += x
	}
	switch within := slices.Min(numbers) >= 0 && sum <= 1+rounding; {
	case within && (len(numbers) == 1 || sum >= 1-rounding):
		return None
	case len(numbers) == 1:
		return Sigmoid
	}
	return Softmax
}
