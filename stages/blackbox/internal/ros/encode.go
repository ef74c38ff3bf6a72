package ros

import (
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cdr"
)

// ImageOverhead is the most bytes that a message of an image has besides its data and its frame's name.
const ImageOverhead = 80

// Stamp is what a std_msgs/Header holds.
type Stamp struct {
	Time    time.Time
	FrameID string
}

func (s Stamp) begin(b []byte) cdr.Writer {
	w := cdr.NewWriter(b)
	w.Time(s.Time)
	w.Text(s.FrameID)
	return w
}

// AppendString appends a std_msgs/String.
func AppendString(b []byte, text string) []byte {
	w := cdr.NewWriter(b)
	w.Text(text)
	return w.B
}

// AppendImage appends an Image of a frame that the CPU can read, without its rows' padding.
func AppendImage(b []byte, s Stamp, f *frame.Frame) []byte {
	encoding, size, total := Encoding(f.Format), f.Format.Size, f.Format.Bytes()
	step, _ := f.Format.Plane(0)
	if encoding == Opaque {
		if total%step != 0 {
			step = total
		}
		size.X, size.Y = step, total/step
	}
	w := s.begin(b)
	w.Uint32(uint32(size.Y))
	w.Uint32(uint32(size.X))
	w.Text(encoding)
	w.Bool(false) // little-endian
	w.Uint32(uint32(step))
	w.Uint32(uint32(total))
	if f.Format.Pixel == frame.I420 {
		return appendPairs(appendPlane(w.B, f, 0), f)
	}
	for plane := range f.Format.Pixel.Planes() {
		w.B = appendPlane(w.B, f, plane)
	}
	return w.B
}

func appendPlane(b []byte, f *frame.Frame, plane int) []byte {
	_, rows := f.Format.Plane(plane)
	for y := range rows {
		b = append(b, f.Row(plane, y)...)
	}
	return b
}

// appendPairs gives I420's two chroma planes the order of NV12's one.
func appendPairs(b []byte, f *frame.Frame) []byte {
	width, rows := f.Format.Plane(1)
	for y := range rows {
		b = slices.Grow(b, 2*width)[:len(b)+2*width]
		to, v := b[len(b)-2*width:], f.Row(2, y)
		for x, u := range f.Row(1, y) {
			to[2*x], to[2*x+1] = u, v[x]
		}
	}
	return b
}

// AppendJPEG appends a CompressedImage.
func AppendJPEG(b []byte, s Stamp, jpeg []byte) []byte {
	w := s.begin(b)
	w.Text("jpeg")
	w.Uint32(uint32(len(jpeg)))
	return append(w.B, jpeg...)
}

// AppendCameraInfo appends a CameraInfo. Its R and P lead from the frame as it is to the rectified
// one, so they do nothing for a frame that has been undistorted.
func AppendCameraInfo(b []byte, s Stamp, c *frame.Camera) []byte {
	lens := max(c.Lens, frame.PlumbBob) // ROS has no name for a lens without distortion
	d := c.D[:[...]int{frame.PlumbBob: 5, frame.Rational: 8, frame.Fisheye: 4}[lens]]
	turn, projection := frame.Matrix{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, c.K
	if c.Rectified != nil {
		turn, projection = c.Rectified.R.Mul(c.R.Transposed()), c.Rectified.K
	}
	w := s.begin(b)
	floats := func(list []float64) {
		for _, x := range list {
			w.Float64(x)
		}
	}
	w.Uint32(uint32(c.Size.Y))
	w.Uint32(uint32(c.Size.X))
	w.Text(lens.Choices()[lens])
	w.Uint32(uint32(len(d)))
	floats(d)
	for _, m := range [...]frame.Matrix{c.K, turn} {
		for _, row := range m {
			floats(row[:])
		}
	}
	for _, row := range projection {
		floats(row[:])
		w.Float64(0)
	}
	for range 2 + 4 { // no binning, and no region of interest
		w.Uint32(0)
	}
	w.Bool(false)
	return w.B
}
