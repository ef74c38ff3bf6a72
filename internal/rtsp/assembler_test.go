package rtsp

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph265"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/pion/rtp"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

const clipLength, clipGroup, frameTicks = 30, 10, 3000

// clip is ffmpeg's encoding of some frames, each of two slices.
type clip struct {
	name     string // of the bare format
	sets     [][]byte
	pictures [][][]byte // without the sets
	sums     []string   // of ffmpeg's decoded frames
}

func newClip(t *testing.T, name string) clip {
	options := "-c:v libx264 -x264-params aud=1:slices=2:scenecut=0"
	isSet, isDelimiter := func(u []byte) bool { return u[0]&31 == 7 || u[0]&31 == 8 }, func(u []byte) bool { return u[0]&31 == 9 }
	if name == "hevc" {
		options = "-c:v libx265 -x265-params log-level=error:aud=1:slices=2:scenecut=0:open-gop=0:ctu=16:info=0"
		isSet, isDelimiter = func(u []byte) bool { return u[0]>>1 >= 32 && u[0]>>1 <= 34 }, func(u []byte) bool { return u[0]>>1 == 35 }
	}
	stream := testkit.Tool(t, "ffmpeg", strings.Fields("-v error -f lavfi -i testsrc2=s=128x96:r=30:d=1 -g 10 -bf 0 "+options+" -f "+name+" -")...)
	c := clip{name: name}
	c.sums = c.decode(t, stream)
	for _, unit := range bytes.Split(stream, []byte{0, 0, 1})[1:] {
		switch unit = bytes.TrimRight(unit, "\x00"); {
		case isDelimiter(unit):
			c.pictures = append(c.pictures, [][]byte{unit})
		case !isSet(unit):
			c.pictures[len(c.pictures)-1] = append(c.pictures[len(c.pictures)-1], unit)
		case len(c.pictures) <= 1:
			c.sets = append(c.sets, unit)
		}
	}
	if len(c.pictures) != clipLength || len(c.sums) != clipLength {
		t.Fatalf("the clip has %d pictures and %d frames", len(c.pictures), len(c.sums))
	}
	return c
}

func (c clip) decode(t *testing.T, stream []byte) (sums []string) {
	path := filepath.Join(t.TempDir(), "clip")
	if err := os.WriteFile(path, stream, 0o600); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(testkit.Tool(t, "ffmpeg", "-v", "error", "-f", c.name, "-i", path, "-f", "framemd5", "-"))) {
		if line[0] != '#' {
			sums = append(sums, line[strings.LastIndexByte(line, ' '):])
		}
	}
	return sums
}

// send returns the SDP's format and the packets. Both the numbers and the timestamps wrap.
func (c clip) send(t *testing.T, inSDP, inBand bool) (format.Format, []*rtp.Packet) {
	sets := make([][]byte, 3)
	if inSDP {
		sets = c.sets
	}
	var f format.Format = &format.H264{PacketizationMode: 1, SPS: sets[0], PPS: sets[1]}
	var encoder interface {
		Init() error
		Encode([][]byte) ([]*rtp.Packet, error)
	} = &rtph264.Encoder{PacketizationMode: 1, PayloadMaxSize: 200, InitialSequenceNumber: new(uint16(65500))}
	if c.name == "hevc" {
		f, encoder = &format.H265{VPS: sets[0], SPS: sets[1], PPS: sets[2]}, &rtph265.Encoder{PayloadMaxSize: 200, InitialSequenceNumber: new(uint16(65500))}
	}
	if err := encoder.Init(); err != nil {
		t.Fatal(err)
	}
	var all []*rtp.Packet
	for i, units := range c.pictures {
		if inBand && i == 0 {
			units = slices.Concat(c.sets, units)
		}
		packets, err := encoder.Encode(units)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range packets {
			p.Timestamp = uint32(i-5) * frameTicks
		}
		all = append(all, packets...)
	}
	return f, all
}

func assemble(t *testing.T, f format.Format, packets []*rtp.Packet) (got []Picture) {
	c, err := newCodec(f)
	if err != nil {
		t.Fatal(err)
	}
	a := assembler{codec: c, dropped: new(atomic.Uint64), emit: func(p Picture) { got = append(got, p) }}
	for _, p := range packets {
		_ = a.take(p, time.Unix(1, 0))
	}
	return got
}

func TestPicturesAreWholeOrAbsent(t *testing.T) {
	for _, name := range []string{"h264", "hevc"} {
		c := newClip(t, name)
		f, packets := c.send(t, true, false)
		clean := assemble(t, f, packets)
		same := func(t *testing.T, got, want []Picture) {
			t.Helper()
			if !slices.EqualFunc(got, want, func(a, b Picture) bool { return bytes.Equal(a.Data, b.Data) && a.Key == b.Key }) {
				t.Fatalf("got %d pictures, want %d", len(got), len(want))
			}
		}
		t.Run(name+" plays from a later keyframe with the sets of the SDP", func(t *testing.T) {
			var stream []byte
			for _, p := range clean[clipGroup:] {
				stream = append(stream, p.Data...)
			}
			if !slices.Equal(c.decode(t, stream), c.sums[clipGroup:]) || clean[0].Format.Size.X != 128 || clean[0].FPS != 30 || clean[29].PTS != 29*time.Second/30 {
				t.Errorf("the frames differ, or %v at %v fps ends at %v", clean[0].Format, clean[0].FPS, clean[29].PTS)
			}
		})
		t.Run(name+" with the sets once in band, or nowhere", func(t *testing.T) {
			f, packets := c.send(t, false, true)
			same(t, assemble(t, f, packets), clean)
			f, packets = c.send(t, false, false)
			same(t, assemble(t, f, packets), nil)
		})
		t.Run(name+" without markers", func(t *testing.T) {
			f, packets := c.send(t, true, true)
			for _, p := range packets {
				p.Marker = false
			}
			same(t, assemble(t, f, packets), clean[:clipLength-1])
		})
		t.Run(name+" with any one packet lost", func(t *testing.T) {
			for i, lost := range packets {
				at := int(int32(lost.Timestamp))/frameTicks + 5
				got := assemble(t, f, slices.Delete(slices.Clone(packets), i, i+1))
				want := slices.Concat(clean[:at], clean[(at/clipGroup+1)*clipGroup:])
				// A keyframe does without a packet that holds no slice.
				if firstOfPicture := i == 0 || packets[i-1].Marker; len(got) == clipLength && at%clipGroup == 0 && (firstOfPicture || at == 0) {
					for n, p := range got {
						if !bytes.HasSuffix(p.Data, annexB(c.pictures[n][len(c.pictures[n])-2:])) {
							t.Fatalf("without packet %d, picture %d lacks a slice", i, n)
						}
					}
					continue
				}
				same(t, got, want)
			}
		})
		t.Run(name+" with garbled packets", func(t *testing.T) {
			r := rand.New(rand.NewPCG(19, 1))
			for range 200 {
				f, packets := c.send(t, false, true)
				for _, i := range []int{0, r.IntN(len(packets) / 3)} {
					p := packets[i]
					p.Payload = slices.Clone(p.Payload[:1+r.IntN(len(p.Payload))])
					p.Payload[r.IntN(len(p.Payload))] = byte(r.Uint32())
				}
				for n, p := range assemble(t, f, packets) {
					if n == 0 && !p.Key || len(p.Data) == 0 || len(p.Data) > h264.MaxAccessUnitSize {
						t.Fatalf("picture %d has %d bytes, and its key is %v", n, len(p.Data), p.Key)
					}
				}
			}
		})
	}
}
