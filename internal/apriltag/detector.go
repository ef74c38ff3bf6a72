package apriltag

// #include "binding.h"
import "C"

import (
	"image"
	"slices"
)

// MinSide is the least width and height of a picture, after decimation. The library reads outside
// one that is much smaller.
const MinSide = 16

// Detector finds the tags of one family.
type Detector struct {
	tags  *C.ep_tags
	taken []C.ep_tag
	found []Tag
}

// Tag is what a [Detector] has found.
type Tag struct {
	ID int
	// Corners go anticlockwise from the upright tag's bottom left. The centre of the top-left pixel is (0, 0).
	Corners [4][2]float64
}

// NewDetector builds a family's table of codes, which for the largest takes 160 MB. Squares are
// sought in a picture that is decimate times smaller.
func NewDetector(f Family, decimate float64, threads int) (*Detector, error) {
	l, err := system()
	if err != nil {
		return nil, err
	}
	return l.detector(f, decimate, threads)
}

func (l library) detector(f Family, decimate float64, threads int) (*Detector, error) {
	d, err := l.open(f)
	if err != nil {
		return nil, err
	}
	if err := failure(C.ep_tags_prepare(d.tags, C.int(f.Corrected), C.float(decimate), C.int(threads))); err != nil {
		d.free()
		return nil, err
	}
	return d, nil
}

// Detect reads a picture in place. Its result is in the order of the ids, and good until the next call.
func (d *Detector) Detect(picture *image.Gray) ([]Tag, error) {
	size := picture.Rect.Size()
	count := int(C.ep_tags_detect(d.tags, (*C.uint8_t)(&picture.Pix[0]), C.int(size.X), C.int(size.Y), C.int(picture.Stride)))
	if count < 0 {
		return nil, errLayout
	}
	d.taken, d.found = slices.Grow(d.taken[:0], count+1)[:count+1], d.found[:0]
	C.ep_tags_take(d.tags, &d.taken[0])
	for _, taken := range d.taken[:count] {
		tag := Tag{ID: int(taken.id)}
		for i, c := range taken.corners {
			tag.Corners[i] = [2]float64{float64(c[0]) - 0.5, float64(c[1]) - 0.5} // the library's first centre is at 0.5
		}
		d.found = append(d.found, tag)
	}
	return d.found, nil
}

// Close frees the table.
func (d *Detector) Close() error {
	d.free()
	return nil
}

func (d *Detector) free() {
	C.ep_tags_close(d.tags)
	d.tags = nil
}
