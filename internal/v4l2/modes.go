package v4l2

import "image"

// Mode is a pixel format at one size, or at a range of sizes.
type Mode struct {
	FourCC string
	Size   image.Point // the largest, for a range
	// Least and Step are zero unless the mode is a range of sizes.
	Least, Step image.Point
	// Rates are those at Size. There are none if the driver does not tell.
	Rates []Rate
	// AnyRate says that Rates holds the fastest and the slowest of a range.
	AnyRate bool
}

// Rate is a frame rate, as an exact fraction.
type Rate struct{ Frames, Seconds int }

// FPS is the rate in frames a second; 0 for the zero value.
func (r Rate) FPS() float64 { return float64(r.Frames) / float64(max(r.Seconds, 1)) }

// maxEntries ends the lists of drivers that ignore the index.
const maxEntries = 256

func modes(fd int, queue uint32) []Mode {
	var all []Mode
	for i := range uint32(maxEntries) {
		format := formatEntry{index: i, queue: queue}
		if !ioctl(fd, listFormats, &format) {
			break
		}
		all = append(all, modesOf(fd, format.fourCC)...)
	}
	return all
}

func modesOf(fd int, fourCC [4]byte) []Mode {
	var all []Mode
	for i := range uint32(maxEntries) {
		size := sizeEntry{index: i, fourCC: fourCC}
		if !ioctl(fd, listSizes, &size) {
			break
		}
		point := func(x, y int) image.Point { return image.Pt(int(size.values[x]), int(size.values[y])) }
		m := Mode{FourCC: string(fourCC[:]), Size: point(0, 1)}
		if size.kind != discrete {
			m.Least, m.Size, m.Step = point(0, 3), point(1, 4), point(2, 5)
			m.Step = image.Pt(max(m.Step.X, 1), max(m.Step.Y, 1))
		}
		m.Rates, m.AnyRate = rates(fd, fourCC, m.Size)
		all = append(all, m)
	}
	return all
}

func rates(fd int, fourCC [4]byte, size image.Point) (all []Rate, isRange bool) {
	for i := range uint32(maxEntries) {
		e := intervalEntry{index: i, fourCC: fourCC, width: uint32(size.X), height: uint32(size.Y)}
		if !ioctl(fd, listIntervals, &e) {
			break
		}
		rate := func(i int) Rate { return Rate{Frames: int(e.seconds[i][1]), Seconds: int(e.seconds[i][0])} }
		if e.kind != discrete {
			return []Rate{rate(0), rate(1)}, true
		}
		all = append(all, rate(0))
	}
	return all, false
}
