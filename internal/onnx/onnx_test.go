package onnx_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func runnerOf(t *testing.T, g *onnxtest.Graph, shape ...int) *onnx.Runner {
	m := must(onnx.Describe(g.Save(t)))
	s := must(m.Open(onnx.Settings{Provider: onnx.CPU, Threads: 1}))
	r := must(s.NewRunner(shape, frame.Uint8, must(m.Shapes(shape, frame.Uint8))))
	t.Cleanup(func() {
		if err := errors.Join(r.Close(), s.Close()); err != nil {
			t.Error(err)
		}
	})
	return r
}

func TestOutputsMayChangeTheirShapes(t *testing.T) {
	// The first lists the places of the pixels that are not 0, and the second of those that are.
	for _, inverted := range []bool{false, true} {
		g := new(onnxtest.Graph).Input("x", onnxtest.Uint8, 4).Cast("set", 9, "x").Node("unset", "Not", nil, "set")
		g.Node("places", "NonZero", nil, map[bool]string{false: "set", true: "unset"}[inverted])
		r := runnerOf(t, g.Cast("y", onnxtest.Float16, "places").Output("y", onnxtest.Float16, 1, -1), 4)
		for _, pixels := range [][]byte{{0, 0, 0, 0}, {0, 9, 0, 9}, {1, 1, 1, 1}, {0, 0, 0, 0}, {5, 0, 0, 0}} {
			want := []float32{}
			for i, p := range pixels {
				if (p == 0) == inverted {
					want = append(want, float32(i))
				}
			}
			if got := must(r.Run(t.Context(), pixels))[0]; got.Name != "y" || !slices.Equal(got.Data, want) || !slices.Equal(got.Shape, []int{1, len(want)}) {
				t.Errorf("%v gave %v, want %v", pixels, got, want)
			}
		}
	}
}

func TestARunReadsItsBufferAfreshAndAllocatesOnlyTheBindingsTwoLists(t *testing.T) {
	r := runnerOf(t, new(onnxtest.Graph).Input("x", onnxtest.Uint8, -1, 2).Cast("y", onnxtest.Int64, "x").Output("y", onnxtest.Int64, -1, 2), 1, 2)
	pixels := []byte{0, 7}
	allocations := testing.AllocsPerRun(100, func() {
		pixels[0]++
		if got := must(r.Run(t.Context(), pixels))[0].Data; got[0] != float32(pixels[0]) || got[1] != 7 {
			t.Fatalf("%v gave %v", pixels, got)
		}
	})
	if allocations > 2 {
		t.Errorf("%g allocations a run", allocations)
	}
	for i := range 600 { // more buffers than are remembered
		if got := must(r.Run(t.Context(), []byte{1, byte(i)}))[0].Data; got[1] != float32(byte(i)) {
			t.Fatalf("buffer %d gave %v", i, got)
		}
	}
}

func TestAContextEndsARun(t *testing.T) {
	// A million million multiplications, which would take a core many seconds.
	const side, nodes = 1024, 1000
	g := new(onnxtest.Graph).Input("x", onnxtest.Uint8, side, side).Cast("0", onnxtest.Float32, "x")
	for i := range nodes {
		g.Node(fmt.Sprint(i+1), "MatMul", nil, fmt.Sprint(i), "0")
	}
	r := runnerOf(t, g.Output(fmt.Sprint(nodes), onnxtest.Float32, side, side), side, side)
	pixels := make([]byte, r.Bytes)
	pixels[0] = 1
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := r.Run(ctx, pixels); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAChangedFileIsReadAgain(t *testing.T) {
	of := func(width int) string {
		return new(onnxtest.Graph).Input("x", onnxtest.Uint8, width).Gives("y", nil, 1).Save(t)
	}
	path := of(3)
	first := must(onnx.Describe(path))
	if err := os.Rename(of(4), path); err != nil {
		t.Fatal(err)
	}
	if second := must(onnx.Describe(path)); first.Input.Shape[0] != 3 || second.Input.Shape[0] != 4 {
		t.Errorf("got %v, then %v", first.Input, second.Input)
	}
}

func TestAMissingLibraryComesWithItsRemedy(t *testing.T) {
	const absent = "/absent/libonnxruntime.so"
	if os.Getenv(onnx.Variable) == absent {
		fmt.Println(onnx.Load())
		return
	}
	child := testkit.Self(t.Context(), "-test.run", t.Name())
	child.Env = append(os.Environ(), onnx.Variable+"="+absent)
	if said := string(must(child.Output())); !strings.Contains(said, absent+" was not found; run scripts/onnxruntime") {
		t.Errorf("it said: %s", said)
	}
}
