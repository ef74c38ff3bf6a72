package video

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// packetSink is a stage that keeps what its encoder gives.
type packetSink struct {
	Encoding
	packets *[]frame.Packet
}

func (s packetSink) Spec() pipeline.Spec { return s.spec(pipeline.Spec{Type: "packets"}) }

func (s packetSink) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	p, err := s.plan(in[0], m)
	if err != nil {
		return pipeline.Contract{}, err
	}
	p.contract.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		return packetWorker{p.start(env, appendPackets(s.packets))}, nil
	})
	return p.contract, nil
}

type packetWorker struct{ *encoder }

func (w packetWorker) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	return w.put(ctx, in[0])
}

func (w packetWorker) Close() error { return w.close() }

func appendPackets(to *[]frame.Packet) func(frame.Packet) error {
	return func(p frame.Packet) error {
		*to = append(*to, p)
		return nil
	}
}

func encodeAll(t *testing.T, e Encoding, source rig.Source) (packets []frame.Packet, stats pipeline.Stats) {
	t.Helper()
	g := pipeline.New()
	g.Backend = pipeline.CPU
	g.Add("out", packetSink{e, &packets}, g.Add("in", source))
	stats = rig.Run(t, g)
	return packets, stats
}

func savePackets(t *testing.T, codec Codec, packets []frame.Packet) string {
	t.Helper()
	var data []byte
	for _, p := range packets {
		data = append(data, p.Data...)
	}
	path := filepath.Join(t.TempDir(), "video."+codec.String())
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func decodePackets(t *testing.T, codec Codec, packets []frame.Packet, pixels string) []byte {
	t.Helper()
	return testkit.Tool(t, "ffmpeg", "-v", "error", "-xerror", "-i", savePackets(t, codec, packets), "-f", "rawvideo", "-pix_fmt", pixels, "-")
}

var softwareEncodings = []Encoding{{Encoder: X264}, {Encoder: OpenH264}, {Codec: H265, Encoder: X265}}

// greenSamples is (32, 192, 64) by the equations of BT.601 and BT.709.
var greenSamples = map[frame.Color][3]byte{
	{Matrix: frame.BT601, Range: frame.LimitedRange}: {127, 95, 67},
	{Matrix: frame.BT601, Range: frame.FullRange}:    {130, 91, 58},
	{Matrix: frame.BT709, Range: frame.LimitedRange}: {144, 88, 63},
	{Matrix: frame.BT709, Range: frame.FullRange}:    {149, 82, 54},
}

func greenPicture(size image.Point, c frame.Color) rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.I420, Size: size, Color: c})
	for i, plane := range p.Planes {
		copy(plane, bytes.Repeat([]byte{greenSamples[c][i]}, len(plane)))
	}
	return p
}

func wantGreen(t *testing.T, rgb []byte, size image.Point, frames int) {
	t.Helper()
	if want := 3 * size.X * size.Y * frames; len(rgb) != want {
		t.Fatalf("decoded %d bytes, want %d: %d frames of %v", len(rgb), want, frames, size)
	}
	for i, got := range rgb {
		if off := int(got) - [3]int{32, 192, 64}[i%3]; off < -3 || off > 3 {
			t.Fatalf("pixel %d is %v, want [32 192 64] within 3", i/3, rgb[i/3*3:][:3])
		}
	}
}

func TestEveryEncoderTagsEveryColour(t *testing.T) {
	size := image.Pt(64, 48)
	for _, e := range softwareEncodings {
		t.Run(e.Encoder.String(), func(t *testing.T) {
			var all []frame.Packet
			for c := range greenSamples {
				packets, _ := encodeAll(t, e, rig.Source{Pictures: []rig.Picture{greenPicture(size, c)}, Frames: 2})
				all = append(all, packets...)
				if c.Matrix == frame.BT709 && c.Range == frame.FullRange { // which is nobody's default
					wantGreen(t, decodePackets(t, e.Codec, packets, "rgb24"), size, 2)
				}
			}
			got := strings.Fields(string(testkit.Tool(t, "ffprobe", "-v", "error", "-show_entries", "frame=color_range,color_space:frame_side_data=",
				"-of", "default=nw=1:nk=1", savePackets(t, e.Codec, all))))
			seen := map[string]int{}
			for pair := range slices.Chunk(got, 2) {
				seen[strings.Join(pair, " ")]++
			}
			if want := "map[pc bt709:2 pc smpte170m:2 tv bt709:2 tv smpte170m:2]"; fmt.Sprint(seen) != want {
				t.Errorf("ffprobe sees %v, want %s", seen, want)
			}
		})
	}
}

func TestPaddedRowsAndOddSidesKeepThePicture(t *testing.T) {
	for _, e := range softwareEncodings {
		for _, size := range []image.Point{{101, 67}, {102, 68}} {
			p := rig.NewPicture(frame.Format{Pixel: frame.I420, Size: size, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}})
			for i := range p.Planes[0] {
				p.Planes[0][i] = byte(30 + i%size.X + i/size.X)
			}
			e.Bitrate = "2M"
			packets, stats := encodeAll(t, e, rig.Source{Pictures: []rig.Picture{p}, Pad: 7})
			got := decodePackets(t, e.Codec, packets, "yuv420p")
			if len(got) != 102*68*3/2 {
				t.Fatalf("%s at %v: decoded %d bytes, want a frame of 102x68", e.Encoder, size, len(got))
			}
			for i, luma := range got[:102*68] {
				if want := 30 + min(i%102, size.X-1) + min(i/102, size.Y-1); max(int(luma)-want, want-int(luma)) > 8 {
					t.Fatalf("%s at %v: luma at %d, %d is %d, want %d", e.Encoder, size, i%102, i/102, luma, want)
				}
			}
			if edge, want := stats.Edges[0], size.X%2; edge.Copies != want || edge.Copied != uint64(want) {
				t.Errorf("%s at %v: %d copies planned and %d counted, want %d", e.Encoder, size, edge.Copies, edge.Copied, want)
			}
		}
	}
}

