// Package onnxtest finds ONNX Runtime and writes tiny models. Only tests import it.
package onnxtest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

// Find points this process and its children at the checkout's library, unless one is named.
// It reports whether one is named now.
var Find = sync.OnceValue(func() bool {
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "../../..", onnx.InCheckout)
	if _, err := os.Stat(path); err == nil && os.Getenv(onnx.Variable) == "" && os.Getenv("EGLPIPE_EMULATOR") == "" {
		return os.Setenv(onnx.Variable, path) == nil
	}
	return os.Getenv(onnx.Variable) != ""
})

// Need skips the test if there is no library. See [onnx.Load] for when it is too late to call.
func Need(t testing.TB) {
	t.Helper()
	if Find(); onnx.Load() != nil {
		testkit.Skip(t, "tool", onnx.Load().Error())
	}
}

// NeedInChild is Need for a test that leaves the loading to a child process.
func NeedInChild(t testing.TB) {
	t.Helper()
	if !Find() {
		testkit.Skip(t, "tool", "run scripts/onnxruntime")
	}
}

// Type is one of onnx.proto's types of numbers.
type Type int

// The types.
const (
	Float32 Type = 1
	Uint8   Type = 2
	Int64   Type = 7
	Float16 Type = 10
)

// Graph is a model in the making. The numbers are those of onnx.proto's fields.
type Graph struct{ message onnx.Message }

// Input declares one; -1 leaves an axis open.
func (g *Graph) Input(name string, t Type, shape ...int) *Graph {
	g.message = g.message.Bytes(11, port(name, t, shape))
	return g
}

// Output declares one; -1 leaves an axis open.
func (g *Graph) Output(name string, t Type, shape ...int) *Graph {
	g.message = g.message.Bytes(12, port(name, t, shape))
	return g
}

func port(name string, t Type, shape []int) onnx.Message {
	var axes onnx.Message
	for _, side := range shape {
		var axis onnx.Message
		if side >= 0 {
			axis = axis.Number(1, side)
		}
		axes = axes.Bytes(1, axis)
	}
	return onnx.Message(nil).Text(1, name).Bytes(2, onnx.Message(nil).Bytes(1, onnx.Message(nil).Number(1, int(t)).Bytes(2, axes)))
}

// Constant adds weights, from a slice of that type.
func (g *Graph) Constant(name string, t Type, data any, shape ...int) *Graph {
	raw, err := binary.Append(nil, binary.LittleEndian, data)
	if err != nil {
		panic(err)
	}
	var tensor onnx.Message
	for _, side := range shape {
		tensor = tensor.Number(1, side)
	}
	g.message = g.message.Bytes(5, tensor.Number(2, int(t)).Text(8, name).Bytes(9, raw))
	return g
}

// Node adds an operator with whole numbers as its attributes.
func (g *Graph) Node(output, op string, attributes map[string]int, inputs ...string) *Graph {
	node := onnx.Message(nil).Text(2, output).Text(4, op)
	for _, input := range inputs {
		node = node.Text(1, input)
	}
	for name, value := range attributes {
		node = node.Bytes(5, onnx.Message(nil).Text(1, name).Number(3, value).Number(20, 2))
	}
	g.message = g.message.Bytes(1, node)
	return g
}

// Cast adds a conversion.
func (g *Graph) Cast(output string, to Type, input string) *Graph {
	return g.Node(output, "Cast", map[string]int{"to": int(to)}, input)
}

// Gives adds an output that is the same for any picture. Zeros fill what data leaves.
func (g *Graph) Gives(name string, data []float32, shape ...int) *Graph {
	count := 1
	for _, side := range shape {
		count *= side
	}
	all := make([]float32, count)
	copy(all, data)
	return g.Constant(name+".weights", Float32, all, shape...).Node(name, "Identity", nil, name+".weights").Output(name, Float32, shape...)
}

// Save writes the model, and returns its path.
func (g *Graph) Save(t testing.TB) string {
	t.Helper()
	Need(t)
	const irVersion, operatorSet = 8, 13
	model := onnx.Message(nil).Number(1, irVersion).Bytes(8, onnx.Message(nil).Number(2, operatorSet)).Bytes(7, g.message.Text(2, "test"))
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, model, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
