package ros

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
)

// maxDecodedPixels bounds what a few bytes of JPEG or PNG can ask for. It covers 8K.
const maxDecodedPixels = 36_000_000

// ParseCompressed decodes a CompressedImage. Recorded is the format that it was made from, or zero if
// only the message tells.
func ParseCompressed(message []byte, recorded frame.Format) (p Picture, err error) {
	in := afterHeader(message)
	label, data := in.Text(), in.Bytes()
	if err := in.Err(); err != nil {
		return p, err
	}
	// compressed_image_transport's labels read "rgb8; jpeg compressed bgr8" or "32FC1; compressedDepth png".
	original, codec, _ := strings.Cut(string(label[:min(len(label), 80)]), ";")
	const depthHeader = 4 + 2*4
	if strings.Contains(codec, "compressedDepth") && len(data) > depthHeader {
		for i := range p.decoded.inverse {
			p.decoded.inverse[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4+4*i:]))
		}
		data = data[depthHeader:]
	}
	if p.decoded.image, err = decompress(data); err != nil {
		return p, fmt.Errorf("its %.60q image cannot be decoded: %w", label, err)
	}
	p.Format, p.Note = naturalFormat(p.decoded.image)
	if recorded.Pixel != 0 {
		size := p.Format.Size
		if _, ok := layouts[recorded.Pixel]; ok {
			p.Format = recorded
		}
		return p, checkSize(size, recorded.Size)
	}
	p.relabel(strings.TrimSpace(original), codec)
	return p, nil
}

// relabel follows what a label says of samples that the codec took for something else.
func (p *Picture) relabel(original, codec string) {
	named, _ := Format(original, p.Format.Size)
	switch _, bits := named.Pixel.Bayer(); {
	case bits == 8 && p.Format.Pixel == frame.Gray8, bits == 16 && p.Format.Pixel == frame.Gray16:
		p.Format = named
	case named.IsFloats() && p.Format.Pixel == frame.Gray16 && strings.Contains(codec, "compressedDepth"):
		p.Format = named
	case strings.Contains(codec, "compressed rgb"): // OpenCV was given red where it expects blue
		p.Format, p.decoded.swapped = frame.Format{Pixel: frame.RGB, Size: p.Format.Size}, true
	}
}

// decompress goes by the data, since cameras' drivers label it as they like.
func decompress(data []byte) (image.Image, error) {
	config, decode, head := png.DecodeConfig, png.Decode, []byte(nil)
	switch {
	case bytes.HasPrefix(data, []byte(jpegStart)):
		config, decode, head, data = jpeg.DecodeConfig, jpeg.Decode, jpegHead(), data[len(jpegStart):]
	case !bytes.HasPrefix(data, []byte("\x89PNG")):
		return nil, errors.New("it is neither JPEG nor PNG; republish the topic as one of those, or raw")
	}
	open := func() io.Reader { return io.MultiReader(bytes.NewReader(head), bytes.NewReader(data)) }
	c, err := config(open())
	if err == nil {
		err = checkSides(c.Width, c.Height)
	}
	switch {
	case err != nil:
		return nil, err
	case c.Width*c.Height > maxDecodedPixels:
		return nil, fmt.Errorf("it is %dx%d, and the limit is %d million pixels", c.Width, c.Height, maxDecodedPixels/1_000_000)
	}
	return decode(open())
}

const jpegStart = "\xff\xd8"

// jpegHead starts a JPEG with the standard's Huffman tables, which USB cameras leave out. Go's encoder
// writes just those, and an image's own replace them.
var jpegHead = sync.OnceValue(func() []byte {
	var sample bytes.Buffer
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // a buffer takes all
	tables := sample.Bytes()[bytes.Index(sample.Bytes(), []byte("\xff\xc4")):]
	return append([]byte(jpegStart), tables[:2+binary.BigEndian.Uint16(tables[2:])]...)
})

var jpegPlanes = map[image.YCbCrSubsampleRatio]frame.Pixel{
	image.YCbCrSubsampleRatio420: frame.I420,
	image.YCbCrSubsampleRatio422: frame.I422,
	image.YCbCrSubsampleRatio444: frame.I444,
}

// naturalFormat is the one that takes the least work and loses the least.
func naturalFormat(img image.Image) (f frame.Format, note string) {
	f = frame.Format{Pixel: frame.RGB, Size: img.Bounds().Size()}
	switch img := img.(type) {
	case *image.YCbCr:
		if pixel, ok := jpegPlanes[img.SubsampleRatio]; ok {
			f.Pixel, f.Color = pixel, frame.Color{Matrix: frame.BT601, Range: frame.FullRange}
		}
	case *image.Gray:
		f.Pixel = frame.Gray8
	case *image.Gray16:
		f.Pixel = frame.Gray16
	case *image.NRGBA:
		f.Pixel = frame.RGBA
	case *image.NRGBA64:
		f.Pixel, note = frame.RGBA, narrowedNote
	case *image.RGBA64:
		note = narrowedNote
	}
	return f, note
}
