// Package kernels holds the source of the image kernels and the PTX built from it. It is read-only data.
package kernels

import "embed"

// Files has the PTX in ptx/. The headers are embedded so that Go's build cache, which
// does not follow an #include, recompiles the CPU's kernels after an edit.
//
//go:embed *.h ptx/*.ptx
var Files embed.FS
