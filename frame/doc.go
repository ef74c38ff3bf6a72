// Package frame holds what travels through a pipeline and the seam to the hardware:
// pixel formats, frames, their pools and fences, camera models, and [Device].
//
// A frame is shared by counting references. Whoever holds one may read it from any
// goroutine; only the writer, before it hands the frame on, may change it.
package frame
