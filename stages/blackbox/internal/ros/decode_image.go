package ros

import (
	"fmt"
	"image"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// storedRows says how an Image's data holds the planes of a frame.
type storedRows struct {
	data        []byte
	step        int  // of the first plane; 0 if no row of any plane is padded
	interleaved bool // U and V lie in pairs, and the frame has a plane for each
	wide        bool // samples have 16 bits, and the frame takes the upper 8
	bigEndian   bool
}

// deepColors are the encodings of which a frame can hold only the upper bits.
var deepColors = map[string]frame.Pixel{"rgb16": frame.RGB, "bgr16": frame.BGR, "rgba16": frame.RGBA, "bgra16": frame.BGRA, "16UC3": frame.BGR, "16UC4": frame.BGRA}

// ParseImage reads an Image. Recorded is the format that it was made from, or zero if only the
// message tells.
func ParseImage(message []byte, recorded frame.Format) (p Picture, err error) {
	in := afterHeader(message)
	height, width, name := int(in.Uint32()), int(in.Uint32()), in.Text()
	p.rows = storedRows{bigEndian: in.Bool(), step: int(in.Uint32()), data: in.Bytes()}
	if err := in.Err(); err != nil {
		return p, err
	}
	if size := image.Pt(width, height); recorded.Pixel != 0 {
		err = p.asRecorded(name, size, recorded)
	} else {
		err = p.asNamed(name, size)
	}
	if err != nil {
		return p, err
	}
	if first, _ := p.rows.plane(p.Format, 0); first > p.rows.step && p.rows.step != 0 {
		return p, fmt.Errorf("its step is %d bytes, but a row of %s takes %d", p.rows.step, p.Format, first)
	}
	if need := p.rows.need(p.Format); need > len(p.rows.data) {
		return p, fmt.Errorf("it has %d bytes, but %s with its step takes %d", len(p.rows.data), p.Format, need)
	}
	return p, nil
}

func (p *Picture) asRecorded(name []byte, size image.Point, recorded frame.Format) error {
	p.Format = recorded
	switch want := Encoding(recorded); {
	case string(name) != want:
		return fmt.Errorf("the image is %.40q, but its stream is %s", name, recorded)
	case want != Opaque:
		p.rows.interleaved = recorded.Pixel == frame.I420
		return checkSize(size, recorded.Size)
	case len(p.rows.data) != recorded.Bytes():
		return fmt.Errorf("it has %d bytes, but %s takes %d", len(p.rows.data), recorded, recorded.Bytes())
	}
	p.rows.step = 0
	return nil
}

func (p *Picture) asNamed(name []byte, size image.Point) error {
	if err := checkSides(size.X, size.Y); err != nil {
		return err
	}
	var known bool
	switch p.Format, known = Format(string(name), size); {
	case known:
	case string(name) == "nv24":
		p.Format, _ = Format("nv12", size)
		p.Format.Pixel, p.rows.interleaved = frame.I444, true
	case deepColors[string(name)] != 0:
		p.Format, p.rows.wide, p.Note = frame.Format{Pixel: deepColors[string(name)], Size: size}, true, narrowedNote
	default:
		return fmt.Errorf("the encoding %.40q is not supported; republish the topic as bgr8, mono8, mono16 or 32FC1", name)
	}
	// Some drivers give the size of all planes over the height as the step.
	if r := &p.rows; p.Format.Pixel.Planes() > 1 && len(r.data) == p.Format.Bytes() && r.step == len(r.data)/size.Y {
		r.step = 0
	}
	return nil
}

const narrowedNote = "16-bit colour is cut to 8 bits"

func (r *storedRows) planes(f frame.Format) int {
	if r.interleaved {
		return 2
	}
	return f.Pixel.Planes()
}

// plane returns the bytes in a stored row of plane i, and those from one such row to the next.
func (r *storedRows) plane(f frame.Format, i int) (rowBytes, step int) {
	rowBytes, _ = f.Plane(i)
	if r.wide || r.interleaved && i == 1 {
		rowBytes *= 2
	}
	if i == 1 && f.Pixel == frame.I444 {
		return rowBytes, max(rowBytes, 2*r.step)
	}
	return rowBytes, max(rowBytes, r.step)
}

// need lets the last row lack its padding.
func (r *storedRows) need(f frame.Format) (total int) {
	var rowBytes, step int
	for i := range r.planes(f) {
		_, rows := f.Plane(i)
		rowBytes, step = r.plane(f, i)
		total += rows * step
	}
	return total - step + rowBytes
}

func (r *storedRows) copyTo(f *frame.Frame) {
	offset, sample := 0, sampleBytes(f.Format)
	for i := range r.planes(f.Format) {
		rowBytes, step := r.plane(f.Format, i)
		_, rows := f.Format.Plane(i)
		for y := range rows {
			from, to := r.data[offset:][:rowBytes], f.Row(i, y)
			switch offset += step; {
			case r.interleaved && i == 1:
				everyOther(to, from)
				everyOther(f.Row(2, y), from[1:])
			case r.wide && r.bigEndian:
				everyOther(to, from)
			case r.wide:
				everyOther(to, from[1:])
			default:
				if copy(to, from); r.bigEndian && sample > 1 {
					reverseSamples(to, sample)
				}
			}
		}
	}
}

// sampleBytes is right for the formats that ROS names.
func sampleBytes(f frame.Format) int {
	switch _, bits := f.Pixel.Bayer(); {
	case f.IsFloats():
		return 4
	case f.Pixel == frame.Gray16 || bits > 8:
		return 2
	}
	return 1
}

func everyOther(to, from []byte) {
	for x := range to {
		to[x] = from[2*x]
	}
}

func reverseSamples(row []byte, size int) {
	for ; len(row) >= size; row = row[size:] {
		slices.Reverse(row[:size])
	}
}
