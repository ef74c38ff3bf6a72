package bench

import (
	"errors"
	"fmt"
	"image"
	"math"
	"reflect"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	gray     = []frame.Pixel{frame.Gray8}
	grayRGBA = []frame.Pixel{frame.Gray8, frame.RGBA}
	mosaics  = []frame.Pixel{frame.Gray8, frame.Gray16}
)

var operators = []struct {
	name, stage string
	from        []frame.Pixel
}{
	{"crop", "type: crop, x: 101, y: 60, size: 3600x2000", grayRGBA},
	{"flip", "type: rotate, flip: horizontal", grayRGBA},
	{"rotate 90", "type: rotate, degrees: 90", grayRGBA},
	{"rotate 30", "type: rotate, degrees: 30", grayRGBA},
	{"warp affine", "type: warp, matrix: [[1.04, 0.05, -130], [-0.03, 1.06, -8]]", grayRGBA},
	{"warp perspective", "type: warp, matrix: [[1.08, 0.06, -70], [0.01, 1.1, -40], [0.00001, 0.00002, 1]]", grayRGBA},
	{"debayer", "type: debayer, pattern: rggb, gamma: 1", mosaics},
	{"blur gaussian 1", "type: blur, kind: gaussian, radius: 1, sigma: 0.85", grayRGBA},
	{"blur gaussian 2", "type: blur, kind: gaussian, radius: 2, sigma: 1.1", grayRGBA},
	{"blur gaussian 7", "type: blur, kind: gaussian, radius: 7, sigma: 2.6", grayRGBA},
	{"blur box 1", "type: blur, kind: box, radius: 1", grayRGBA},
	{"blur box 2", "type: blur, kind: box, radius: 2", grayRGBA},
	{"blur box 7", "type: blur, kind: box, radius: 7", grayRGBA},
	{"blur median 1", "type: blur, kind: median, radius: 1", grayRGBA},
	{"blur median 2", "type: blur, kind: median, radius: 2", grayRGBA},
	{"sobel magnitude", "type: sobel, direction: magnitude", gray},
	{"sobel x", "type: sobel, direction: x", gray},
	{"morphology erode 1", "type: morphology, op: erode, radius: 1, shape: square", grayRGBA},
	{"morphology erode 7", "type: morphology, op: erode, radius: 7, shape: square", grayRGBA},
	{"morphology open 1", "type: morphology, op: open, radius: 1, shape: square", grayRGBA},
	{"threshold fixed", "type: threshold, method: fixed, value: 140", gray},
	{"threshold otsu", "type: threshold, method: otsu", gray},
	{"threshold adaptive 7", "type: threshold, method: adaptive, radius: 7, offset: 5", gray},
	{"equalize global", "type: equalize, method: global", gray},
	{"equalize clahe", "type: equalize, method: clahe, clip_limit: 2", gray},
	{"colormap", "type: colormap, map: turbo, min: 0, max: 255", gray},
	{"motion", "type: motion, output: mask", gray},
}

// Case is an operator with one format of input.
type Case struct {
	Name string
	From frame.Format
	// Keys are the stage's, as a peer needs them.
	Keys Keys
	yaml *settings.Node
}

// Keys holds every key that some case has.
type Keys struct {
	Type      string      `key:"type"`
	X         int         `key:"x"`
	Y         int         `key:"y"`
	Size      image.Point `key:"size"`
	Flip      string      `key:"flip"`
	Degrees   float64     `key:"degrees"`
	Matrix    [][]float64 `key:"matrix"`
	Kind      string      `key:"kind"`
	Radius    int         `key:"radius"`
	Sigma     float64     `key:"sigma"`
	Direction string      `key:"direction"`
	Op        string      `key:"op"`
	Method    string      `key:"method"`
	Value     int         `key:"value"`
	Offset    int         `key:"offset"`
	ClipLimit float64     `key:"clip_limit"`
}

