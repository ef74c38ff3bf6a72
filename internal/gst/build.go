package gst

// #include "pipeline.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// Config describes a pipeline up to its sink.
type Config struct {
	// Launch is a fragment in gst-launch syntax, which is decoded if it is not raw video.
	// It stands in place of Chain and Decode.
	Launch string
	Input  *Input // if set, it comes before the chain
	Chain  []Element
	Decode bool // the chain gives encoded data
	// Images is the media type, if each buffer of the first element is one image file.
	// The stream ends before a JPEG or a PNG that is not whole.
	Images string
	// Holds is how many pictures the caller keeps at once, for a source with a fixed pool.
	// With 0, the source decides.
	Holds int
	// Store, if set, is offered to the element that writes the pictures.
	Store *Store
	// GPU may be more than [OwnContext] only if [ShareGPU] has succeeded.
	GPU GPU
	// Surfaces is how many NVMM pictures the caller keeps at once. With 0, it takes none:
	// a decoder that gives them is passed over, and a chain's are copied into RAM.
	Surfaces int

	nativeOnly bool // the sink takes only formats that a frame has
}

// Element is one link of a chain. Its properties are set one by one, so a text value
// needs no quoting.
type Element struct {
	Factory    string
	Properties map[string]string
}

// Filter returns an element that lets only these caps pass.
func Filter(caps string) Element {
	return Element{Factory: "capsfilter", Properties: map[string]string{"caps": caps}}
}

// Start builds a pipeline and sets it playing. It does not wait for a picture.
func Start(c Config) (*Pipeline, error) {
	p, err := newPipeline(c)
	if err != nil {
		return nil, err
	}
	if err := p.build(c); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func newPipeline(c Config) (*Pipeline, error) {
	if err := Init(); err != nil {
		return nil, err
	}
	// A source that has the choice takes the first that it can.
	caps := nativeCaps()
	if !c.nativeOnly {
		caps += "; video/x-raw; " + bayerCaps()
	}
	if c.GPU == DeviceMemory { // in any format, because NVDEC chooses the memory without regard to that
		caps = cudaCaps + "; " + caps
	}
	sink, err := Element{"appsink", map[string]string{"caps": caps}}.create()
	if err != nil {
		return nil, err
	}
	bin, tail, err := newBin(c.Launch)
	if err != nil {
		C.gst_object_unref(C.gst_object_ref_sink(C.gpointer(sink)))
		return nil, err
	}
	p := &Pipeline{c: C.eg_new(bin, sink, frame.MaxSide, C.int(c.Holds))}
	p.c.last = tail
	if c.Store != nil {
		p.c.store = (*C.GstAllocator)(C.gst_object_ref(C.gpointer(c.Store.c)))
	}
	if c.GPU >= SharedContext {
		C.eg_cuda_share(p.c)
	}
	if c.GPU == DeviceMemory {
		p.c.on_gpu = C.TRUE
	}
	return p, nil
}

func newBin(launch string) (bin, tail *C.GstElement, err error) {
	if launch == "" {
		return C.gst_pipeline_new(nil), nil, nil
	}
	text := cString(launch)
	defer free(text)
	var cause *C.char
	if bin = C.eg_parse(text, &tail, &cause); bin == nil {
		return nil, nil, fmt.Errorf("%s; give a source without a sink, and try it with gst-launch-1.0", take(cause))
	}
	return bin, tail, nil
}

func (p *Pipeline) build(c Config) error {
	if c.Launch != "" {
		c.Decode = C.eg_gives_raw(p.c.last) == 0
	}
	if c.Input != nil {
		c.Chain = append([]Element{inputElement}, c.Chain...)
	}
	for _, e := range c.Chain {
		element, err := e.create()
		if err != nil {
			return err
		}
		C.eg_append(p.c, element)
	}
	switch c.Images {
	case "image/jpeg":
		C.eg_watch_images(p.c, C.TRUE)
	case "image/png":
		C.eg_watch_images(p.c, C.FALSE)
	}
	encoded := C.gboolean(C.FALSE)
	if c.Decode {
		encoded = C.TRUE
	}
	C.eg_end_nvmm(p.c, C.int(c.Surfaces), encoded)
	if c.Decode {
		decodebin, err := Element{Factory: "decodebin"}.create()
		if err != nil {
			return err
		}
		C.eg_decode(p.c, decodebin)
	}
	if C.eg_start(p.c) == 0 {
		return p.failure()
	}
	if c.Input != nil {
		c.Input.attach(p.c.first)
	}
	return nil
}

func (e Element) create() (*C.GstElement, error) {
	for _, value := range e.Properties {
		if strings.ContainsRune(value, 0) {
			return nil, errors.New("a name holds a NUL byte")
		}
	}
	factory := cString(e.Factory)
	defer free(factory)
	element := C.eg_make(factory)
	if element == nil {
		return nil, &MissingError{Name: e.Factory}
	}
	for name, value := range e.Properties {
		name, value := cString(name), cString(value)
		C.eg_set(element, name, value)
		free(name)
		free(value)
	}
	return element, nil
}
