// Package cuda has the image operators, from [Convert] and [Resize] to [Stereo] and [Overlay]. Each
// runs as a CUDA kernel on a GPU, and from the same source on the CPU where there is none. [Kernel],
// [Launch] and [Sink] run a program's own CUDA.
//
// Settings are plain values. A stage's worker runs on its chain's thread, and enqueues its work on
// that chain's stream. Those that add results, such as [Motion] and [Flow], then wait for it.
package cuda
