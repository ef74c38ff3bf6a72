package video

import (
	"fmt"
	"image"
	"runtime"
	"strconv"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
)

// family is what the elements of one maker share.
type family struct {
	pixels      []frame.Pixel // that it reads; others are converted to the first
	least, most image.Point
	upload      string // where hardware needs each frame copied to
	packed      bool   // it ignores pitches, and reads GStreamer's default layout
	remedy      string // for an element that is missing
	chain       func(element string, r rates) []gst.Element
}

// rates are what an element is told.
type rates struct {
	bits int // a second
	fps  float64
	// gop is the most frames between keyframes. It is a backstop, since those are forced by time.
	gop int
}

var elements = [...]struct {
	codec Codec
	*family
}{
	JetsonH264: {H264, &jetson}, JetsonH265: {H265, &jetson},
	NVENCCUDAH264: {H264, &nvenc}, NVENCCUDAH265: {H265, &nvenc}, NVENCH264: {H264, &nvenc}, NVENCH265: {H265, &nvenc},
	X264: {H264, &x264}, X265: {H265, &x265}, OpenH264: {H264, &openh264},
}

func (f *family) hardware() bool { return f.upload != "" }

var jetson = family{
	pixels: []frame.Pixel{frame.NV12, frame.I420}, least: image.Pt(160, 128), most: image.Pt(4096, 4096),
	upload: "an NVMM buffer", packed: true, remedy: "install nvidia-l4t-gstreamer; an Orin Nano has no encoder",
	chain: func(element string, r rates) []gst.Element {
		gop := strconv.Itoa(r.gop)
		return []gst.Element{{Factory: "nvvidconv"}, gst.Filter("video/x-raw(memory:NVMM),format=NV12"), {Factory: element, Properties: map[string]string{
			"bitrate": strconv.Itoa(r.bits), "control-rate": "1", // constant
			"iframeinterval": gop, "idrinterval": gop, "insert-sps-pps": "true", "insert-vui": "true", "maxperf-enable": "true",
			"num-B-Frames": "0", "poc-type": "2", // which tells decoders that they need hold no picture back
		}}}
	},
}

var nvenc = family{
	pixels: []frame.Pixel{frame.NV12}, least: image.Pt(146, 50), most: image.Pt(4096, 4096),
	upload: "the GPU", remedy: "install gstreamer1.0-plugins-bad and NVIDIA's libnvidia-encode; an A100 or an H100 has no encoder",
	chain: func(element string, r rates) []gst.Element {
		// The names differ between the elements and their versions. Each passes over those that it lacks.
		return []gst.Element{{Factory: element, Properties: map[string]string{
			"bitrate": strconv.Itoa(r.bits / 1000), "rc-mode": "cbr", "rate-control": "cbr", "gop-size": strconv.Itoa(r.gop),
			"preset": "p4", "tune": "low-latency", "zerolatency": "true", "zero-reorder-delay": "true",
			"bframes": "0", "b-frames": "0", "rc-lookahead": "0",
		}}}
	},
}

var largest = image.Pt(frame.MaxSide, frame.MaxSide)

var x264 = family{
	pixels: []frame.Pixel{frame.NV12, frame.I420}, least: image.Pt(2, 2), most: largest, remedy: "install gstreamer1.0-plugins-ugly",
	chain: func(element string, r rates) []gst.Element {
		return []gst.Element{{Factory: element, Properties: map[string]string{
			"bitrate": strconv.Itoa(r.bits / 1000), "vbv-buf-capacity": "500", "key-int-max": strconv.Itoa(r.gop),
			"speed-preset": "superfast", "tune": "zerolatency", "option-string": "scenecut=0",
			"threads": strconv.Itoa(min(runtime.NumCPU(), 8)), // each is a slice, which costs bits
		}}}
	},
}

var x265 = family{
	pixels: []frame.Pixel{frame.I420}, least: image.Pt(32, 32), most: image.Pt(8192, 4320), remedy: "install gstreamer1.0-plugins-bad",
	chain: func(element string, r rates) []gst.Element {
		kbits := r.bits / 1000
		return []gst.Element{{Factory: element, Properties: map[string]string{
			"bitrate": strconv.Itoa(kbits), "speed-preset": "ultrafast", "tune": "zerolatency",
			"option-string": fmt.Sprintf("keyint=%d:open-gop=0:info=0:vbv-maxrate=%d:vbv-bufsize=%d", r.gop, kbits, kbits/2),
		}}}
	},
}

var openh264 = family{
	pixels: []frame.Pixel{frame.I420}, least: image.Pt(16, 16), most: image.Pt(4096, 2304), remedy: "install gstreamer1.0-plugins-bad",
	chain: func(element string, r rates) []gst.Element {
		return []gst.Element{{Factory: element, Properties: map[string]string{
			"bitrate": strconv.Itoa(r.bits), "rate-control": "bitrate", "gop-size": strconv.Itoa(r.gop),
			"complexity": "low", "scene-change-detection": "false",
		}}}
	},
}
