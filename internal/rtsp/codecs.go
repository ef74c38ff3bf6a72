package rtsp

import (
	"errors"
	"slices"

	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph265"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtpmjpeg"
	"github.com/pion/rtp"

	"github.com/eglpipe/eglpipe/frame"
)

// errMidway is the normal start of a stream that was joined in the middle of a picture.
var errMidway = errors.New("the picture's start is missing")

func codecOf(f format.Format) frame.Codec {
	switch f.(type) {
	case *format.H264:
		return frame.H264
	case *format.H265:
		return frame.H265
	}
	return frame.MJPEG
}

// newCodec returns nil for any other kind of track.
func newCodec(f format.Format) (codec, error) {
	switch f := f.(type) {
	case *format.H264:
		d, err := f.CreateDecoder()
		return &nalCodec{unpack: d.Decode, syntax: h264Syntax, sets: [3][][]byte{nil, listOf(f.SPS), listOf(f.PPS)}}, err
	case *format.H265:
		d, err := f.CreateDecoder()
		return &nalCodec{unpack: d.Decode, syntax: h265Syntax, sets: [3][][]byte{listOf(f.VPS), listOf(f.SPS), listOf(f.PPS)}}, err
	case *format.MJPEG:
		d, err := f.CreateDecoder()
		return &jpegCodec{unpacker: d}, err
	}
	return nil, nil
}

func listOf(set []byte) [][]byte {
	if len(set) == 0 {
		return nil
	}
	return [][]byte{set}
}

// sift tells an unpacker's errors from its requests for more.
func sift(err error) error {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(rtph264.ErrMorePacketsNeeded), is(rtph265.ErrMorePacketsNeeded), is(rtpmjpeg.ErrMorePacketsNeeded):
		return nil
	case is(rtph264.ErrNonStartingPacketAndNoPrevious), is(rtph265.ErrNonStartingPacketAndNoPrevious), is(rtpmjpeg.ErrNonStartingPacketAndNoPrevious):
		return errMidway
	}
	return err
}

type jpegCodec struct {
	unpacker *rtpmjpeg.Decoder
	data     []byte
	headers  headers
}

func (c *jpegCodec) add(p *rtp.Packet) (_ bool, err error) {
	c.data, err = c.unpacker.Decode(p)
	return true, sift(err)
}

func (c *jpegCodec) finish() (Picture, *headers) {
	p := Picture{Packet: frame.Packet{Data: c.data, Key: true}}
	c.data, c.headers = nil, readJPEG(c.data)
	return p, &c.headers
}

// nalCodec is H.264 or H.265.
type nalCodec struct {
	syntax
	unpack  func(*rtp.Packet) ([][]byte, error)
	units   [][]byte // of the picture in hand
	pixels  bool
	sets    [3][][]byte // the latest video, sequence and picture parameter sets
	read    []byte      // the sequence set that headers describes
	headers headers
}

func (c *nalCodec) add(p *rtp.Packet) (bool, error) {
	// With the marker, the unpacker gives up each unit at once, and leaves the grouping to us.
	marked := *p
	marked.Marker = true
	units, err := c.unpack(&marked)
	for _, unit := range units {
		if len(unit) > 0 && c.kind(unit) != delimiter {
			c.units = append(c.units, unit)
			c.pixels = c.pixels || c.kind(unit) >= slice
		}
	}
	return c.pixels, sift(err)
}

func (c *nalCodec) finish() (p Picture, _ *headers) {
	var own [3][][]byte
	begins := false // with the picture's first slice
	for _, unit := range c.units {
		kind := c.kind(unit)
		if kind <= pictureSet {
			own[kind] = append(own[kind], unit)
			c.sets[kind] = own[kind]
		}
		p.Key = p.Key || kind == keySlice || kind == recoveryPoint
		begins = begins || kind >= slice && c.startsPicture(unit)
	}
	units := c.units
	if p.Key = p.Key && c.sets[sequenceSet] != nil && c.sets[pictureSet] != nil; p.Key {
		rest := slices.DeleteFunc(units, func(unit []byte) bool { return c.kind(unit) <= pictureSet })
		units = slices.Concat(c.sets[videoSet], c.sets[sequenceSet], c.sets[pictureSet], rest)
		if set := c.sets[sequenceSet][0]; !slices.Equal(set, c.read) {
			c.read, c.headers = set, c.readSet(set)
		}
	}
	if begins {
		p.Data = annexB(units)
	}
	clear(c.units)
	c.units, c.pixels = c.units[:0], false
	return p, &c.headers
}

func annexB(units [][]byte) []byte {
	const start = "\x00\x00\x00\x01"
	size := 0
	for _, unit := range units {
		size += len(start) + len(unit)
	}
	data := make([]byte, 0, size)
	for _, unit := range units {
		data = append(append(data, start...), unit...)
	}
	return data
}