func TestEveryPictureFormatIsEncoded(t *testing.T) {
	for pixel := frame.RGB; int(pixel) < len(pixel.Choices()); pixel++ {
		format := frame.Format{Pixel: pixel, Size: image.Pt(34, 18)}
		if pixel == frame.Tensor {
			continue
		} else if pixel.IsYUV() {
			format.Color = frame.Color{Matrix: frame.BT709, Range: frame.FullRange}
		}
		if packets, _ := encodeAll(t, Encoding{}, rig.Source{Pictures: []rig.Picture{rig.Noise(format, 1)}}); len(packets) != 1 || !packets[0].Key {
			t.Errorf("%s gives %d packets, want one keyframe", pixel, len(packets))
		}
	}
	size := image.Pt(64, 48)
	p := rig.NewPicture(frame.Format{Pixel: frame.BGR, Size: size})
	copy(p.Planes[0], bytes.Repeat([]byte{64, 192, 32}, size.X*size.Y))
	packets, _ := encodeAll(t, Encoding{}, rig.Source{Pictures: []rig.Picture{p}})
	wantGreen(t, decodePackets(t, H264, packets, "rgb24"), size, 1)
}

func TestEachFrameGivesItsPacketAtOnceWithItsOwnTime(t *testing.T) {
	for _, e := range softwareEncodings {
		f := greenPicture(image.Pt(64, 48), frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}).Frame()
		p, err := e.planWith(e.Encoder, pipeline.Feed{Format: f.Format})
		if err != nil {
			t.Fatal(err)
		}
		var packets []frame.Packet
		enc := p.newEncoder(nil, appendPackets(&packets))
		random, lastKey := rand.New(rand.NewPCG(1, 2)), time.Duration(0)
		for i := range 45 {
			f.Time += time.Duration(1+random.IntN(4)) * 40 * time.Millisecond
			forced := i == 20 || i == 21
			if forced {
				enc.forceKey()
			}
			if i == 30 {
				if err := enc.close(); err != nil {
					t.Fatal(err)
				}
			}
			if err := enc.put(t.Context(), f); err != nil || len(packets) != i+1 {
				t.Fatalf("%s: %d packets after frame %d: %v", e.Encoder, len(packets), i, err)
			}
			got, key := packets[i], i == 0 || i == 30 || forced || f.Time-lastKey >= time.Second
			if got.PTS != f.Time || got.DTS != f.Time || got.Key != key {
				t.Errorf("%s: frame %d at %v gives PTS %v, DTS %v and Key %v, want Key %v", e.Encoder, i, f.Time, got.PTS, got.DTS, got.Key, key)
			}
			if key {
				lastKey = f.Time
			}
		}
		if err := enc.close(); err != nil {
			t.Fatal(err)
		}
		wantGreen(t, decodePackets(t, e.Codec, packets[21:], "rgb24"), f.Format.Size, 24) // a keyframe needs nothing before it
	}
}

// noisyPictures are three seconds that take as many bits as they are given.
func noisyPictures(t *testing.T, pixel frame.Pixel, size image.Point) (pictures []rig.Picture) {
	raw := testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=r=30:d=3:s="+sizeText(size)+",noise=alls=8:allf=t",
		"-f", "rawvideo", "-pix_fmt", map[frame.Pixel]string{frame.I420: "yuv420p", frame.NV12: "nv12"}[pixel], "-")
	for len(raw) > 0 {
		p := rig.NewPicture(frame.Format{Pixel: pixel, Size: size, Color: full709})
		for _, plane := range p.Planes {
			raw = raw[copy(plane, raw):]
		}
		pictures = append(pictures, p)
	}
	return pictures
}

func wantBitrate(t *testing.T, e Encoding, pictures []rig.Picture) {
	t.Helper()
	e.Bitrate = "200k"
	packets, _ := encodeAll(t, e, rig.Source{Pictures: pictures})
	bits := 0
	for _, p := range packets {
		bits += 8 * len(p.Data)
	}
	if rate := bits * 30 / len(pictures); rate < 140_000 || rate > 250_000 {
		t.Errorf("%s gives %d bits a second, want about 200k", e.Encoder, rate)
	}
}

func TestTheBitrateIsKept(t *testing.T) {
	pictures := noisyPictures(t, frame.I420, image.Pt(160, 120))
	for _, e := range softwareEncodings {
		wantBitrate(t, e, pictures)
	}
}

func TestACopyWaitsForAKeyAfterALostFrame(t *testing.T) {
	p, err := Encoding{Codec: Copy}.plan(pipeline.Feed{Codec: frame.H265}, &pipeline.Machine{})
	if err != nil {
		t.Fatal(err)
	}
	var packets []frame.Packet
	enc := p.newEncoder(nil, appendPackets(&packets))
	for seq, names := range []string{"a", "bCd", "", "e", "lost", "f", "gHi", "j"} { // capitals are keyframes
		f := &frame.Frame{Meta: frame.Meta{Seq: uint64(seq)}}
		for _, name := range []byte(names) {
			f.Packets = append(f.Packets, frame.Packet{Data: []byte{name}, Key: name < 'a'})
		}
		if names != "lost" {
			if err := enc.put(t.Context(), f); err != nil {
				t.Fatal(err)
			}
		}
	}
	got := ""
	for _, p := range packets {
		got += string(p.Data)
	}
	if got != "CdeHij" {
		t.Errorf("passed on %q, want CdeHij", got)
	}
}
