package video

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Encoding says how a stage compresses its frames.
type Encoding struct {
	Codec            Codec         `key:"codec" doc:"How frames are compressed. With copy, a network camera's own packets are kept, and nothing is encoded."`
	Bitrate          string        `key:"bitrate" default:"by size and rate, 2.8M for H.264 at 720p30" doc:"Bits a second, from 10k to 100M, such as 2M or 500k."`
	KeyframeInterval time.Duration `key:"keyframe_interval" min:"10ms" max:"1m" default:"1s" doc:"The time from one keyframe to the next."`
	Encoder          Encoder       `key:"encoder" doc:"The GStreamer element that encodes. With auto, it is the hardware's if that works, else software."`
}

// Codec is a way to compress frames.
type Codec uint8

// The codecs.
const (
	H264 Codec = iota
	H265
	Copy // the source's packets, as they are
)

// Choices lists the names that a file may use, indexed by value.
func (Codec) Choices() []string { return []string{"h264", "h265", "copy"} }

func (c Codec) String() string { return enum.Name(c) }

func (c Codec) made() frame.Codec {
	return [...]frame.Codec{H264: frame.H264, H265: frame.H265, Copy: 0}[c]
}

// Encoder is a rule for choosing a GStreamer element, or one such element.
type Encoder uint8

// The rules, and the elements.
const (
	AutoEncoder Encoder = iota
	Software
	JetsonH264
	JetsonH265
	NVENCCUDAH264 // GStreamer 1.22 and 1.24 have these two beside the next
	NVENCCUDAH265
	NVENCH264
	NVENCH265
	X264
	X265
	OpenH264
)

// Choices lists the names that a file may use, indexed by value.
func (Encoder) Choices() []string {
	return []string{
		"auto", "software", "nvv4l2h264enc", "nvv4l2h265enc", "nvcudah264enc", "nvcudah265enc",
		"nvh264enc", "nvh265enc", "x264enc", "x265enc", "openh264enc",
	}
}

func (e Encoder) String() string { return enum.Name(e) }

// spec completes the Spec of a stage that has these settings.
func (e Encoding) spec(s pipeline.Spec) pipeline.Spec {
	s.Sink, s.Restarts, s.Packets = true, true, e.Codec == Copy
	if !s.Packets {
		s.Device, s.Survey = device.Open, e.survey
	}
	return s
}

// validate checks what the tags cannot.
func (e Encoding) validate() error {
	if e.Codec == Copy {
		for _, k := range []struct {
			key string
			set bool
		}{{"bitrate", e.Bitrate != ""}, {"keyframe_interval", e.KeyframeInterval != 0}, {"encoder", e.Encoder != AutoEncoder}} {
			if k.set {
				return pipeline.KeyErrorf(k.key, "%s has no effect with codec: copy, which encodes nothing; remove it, or use codec: h264", k.key)
			}
		}
		return nil
	}
	if e.Encoder > Software && elements[e.Encoder].codec != e.Codec {
		made := elements[e.Encoder].codec
		return pipeline.KeyErrorf("encoder", "%s makes %s, but the codec is %s; set codec: %s", e.Encoder, made, e.Codec, made)
	}
	_, err := e.bitrate()
	return err
}

const minBitrate, maxBitrate = 10_000, 100_000_000

var bitrateSyntax = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+) *([km]?)(?:bps|bit|bit/s)?$`)

// bitrate is in bits a second, or 0 if none is given.
func (e Encoding) bitrate() (int, error) {
	if e.Bitrate == "" {
		return 0, nil
	}
	m := bitrateSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(e.Bitrate)))
	if m == nil {
		return 0, pipeline.KeyErrorf("bitrate", "bitrate %s is not bits a second, such as 2M or 500k", settings.Quote(e.Bitrate))
	}
	n, _ := strconv.ParseFloat(m[1], 64) // too large a number gives infinity
	if n *= map[string]float64{"": 1, "k": 1e3, "m": 1e6}[m[2]]; n < minBitrate || n > maxBitrate {
		return 0, pipeline.KeyErrorf("bitrate", "bitrate %s is not from 10k to 100M; it counts bits a second, such as 2M or 500k", settings.Quote(e.Bitrate))
	}
	return int(n + 0.5), nil
}
