package frame

// Box is x0, y0, x1 and y1. The centre of the top-left pixel is (0, 0), so a box around that
// pixel alone runs from -0.5 to 0.5.
type Box [4]float64

// Overlap is the area that two boxes share over the area that they cover, from 0 to 1.
func (b Box) Overlap(c Box) float64 {
	width, height := min(b[2], c[2])-max(b[0], c[0]), min(b[3], c[3])-max(b[1], c[1])
	if !(width > 0 && height > 0) {
		return 0
	}
	return width * height / ((b[2]-b[0])*(b[3]-b[1]) + (c[2]-c[0])*(c[3]-c[1]) - width*height)
}