// Cases lists the operators at 4K.
func Cases() (all []Case, err error) {
	for _, o := range operators {
		c := Case{}
		var problems []settings.Problem
		if c.yaml, problems = settings.Parse(o.name, []byte("{"+o.stage+"}")); len(problems) == 0 {
			d := settings.Decoder{Others: []string{"pattern", "gamma", "shape", "map", "min", "max", "output"}}
			d.Decode(c.yaml, &c.Keys)
			problems = d.Problems
		}
		if len(problems) > 0 {
			return nil, fmt.Errorf("%s: %w", o.name, problems[0].Err)
		}
		for _, pixel := range o.from {
			c.Name, c.From = fmt.Sprint(o.name, " ", pixel), frame.Format{Pixel: pixel, Size: UHD}
			all = append(all, c)
		}
	}
	return all, nil
}

// ErrAbsent says that no type of stage has a case's name and keys.
var ErrAbsent = errors.New("absent")

// Job makes the case's stage from one of some types.
func (c Case) Job(types []pipeline.Stage) (Job, error) {
	i := slices.IndexFunc(types, func(t pipeline.Stage) bool { return t.Spec().Type == c.Keys.Type })
	if i < 0 {
		return Job{}, ErrAbsent
	}
	stage := reflect.New(reflect.TypeOf(types[i]))
	d := settings.Decoder{Others: []string{"type"}}
	if d.Decode(c.yaml, stage.Interface()); len(d.Problems) > 0 {
		return Job{}, fmt.Errorf("%w: %w", ErrAbsent, d.Problems[0].Err)
	}
	return Job{c.From, []pipeline.Operator{stage.Elem().Interface().(pipeline.Operator)}}, nil
}

// Trial prepares the case on its own pictures.
func (c Case) Trial(d frame.Device, types []pipeline.Stage) (*Trial, error) {
	job, err := c.Job(types)
	if err != nil {
		return nil, err
	}
	work, to, err := job.fuse()
	if err != nil {
		return nil, err
	}
	t, err := NewBuffers(d, c.From, to, c.Pictures())
	if err != nil {
		return nil, err
	}
	t.Direct = c.Keys.Type == "motion" // it waits for its boxes, which a graph cannot record
	if err := t.start(work); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Forward takes an input pixel's centre to its place in an output of a size. Only crop, rotate
// by degrees and warp move it.
func (c Case) Forward(to image.Point) [3][3]float64 {
	k := c.Keys
	m := [3][3]float64{{1, 0, float64(-k.X)}, {0, 1, float64(-k.Y)}, {0, 0, 1}}
	for i, row := range k.Matrix {
		copy(m[i][:], row)
	}
	if k.Degrees != 0 {
		sin, cos := math.Sincos(k.Degrees * math.Pi / 180)
		x, y := float64(c.From.Size.X-1)/2, float64(c.From.Size.Y-1)/2
		m[0] = [3]float64{cos, -sin, float64(to.X-1)/2 - cos*x + sin*y}
		m[1] = [3]float64{sin, cos, float64(to.Y-1)/2 - sin*x - cos*y}
	}
	return m
}

// Bytes is what any way of doing the case must read and write: the output, and once the part of
// the input that it shows.
func (c Case) Bytes(to frame.Format) int {
	const step = 4
	m, seen, all := c.Forward(to.Size), 0, 0
	for y := step/2 - 0.5; y < float64(c.From.Size.Y); y += step {
		for x := step/2 - 0.5; x < float64(c.From.Size.X); x += step {
			at := func(row int) float64 { return m[row][0]*x + m[row][1]*y + m[row][2] }
			if all++; image.Pt(int(math.Round(at(0)/at(2))), int(math.Round(at(1)/at(2)))).In(image.Rectangle{Max: to.Size}) {
				seen++
			}
		}
	}
	return to.Bytes() + c.From.Bytes()*seen/all
}
