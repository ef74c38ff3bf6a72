package video

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// encoderPlan is how one input becomes packets.
type encoderPlan struct {
	// contract has one entry in Inputs, and lacks its Work.
	contract pipeline.Contract
	codec    frame.Codec  // of the packets; a copy's may be MJPEG
	format   frame.Format // of the pictures in them, with their padding and colour

	element  Encoder // AutoEncoder for a copy
	rates    rates
	interval time.Duration // between keyframes
}

// plan chooses an element for an input, and says what that needs.
func (e Encoding) plan(in pipeline.Feed, m *pipeline.Machine) (*encoderPlan, error) {
	if err := e.validate(); err != nil {
		return nil, err
	}
	if e.Codec == Copy {
		return planCopy(in)
	}
	if in.Format.Pixel == frame.Tensor {
		return nil, pipeline.KeyErrorf("from", "cannot encode a tensor; read the stage before it")
	}
	var fallbacks, refusals []string
	for _, c := range e.candidates() {
		found, _ := c.on(m)
		switch {
		case !found.Installed && elements[c].hardware() && c != e.Encoder:
			continue
		case !found.Installed:
			refusals = append(refusals, fmt.Sprintf("%s is missing (%s)", c, elements[c].remedy))
			continue
		}
		p, err := e.planWith(c, in)
		if found.Fault != "" {
			err = fmt.Errorf("%s does not work: %s", c, found.Fault)
		}
		if err != nil {
			if refusals = append(refusals, err.Error()); elements[c].hardware() {
				fallbacks = append(fallbacks, err.Error())
			}
			continue
		}
		switch {
		case elements[c].hardware() || e.Encoder != AutoEncoder:
		case len(fallbacks) > 0:
			p.contract.Fallbacks = []string{"encoded in software, because " + strings.Join(fallbacks, ", and ")}
		default:
			p.contract.Notes[0] += ", because " + noHardware(m)
		}
		return p, nil
	}
	key := "codec"
	if e.Encoder > Software {
		key = "encoder"
	}
	return nil, pipeline.KeyErrorf(key, "cannot encode %s: %s", e.Codec, strings.Join(refusals, "; "))
}

func noHardware(m *pipeline.Machine) string {
	if m.GPU == nil {
		return "no GPU is in use"
	}
	return "GStreamer has no hardware encoder for " + m.GPU.Name
}

func planCopy(in pipeline.Feed) (*encoderPlan, error) {
	if in.Codec == 0 {
		return nil, pipeline.KeyErrorf("codec", "codec: copy needs a camera's packets, and %s has none; read an rtsp source directly, or use codec: h264", in.Stage)
	}
	return &encoderPlan{codec: in.Codec, format: in.Format, contract: pipeline.Contract{
		Access: pipeline.Untouched, Blocks: true,
		Inputs: []pipeline.Needs{{Queue: 16}}, // one lost frame costs all up to the next keyframe
		Notes:  []string{fmt.Sprintf("passes on the %s packets of %s, and encodes nothing", in.Codec, in.Source)},
	}}, nil
}

func (e Encoding) planWith(c Encoder, in pipeline.Feed) (*encoderPlan, error) {
	el, given := elements[c], in.Format.Size
	size := image.Pt(given.X+given.X%2, given.Y+given.Y%2)
	if size.X < el.least.X || size.Y < el.least.Y || size.X > el.most.X || size.Y > el.most.Y {
		return nil, fmt.Errorf("%s takes frames from %s to %s, and these are %s (resize them)", c, sizeText(el.least), sizeText(el.most), sizeText(given))
	}
	p := &encoderPlan{codec: el.codec.made(), format: in.Format, element: c, interval: cmp.Or(e.KeyframeInterval, time.Second)}
	var needs pipeline.Needs
	if !slices.Contains(el.pixels, in.Format.Pixel) {
		needs.Convert = cuda.Convert{Format: el.pixels[0]}
		converted, err := needs.Convert.Plan([]pipeline.Feed{in}, nil)
		if err != nil {
			return nil, err
		}
		p.format = converted.Format
	}
	p.format.Size = size
	p.rates = e.ratesFor(size, in.FPS, p.interval)

	where := "in software"
	if el.hardware() {
		where = "in hardware"
	}
	notes := []string{fmt.Sprintf("%s at %s, with a keyframe every %s, by %s %s", p.codec, bitrateText(p.rates.bits), p.interval, c, where)}
	switch {
	case size != given:
		needs.Copies++
		notes = append(notes, fmt.Sprintf("padded from %s to %s by a copy, because the codec needs even sides", sizeText(given), sizeText(size)))
	case el.packed:
		needs.Copies++
		notes = append(notes, "a frame with gaps between its rows is copied without them, because nvvidconv reads no others")
	}
	if el.hardware() {
		needs.Copies++
		notes = append(notes, "each frame is copied from RAM to "+el.upload+" for the encoder")
	}
	p.contract = pipeline.Contract{Access: pipeline.OnCPU, Blocks: true, Inputs: []pipeline.Needs{needs}, Notes: notes}
	return p, nil
}

func (e Encoding) ratesFor(size image.Point, fps float64, interval time.Duration) rates {
	r := rates{fps: min(max(cmp.Or(fps, 30), 1), 1000)}
	r.gop = int(2*interval.Seconds()*r.fps) + 2
	if r.bits, _ = e.bitrate(); r.bits == 0 {
		const step = 100_000
		perPixel := [...]float64{H264: 0.1, H265: 0.07}[e.Codec]
		r.bits = min(max(int(perPixel*float64(size.X*size.Y)*r.fps/step+0.5), 3)*step, maxBitrate)
	}
	return r
}

func sizeText(size image.Point) string { return fmt.Sprintf("%dx%d", size.X, size.Y) }

func bitrateText(bits int) string {
	if bits < 1e6 {
		return strconv.FormatFloat(float64(bits)/1e3, 'f', -1, 64) + " kbit/s"
	}
	return strconv.FormatFloat(float64(bits)/1e6, 'f', -1, 64) + " Mbit/s"
}
