// Package apriltag binds libapriltag, which it loads at run time. A Detector is for one goroutine
// at a time; any may call the rest.
package apriltag

/*
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "binding.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"image"
	"math"
	"sync"
	"unsafe"
)

// Install gets the library.
const Install = "apt-get install libapriltag3"

var (
	errSymbol = errors.New("libapriltag lacks a function that 3.3 has; use Debian's build: " + Install)
	errLayout = errors.New("libapriltag's structs are not laid out as those of 3.3, so it cannot be used; use Debian's build: " + Install)
	errMemory = errors.New("there is not enough memory for libapriltag's table of codes; use a smaller family, such as tag36h11")
)

// library stays loaded for the life of the process.
type library struct{ handle unsafe.Pointer }

var system = sync.OnceValues(func() (library, error) { return load("libapriltag.so.3") })

// Load reports why the library cannot be used, if so.
func Load() error {
	_, err := system()
	return err
}

func load(path string) (library, error) {
	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	var reason [512]C.char
	l := library{C.ep_tags_load(text, &reason[0], C.size_t(len(reason)))}
	if l.handle == nil {
		return l, fmt.Errorf("libapriltag cannot be loaded (%s); get it with: %s", C.GoString(&reason[0]), Install)
	}
	return l, l.try()
}

// try has the library find a tag of its own drawing, which proves the layout of a detection, the
// order of its corners included.
func (l library) try() error {
	const id, cell, side = 3, 4, 48
	cells, err := l.draw(smallest, id)
	if err != nil {
		return err
	}
	picture := image.NewGray(image.Rect(0, 0, side, side))
	for i := range picture.Pix {
		at := func(n int) int { return min(max(n/cell-2, 0), smallest.Width-1) }
		picture.Pix[i] = cells.GrayAt(at(i%side), at(i/side)).Y
	}
	d, err := l.detector(smallest, 1, 1)
	if err != nil {
		return err
	}
	defer d.free()
	found, err := d.Detect(picture)
	if err != nil || len(found) != 1 || found[0].ID != id {
		return errLayout
	}
	const low, high = 3*cell - 0.5, side - 3*cell - 0.5
	for i, want := range [4][2]float64{{low, high}, {high, high}, {high, low}, {low, low}} {
		if got := found[0].Corners[i]; !(math.Hypot(got[0]-want[0], got[1]-want[1]) < 1) {
			return errLayout
		}
	}
	return nil
}

func (l library) open(f Family) (*Detector, error) {
	name := C.CString(f.Name)
	defer C.free(unsafe.Pointer(name))
	shape := C.ep_tag_shape{ids: C.int(f.IDs), bits: C.int(f.bits), distance: C.int(f.distance), edge: C.int(f.Edge), width: C.int(f.Width)}
	if f.LightInside {
		shape.light_inside = 1
	}
	var tags *C.ep_tags
	if err := failure(C.ep_tags_open(l.handle, name, shape, &tags)); err != nil {
		C.ep_tags_close(tags)
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return &Detector{tags: tags}, nil
}

func failure(status C.int) error {
	return [...]error{C.EP_TAGS_SYMBOL: errSymbol, C.EP_TAGS_LAYOUT: errLayout, C.EP_TAGS_MEMORY: errMemory}[status]
}

// Draw returns an upright tag, with a pixel for each cell.
func Draw(f Family, id int) (*image.Gray, error) {
	l, err := system()
	if err != nil {
		return nil, err
	}
	return l.draw(f, id)
}

func (l library) draw(f Family, id int) (*image.Gray, error) {
	if id < 0 || id >= f.IDs {
		return nil, fmt.Errorf("%s has no id %d", f.Name, id)
	}
	d, err := l.open(f)
	if err != nil {
		return nil, err
	}
	defer d.free()
	cells := image.NewGray(image.Rect(0, 0, f.Width, f.Width))
	return cells, failure(C.ep_tags_draw(d.tags, C.int(id), (*C.uint8_t)(&cells.Pix[0])))
}
