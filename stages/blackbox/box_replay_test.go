package blackbox_test

import (
	"bytes"
	"flag"
	"image"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

// replayed plays one stage of a file through a pipeline.
func (h hangar) replayed(path, stage string) (pictures []rig.Picture) {
	g := pipeline.New()
	g.Add("end", rig.Collect(&pictures), g.Add("cam", blackbox.Replay{Path: path, Topic: stage}))
	rig.Run(h, g)
	return pictures
}

func TestEveryFormatAndAwkwardSizeComesBackAsItWas(t *testing.T) {
	t.Parallel()
	for c := range blackbox.Zstd + 1 {
		h, random := newHangar(t), rand.New(rand.NewPCG(uint64(c), 8))
		source := rig.Source{Pad: random.IntN(9)}
		add := func(f frame.Format) {
			sides := []int{1, 2, 3, 7, 33, 1 + random.IntN(70)}
			if f.Size = image.Pt(sides[random.IntN(6)], sides[random.IntN(6)]); f.Pixel.IsBayer() {
				f.Size = f.Size.Add(image.Pt(1, 1))
			}
			if f.Pixel.IsYUV() {
				f.Color = frame.Color{Matrix: frame.ColorMatrix(1 + random.IntN(3)), Range: frame.ColorRange(1 + random.IntN(2))}
			}
			source.Pictures = append(source.Pictures, rig.Noise(f, byte(random.Uint32())), rig.Noise(f, byte(random.Uint32())))
		}
		for p := frame.RGB; int(p) < len(p.Choices()); p++ {
			if p != frame.Tensor {
				add(frame.Format{Pixel: p})
			}
		}
		for n := range 12 {
			add(frame.Format{Pixel: frame.Tensor, Tensor: frame.TensorLayout{Channels: 1 + n/6*2, Layout: frame.Layout(n % 2), DType: frame.DType(n % 3)}})
		}
		var want []rig.Picture
		g := boxGraph(source, blackbox.Blackbox{Path: h.path("a.mcap"), Compression: c})
		g.Add("end", rig.Collect(&want), patient("cam"))
		rig.Run(t, g)
		got := h.replayed(h.path("a.mcap"), "cam")
		if len(got) != len(source.Pictures) {
			t.Fatalf("%s gives %d of %d frames", c, len(got), len(source.Pictures))
		}
		for i, p := range source.Pictures {
			if got[i].Format != p.Format || !reflect.DeepEqual(got[i].Planes, p.Planes) {
				t.Errorf("under %s, %s comes back as %s, or with other bytes", c, p.Format, got[i].Format)
			}
			if a, b := got[i].Provenance(), want[i].Provenance(); a.Seq != b.Seq || a.Time != b.Time || !a.Captured.Equal(b.Captured) {
				t.Errorf("the stamps %v come back as %v", b, a)
			}
		}
	}
}

var newSample = flag.String("sample", "", "write the frames of testdata/version1.mcap to this new file, in the present layout")

// The file was written once, by the first version of the stage. It must never be written again.
func TestAFileOfVersion1StillPlays(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	picture := rig.NewPicture(boxFormat(frame.I420, 5, 3))
	picture.Planes = [][]byte{[]byte("abcdefghijklmno"), []byte("UUUuuu"), []byte("123456")}
	view := frame.View{SourceSize: image.Pt(5, 3), Camera: boxCamera(), Mount: &frame.Mount{Rotation: frame.Matrix{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}, Position: [3]float64{0.25, 0, -0.5}}}
	vehicle := frame.VehicleState{Attitude: frame.Quaternion{0, 0, 0, 1}, Height: 12, HasAttitude: true, HasHeight: true}
	origin := func(n int) frame.Origin {
		at := time.Duration(n) * filmTick
		return frame.Origin{Source: "front", Seq: uint64(40 + 2*n), Time: 4*time.Second + at, Captured: time.Unix(1_800_000_000, 123).Add(at), Live: true}
	}
	if *newSample != "" {
		g := pipeline.New()
		eyes := g.Add("eyes", spotter(func(out *frame.Frame) {
			if out.Origin, out.Vehicle = origin(int(out.Seq)), vehicle; out.Seq == 1 {
				out.Results = everyKindOfResult()
			}
		}), g.Add("front", rig.Source{Pictures: []rig.Picture{picture}, Frames: 3, FPS: 10, Live: true, View: view}))
		g.Add("box", blackbox.Blackbox{Path: *newSample, Compression: blackbox.Zstd}, eyes)
		rig.Run(t, g)
	}

	got := h.replayed("testdata/version1.mcap", "eyes")
	if len(got) != 3 {
		t.Fatalf("it has %d frames", len(got))
	}
	for n, p := range got {
		first, want := p.Provenance(), origin(n)
		if first.Captured = first.Captured.Local(); first != want || p.Vehicle != vehicle {
			t.Errorf("frame %d has the stamps %v and the vehicle %v", n, first, p.Vehicle)
		}
		if p.Format != picture.Format || !reflect.DeepEqual(p.Planes, picture.Planes) || !reflect.DeepEqual(*p.View, view) {
			t.Errorf("frame %d is %s %q, with the view %+v", n, p.Format, p.Planes, p.View)
		}
		if results := map[int]frame.Results{1: everyKindOfResult()}[n]; !reflect.DeepEqual(p.Results, results) {
			t.Errorf("frame %d has the results %+v", n, p.Results)
		}
	}
}

func TestAKilledRecordingReplaysAllThatOtherReadersFind(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	taken, _ := h.killBox(1e6, 0, time.Second)
	got := h.replayed(h.path("00000.mcap"), "eyes")
	if want := len(h.judge()[0].on("/eyes/frame")); len(got) != want {
		t.Errorf("replay gives %d frames, and @mcap/core %d", len(got), want)
	}
	for i, p := range got {
		if !p.Provenance().Captured.Equal(taken[i]) || !bytes.Equal(p.Planes[0], grayCamera(0).Pictures[i%3].Planes[0]) {
			t.Fatalf("frame %d has another time or other pixels", i)
		}
	}
}
