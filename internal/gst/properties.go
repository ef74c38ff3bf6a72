package gst

// #include "properties.h"
import "C"

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/eglpipe/eglpipe/internal/control"
)

var kinds = [...]control.Kind{
	C.EG_INTEGER: control.Integer, C.EG_NUMBER: control.Number, C.EG_SWITCH: control.Switch,
	C.EG_MENU: control.Menu, C.EG_TEXT: control.Text,
}

// Properties lists an element's own properties, ordered by name. It opens no device.
func Properties(factory string) (all []control.Control) {
	if Init() != nil {
		return nil
	}
	name := cString(factory)
	defer free(name)
	var count C.guint
	specs := C.eg_properties(name, &count)
	defer C.g_free(C.gpointer(specs))
	for _, spec := range unsafe.Slice(specs, count) {
		p := C.eg_property_of(spec)
		c := control.Control{Name: C.GoString(p.name), Kind: kinds[p.kind], Min: float64(p.least), Max: float64(p.most), Default: float64(p.usual)}
		for _, e := range unsafe.Slice(p.entries, p.count) {
			c.Entries = append(c.Entries, control.Entry{Name: C.GoString(e.value_nick), Value: int(e.value)})
		}
		if c.Kind != "" {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b control.Control) int { return strings.Compare(a.Name, b.Name) })
	return all
}
