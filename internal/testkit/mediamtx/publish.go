package mediamtx

import (
	"fmt"
	"slices"
)

// feed is one path, and the ffmpeg that publishes it.
type feed struct {
	path    string
	args    []string
	process *process
}

// Live returns Publish's arguments for a lavfi graph such as "testsrc2=s=320x240:r=30", paced and
// encoded as a camera would: without delay, and with a keyframe every 10 frames. The codec is
// "h264", "h265" or "mjpeg". Options appended to the result override these.
func Live(graph, codec string) []string {
	return append([]string{"-re", "-f", "lavfi", "-i", graph, "-threads", "1", "-g", "10"}, encoders[codec]...)
}

var encoders = map[string][]string{
	"h264": {"-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-pix_fmt", "yuv420p"},
	"h265": {
		"-c:v", "libx265", "-preset", "ultrafast", "-tune", "zerolatency", "-pix_fmt", "yuv420p",
		"-x265-params", "log-level=error:pools=none:open-gop=0",
	},
	// RTP's JPEG format has room for the standard Huffman tables only, and wants two quantisers.
	"mjpeg": {"-c:v", "mjpeg", "-huffman", "default", "-force_duplicated_matrix", "1", "-q:v", "3", "-pix_fmt", "yuvj420p"},
}

// Publish has ffmpeg send to a path, in place of whatever did, and returns the path's URL once it
// can be read. args are all of ffmpeg's but the output. A stopped server publishes at its Start.
func (s *Server) Publish(path string, args ...string) string {
	s.t.Helper()
	need(s.t, "ffmpeg")
	s.Unpublish(path)
	f := &feed{path: path, args: args}
	s.feeds = append(s.feeds, f)
	if s.process != nil {
		s.publish(f)
	}
	return s.URL(path)
}

// Unpublish kills a path's publisher, and leaves the server running.
func (s *Server) Unpublish(path string) {
	s.feeds = slices.DeleteFunc(s.feeds, func(f *feed) bool {
		if f.path == path {
			f.process.kill()
		}
		return f.path == path
	})
}

func (s *Server) publish(f *feed) {
	s.t.Helper()
	from := len(s.process.output())
	f.process = start(s.t, "ffmpeg", slices.Concat(
		[]string{"-nostdin", "-v", "error"}, f.args, []string{"-f", "rtsp", "-rtsp_transport", "tcp", s.URL(f.path)})...)
	s.process.await(s.t, fmt.Sprintf("is publishing to path '%s'", f.path), from, f.process)
}
