package gst

// #include "pipeline.h"
import "C"

import "context"

// Orientation says how a picture is stored, by its number in EXIF.
type Orientation int

// Upright is the orientation that needs no turning.
const Upright Orientation = 1

// String says what makes the picture upright, in videoflip's words.
func (o Orientation) String() string {
	return [...]string{
		"none", "none", "horizontal-flip", "rotate-180", "vertical-flip",
		"upper-left-diagonal", "clockwise", "upper-right-diagonal", "counterclockwise",
	}[o]
}

// Converter makes pictures upright, in a format that a frame has. It is a pipeline of its
// own, so that a source which needs none passes through none, and a live source converts
// only the pictures that are taken.
type Converter struct{ *Pipeline }

// NewConverter returns a converter for pictures of one format, which writes into the store.
// It downloads a picture that is on the GPU.
func NewConverter(from Format, into *Store) (*Converter, error) {
	chain := []Element{
		{"appsrc", map[string]string{"caps": RawCaps(from.Name, from.Size, from.Color) + ",framerate=0/1", "format": "time"}},
		{"videoconvert", map[string]string{"dither": "none"}},
	}
	if from.Orientation != Upright {
		chain = append(chain, Element{"videoflip", map[string]string{"method": from.Orientation.String()}})
	}
	p, err := Start(Config{Chain: chain, Store: into, nativeOnly: true})
	if err != nil {
		return nil, err
	}
	return &Converter{p}, nil
}

// Convert replaces a picture with its converted form. After an error it is released.
func (c *Converter) Convert(p *Picture) error {
	C.eg_push(c.c, &p.c)
	p.Release()
	return c.Pull(context.Background(), p) // the work is bounded, and giving up would lose the picture
}
