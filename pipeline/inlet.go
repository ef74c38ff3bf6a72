package pipeline

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
)

// Inlet is a source whose frames the program pushes in, through [Run.Pusher]. Their format may
// change from one to the next.
type Inlet struct {
	Live bool    `key:"live" doc:"Pushing never waits, and a busy graph keeps the newest frame. Otherwise pushing waits, and nothing is lost."`
	FPS  float64 `key:"fps" min:"0.0001" max:"100000" doc:"The rate of the frames. Unless they are live, it spaces those that come without a time."`

	Calibration       string `key:"calibration" path:"true" doc:"A ROS, OpenCV or Kalibr calibration of this camera."`
	CalibrationCamera string `key:"calibration_camera" doc:"Which camera of a Kalibr chain, such as cam0."`
	// Camera stands in for a calibration file. It needs Size and K; a zero R is the identity.
	Camera *frame.Camera
	Mount  *frame.Mount
	// Device is as in [Spec]. Only frames on the GPU need it, and only if no other stage has one.
	Device func(gpu bool) (frame.Device, error)

	opened *bulletin // of its node, since a source does not know its run
}

// Spec implements [Stage].
func (i Inlet) Spec() Spec {
	return Spec{Type: "inlet", Doc: "Takes the frames that the Go program pushes in.", Device: i.Device}
}

// Validate reads the calibration.
func (i Inlet) Validate() error {
	_, err := i.camera()
	return err
}

func (i Inlet) camera() (*frame.Camera, error) {
	switch {
	case i.Calibration != "" && i.Camera != nil:
		return nil, KeyErrorf("calibration", "calibration and Camera are both set; keep one")
	case i.Calibration != "":
		c, err := calib.Load(i.Calibration, i.CalibrationCamera)
		if err != nil {
			return nil, &KeyError{Key: "calibration", Err: err}
		}
		return c, nil
	case i.CalibrationCamera != "":
		return nil, KeyErrorf("calibration_camera", "calibration_camera needs calibration, the file that holds it")
	case i.Camera == nil:
		return nil, nil
	}
	c := *i.Camera
	if _, invertible := c.K.Inverse(); !invertible || min(c.Size.X, c.Size.Y) < 1 {
		return nil, errors.New("its Camera needs a Size, and a K of the form {{fx, 0, cx}, {0, fy, cy}, {0, 0, 1}}")
	}
	if c.Lens == frame.Pinhole && c.D != [8]float64{} {
		return nil, errors.New("its Camera has coefficients in D, but no Lens that uses them; set one, such as frame.PlumbBob")
	}
	if c.R == (frame.Matrix{}) {
		c.R = frame.Identity()
	}
	return &c, nil
}

// Open implements [Source].
func (i Inlet) Open(_ context.Context, env *SourceEnv) (Reader, error) {
	if env.ForPlan {
		return nil, errors.New("its format is unknown until a frame is pushed; start the graph and ask Run.Plan, or replace it by a test source")
	}
	if i.opened == nil {
		return nil, errors.New("an Inlet cannot be part of another stage; add it to the graph itself")
	}
	camera, err := i.camera()
	if err != nil {
		return nil, err
	}
	r := &inletReader{Inlet: i, camera: camera, closed: make(chan struct{}), ended: make(chan struct{}), turn: make(chan struct{}, 1)}
	r.hasGPU = env.Device != nil && env.Device.Abilities().CUDA
	if r.frames = make(chan *parcel); i.Live {
		r.frames = make(chan *parcel, 1)
	}
	return r, nil
}

// inletReader is an inlet in one run.
type inletReader struct {
	Inlet
	camera *frame.Camera
	hasGPU bool

	frames  chan *parcel  // holds the newest if they are live, and else none
	closed  chan struct{} // by the run
	ended   chan struct{} // by the program
	end     sync.Once
	dropped atomic.Uint64
	parcels parcels

	turn  chan struct{} // has a token during a push, which guards clock
	clock inletClock

	// The reading goroutine's.
	started bool
	next    *parcel // taken, but held back for ErrNewInfo
	copied  bool    // the latest frame was an image
}

func (r *inletReader) Read(ctx context.Context) (*frame.Frame, error) {
	first := !r.started
	if first {
		r.started = true
		r.opened.announce()
	}
	p := r.next
	if r.next = nil; p == nil {
		select {
		case p = <-r.frames:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.ended:
			r.turn <- struct{}{} // a push that is under way has finished or given up
			<-r.turn
			if p = r.waiting(); p == nil {
				return nil, io.EOF
			}
		}
	}
	if p.copied != r.copied {
		if r.copied = p.copied; !first {
			r.next = p
			return nil, ErrNewInfo
		}
	}
	return p.frame, nil
}

func (r *inletReader) waiting() *parcel {
	select {
	case p := <-r.frames:
		return p
	default:
		return nil
	}
}

func (r *inletReader) Info() SourceInfo {
	info := SourceInfo{Live: r.Live, NoReopen: true, FPS: r.FPS, Clock: "as pushed, else the moment of the push", View: r.view}
	if r.copied {
		info.Copies, info.Notes = 1, []string{"each pushed image is copied; lend its planes to avoid that"}
	}
	return info
}

func (r *inletReader) view(f frame.Format) (view frame.View, notes []string, err error) {
	if view.Mount = r.Mount; r.camera == nil {
		return view, nil, nil
	}
	var note string
	if view.Camera, note, err = calib.Fit(r.camera, f.Size); err != nil {
		return view, nil, &KeyError{Key: "calibration", Err: err}
	}
	if note != "" {
		notes = []string{note}
	}
	return view, notes, nil
}

func (r *inletReader) Progress() Progress { return Progress{DriverDropped: r.dropped.Load()} }

func (r *inletReader) Close() error {
	close(r.closed)
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	for _, p := range [...]*parcel{r.next, r.waiting()} {
		if p != nil {
			p.frame.Release()
		}
	}
	return nil
}
