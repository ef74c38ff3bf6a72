package onnx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/eglpipe/eglpipe/frame"
)

// Port is an input or an output of a model.
type Port struct {
	Name  string
	Shape []int  // -1 stands for any length; empty if the model does not say
	Type  string // such as "float32"
}

// ShapeText writes a shape as 1x3x?x?.
func ShapeText(shape []int) string {
	sides := make([]string, len(shape))
	for i, side := range shape {
		if sides[i] = strconv.Itoa(side); side < 0 {
			sides[i] = "?"
		}
	}
	return strings.Join(sides, "x")
}

// Model describes one version of a file.
type Model struct {
	Input   Port
	Outputs []Port

	path string
	file fs.FileInfo

	mu       sync.Mutex
	tried    map[string][]frame.Output // by the input's shape
	sessions map[Settings]*Session
}

// models has the latest version of each file, because every plan asks again.
var models = struct {
	sync.Mutex
	byPath map[string]*Model
}{byPath: map[string]*Model{}}

// Describe reads a model that has one input. Until the file changes, every path to it gives the
// same Model.
func Describe(path string) (*Model, error) {
	file, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; give the path of an .onnx file", path)
	case err != nil:
		return nil, err
	case !file.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; give the path of an .onnx file", path)
	}
	if err := Load(); err != nil {
		return nil, err
	}
	models.Lock()
	defer models.Unlock()
	for _, m := range models.byPath {
		if os.SameFile(m.file, file) && m.file.Size() == file.Size() && m.file.ModTime().Equal(file.ModTime()) && m.isAt(m.path) {
			return m, nil
		}
	}
	m := &Model{file: file, tried: map[string][]frame.Output{}, sessions: map[Settings]*Session{}}
	if m.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := m.readPorts(); err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	models.byPath[m.path] = m
	return m, nil
}

func (m *Model) isAt(path string) bool {
	file, err := os.Stat(path)
	return err == nil && os.SameFile(m.file, file)
}

// readPorts returns an error that reads on from the file's name.
func (m *Model) readPorts() error {
	o, err := newOptions(Settings{Provider: CPU, Threads: 1}, m)
	if err != nil {
		return err
	}
	defer o.Destroy() //nolint:errcheck // it only fails the second time
	if err := o.SetGraphOptimizationLevel(ort.GraphOptimizationLevelDisableAll); err != nil {
		return err
	}
	inputs, outputs, err := ort.GetInputOutputInfoWithOptions(m.path, o)
	if err != nil {
		return m.explain(brief(err))
	}
	var ports []Port
	var names []string
	for _, p := range slices.Concat(inputs, outputs) {
		if p.OrtValueType != ort.ONNXTypeTensor || p.DataType == ort.TensorElementDataTypeString {
			return fmt.Errorf("has %q, which is no tensor of numbers; export it without that", p.Name)
		}
		ports, names = append(ports, Port{p.Name, ints(p.Dimensions), typeName(p.DataType)}), append(names, p.Name)
	}
	if len(inputs) != 1 || len(outputs) == 0 {
		return fmt.Errorf("has the inputs %q and the outputs %q; export it with the picture as its only input", names[:len(inputs)], names[len(inputs):])
	}
	m.Input, m.Outputs = ports[0], ports[1:]
	return nil
}

// explain names the files that are most often taken for a model.
func (m *Model) explain(cause error) error {
	f, err := os.Open(m.path)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	defer f.Close() //nolint:errcheck // it is only read
	start, _ := io.ReadAll(io.LimitReader(f, 64))
	switch text := strings.ToLower(strings.TrimSpace(string(start))); {
	case len(start) == 0:
		return errors.New("is empty; download or export the model again")
	case strings.HasPrefix(text, "version https://git-lfs"):
		return errors.New("is a Git LFS pointer, not the model; run git lfs pull")
	case strings.HasPrefix(text, "<!doctype"), strings.HasPrefix(text, "<html"):
		return errors.New("is a web page, not the model; download the raw file")
	case strings.HasPrefix(text, "pk\x03\x04"):
		return errors.New("is a zip archive, as PyTorch's files are; export it to ONNX")
	}
	return fmt.Errorf("is damaged, or no model that ONNX Runtime %s can load (%w); download or export it again", ort.GetVersion(), cause)
}

// Shapes returns the outputs, without data, for an input. Where the file leaves a shape open, it
// runs the model once on the CPU, on zeros. An axis whose length depends on the picture may then be 0.
func (m *Model) Shapes(input []int, dtype frame.DType) (outputs []frame.Output, err error) {
	isOpen := func(p Port) bool { return len(p.Shape) == 0 || slices.Min(p.Shape) < 0 }
	if !isOpen(m.Input) && !slices.ContainsFunc(m.Outputs, isOpen) {
		for _, p := range m.Outputs {
			outputs = append(outputs, frame.Output{Name: p.Name, Shape: p.Shape})
		}
		return outputs, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := ShapeText(input)
	if outputs, ok := m.tried[key]; ok {
		return outputs, nil
	}
	s, err := m.newSession(Settings{Provider: CPU, Threads: runtime.GOMAXPROCS(0)})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.inner.Destroy()) }()
	r, err := s.NewRunner(input, dtype, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	got, err := r.Run(context.Background(), make([]byte, r.Bytes))
	if err != nil {
		return nil, err
	}
	for _, o := range got {
		outputs = append(outputs, frame.Output{Name: o.Name, Shape: o.Shape})
	}
	m.tried[key] = outputs
	return outputs, nil
}

func typeName(t ort.TensorElementDataType) string {
	name := strings.ToLower(strings.TrimPrefix(t.String(), "ONNX_TENSOR_ELEMENT_DATA_TYPE_"))
	if name == "float" {
		return "float32"
	}
	return name
}

func ints(shape ort.Shape) (sides []int) {
	for _, side := range shape {
		sides = append(sides, int(side))
	}
	return sides
}

func shapeOf(sides []int) (shape ort.Shape) {
	for _, side := range sides {
		shape = append(shape, int64(side))
	}
	return shape
}
