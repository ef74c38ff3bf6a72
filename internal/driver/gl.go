package driver

import "github.com/eglpipe/eglpipe/frame"

// ImageAllocator is the worker of a stage on GL. It makes the buffers of its own
// eglimage edge, because an EGLImage belongs to one EGL display. Any goroutine may call
// it, and the buffers are freed after the worker has closed.
type ImageAllocator interface {
	// AllocImage returns CUDA arrays if arrays is set, else an [Uploader]'s buffer.
	AllocImage(f frame.Format, arrays bool) (frame.Buffer, error)
}

// TargetAllocator is the worker of a stage on GL that has an output. It makes the buffers
// that it draws on, between its start and its first frame. It finishes each
// frame before Process returns, and the buffers are freed after it has closed.
type TargetAllocator interface {
	// AllocTarget returns a buffer whose frames are CUDA arrays if arrays is set, else a
	// [Downloader]'s.
	AllocTarget(f frame.Format, arrays bool) (frame.Buffer, error)
}

// Uploader is a [frame.Owner] of storage that neither the CPU nor the device can address,
// such as a texture of another GPU.
type Uploader interface {
	// Upload fills the storage from a frame that the CPU can read, and waits for that.
	Upload(src *frame.Frame) error
}

// Downloader is a [frame.Owner] of storage that only GL can address.
type Downloader interface {
	// Download fills a frame that the CPU can write, on the goroutine of the stage that drew.
	Download(dst *frame.Frame) error
}
