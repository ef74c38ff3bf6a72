// Package cuda has the image operators: convert, resize, undistort and tensor. Each runs
// as a CUDA kernel on a GPU, and from the same source on the CPU where there is none.
//
// Settings are plain values. A stage's worker runs on its chain's thread, and only
// enqueues work on that chain's stream.
package cuda
