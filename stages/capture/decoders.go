package capture

import (
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/gst"
)

// copying lists software decoders whose library decodes into buffers of its own.
var copying = []string{"openh264dec", "libde265dec", "vp8dec", "vp9dec", "av1dec"}

// isNVDEC leaves out Jetson's decoders, which are another plugin's.
func isNVDEC(decoder string) bool {
	return strings.HasPrefix(decoder, "nv") && !strings.HasPrefix(decoder, "nvv4l2")
}

// decoderCopies counts the passes that a decoder makes over a picture that it has decoded,
// and explains them in a clause.
func decoderCopies(decoder string, o gst.Origin) (int, string) {
	switch {
	case isNVDEC(decoder) && o.CUDA:
		return 1, ", which copies each picture out of its decode surface, on the GPU"
	case isNVDEC(decoder):
		return 1, ", which downloads each picture from the GPU"
	case decoder == jetsonDecoder:
		return 0, ""
	case o.Direct:
		return 0, ", straight into the frame once its first few pictures are out"
	case slices.Contains(copying, decoder):
		return 1, ", which copies each picture out of its own buffers"
	case strings.HasPrefix(decoder, "avdec_"):
		return 1, ", which copies each picture that it cannot decode in place, or still refers to"
	case decoder == "jpegdec" || decoder == "pngdec":
		return 0, ""
	}
	return 0, "; any copy that it makes is not counted"
}
