// Package capture holds the sources that run on the system's GStreamer: [Camera], [RTSP],
// [File], [Test] and [GStreamer]. Their frames are GStreamer's own buffers, lent without a copy.
//
// One goroutine at a time uses a reader. Its frames may be released from any goroutine,
// also after it has closed.
package capture
