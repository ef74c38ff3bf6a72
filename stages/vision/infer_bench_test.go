package vision

import (
	"cmp"
	"context"
	"errors"
	"image"
	"slices"
	"testing"
	"time"

	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx/onnxtest"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// rivalry is an infer stage that takes turns with a bare session, on the same tensor.
type rivalry struct {
	Infer
	race func(stage func() error, tensor []byte, w *inferWork) error
}

func (r rivalry) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	c, err := r.Infer.Plan(in, m)
	work, _ := c.Work.(*inferWork)
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		w, err := work.Start(env)
		return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
			defer w.Close() //nolint:errcheck // there is one frame, and its error matters more
			return r.race(func() error {
				out.Results.Reset()
				return w.Process(ctx, in, out)
			}, in[0].Planes[0].Data, work)
		}), err
	})
	return c, err
}

// BenchmarkInfer gives the median CPU times of the stage and of ONNX Runtime alone, on one thread, and
// the median of their differences. The last model only copies an output of YOLOv8's size.
func BenchmarkInfer(b *testing.B) {
	const cells = 8400
	yolo := make([]float32, 84*cells)
	for i := range 200 { // 20 things, each found 10 times
		yolo[i], yolo[cells+i], yolo[2*cells+i], yolo[3*cells+i], yolo[(4+i/10)*cells+i] = float32(i/10*30+i%10), 100, 50, 50, 0.8
	}
	onnxtest.Need(b)
	for name, c := range map[string]struct {
		model  string
		tensor cuda.Tensor
	}{
		"fastestdet": {testkit.Shared(b, "models/FastestDet.onnx"), cuda.Tensor{Size: image.Pt(352, 352), Order: cuda.OrderBGR}},
		"ultraface":  {testkit.Shared(b, "models/ultraface_RFB-320.onnx"), cuda.Tensor{Size: image.Pt(320, 240), Scale: 1, Mean: []float64{127}, Std: []float64{128}}},
		"yolov8": {new(onnxtest.Graph).Input("x", onnxtest.Float32, 1, 3, 640, 640).Gives("y", yolo, 1, 84, cells).Save(b),
			cuda.Tensor{Size: image.Pt(640, 640)}},
	} {
		b.Run(name, func(b *testing.B) {
			race := func(stage func() error, tensor []byte, w *inferWork) error {
				bare, err := bareSession(b, c.model, tensor, w)
				var alone, staged, added []time.Duration
				for i := 0; i < b.N && err == nil; i++ {
					start := threadTime()
					err = bare.Run()
					between := threadTime()
					err = cmp.Or(err, stage())
					alone, staged = append(alone, between-start), append(staged, threadTime()-between)
					added = append(added, staged[i]-alone[i])
				}
				for unit, times := range map[string][]time.Duration{"runtime-µs": alone, "stage-µs": staged, "added-µs": added} {
					if slices.Sort(times); err == nil {
						b.ReportMetric(times[b.N/2].Seconds()*1e6, unit)
					}
				}
				return err
			}
			g := pipeline.New()
			input := g.Add("input", c.tensor, g.Add("photo", capture.File{Path: testkit.Shared(b, "photos/astronaut.png")}))
			net := g.Add("net", rivalry{Infer{Model: c.model, Provider: CPUProvider, Threads: 1}, race}, input)
			g.Add("got", rig.Collect(new([]rig.Picture)), net)
			rig.Run(b, g)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// threadTime leaves out what other programs take. A stage's goroutine keeps to one thread.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // every Linux has this clock
	return time.Duration(t.Nano())
}

// bareSession is the binding's fastest way: every tensor is bound once.
func bareSession(b *testing.B, model string, tensor []byte, w *inferWork) (*ort.AdvancedSession, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // it only fails the second time
	faults := []error{options.SetIntraOpNumThreads(1)}
	valueOf := func(sides []int, data []byte) ort.Value {
		var shape ort.Shape
		for _, side := range sides {
			shape = append(shape, int64(side))
		}
		if data == nil {
			data = make([]byte, shape.FlattenedSize()*4)
		}
		v, err := ort.NewCustomDataTensor(shape, data, ort.TensorElementDataTypeFloat)
		if faults = append(faults, err); err == nil {
			b.Cleanup(func() { _ = v.Destroy() })
		}
		return v
	}
	inputs := []ort.Value{valueOf(w.input, tensor)}
	var names []string
	var outputs []ort.Value
	for _, o := range w.outputs {
		names, outputs = append(names, o.Name), append(outputs, valueOf(o.Shape, nil))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	s, err := ort.NewAdvancedSession(model, []string{w.model.Input.Name}, names, inputs, outputs, options)
	if err == nil {
		b.Cleanup(func() { _ = s.Destroy() })
	}
	return s, err
}
