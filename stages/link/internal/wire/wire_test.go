package wire

import (
	"image"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
)

const described = `{"format":"nv12","size":[5,3],"color_matrix":"bt709","color_range":"full","channels":0,"layout":"nchw","dtype":"float32",` +
	`"live":true,"fps":30,"source_size":[10,6],"camera":{"size":[5,3],"k":[[1,0,0],[0,1,0],[0,0,1]],"model":"equidistant","d":[0.5,0,0,0,0,0,0,0],"r":[[0,0,0],[0,0,0],[0,0,0]]}}`

var nv12 = frame.Format{Pixel: frame.NV12, Size: image.Pt(5, 3), Color: frame.Color{Matrix: frame.BT709, Range: frame.FullRange}}

func word(n byte) string { return string([]byte{n, 0, 0, 0, 0, 0, 0, 0}) }

// version1 is written from the protocol's page. It must not change while Version is 1.
var version1 = map[string]Message{
	"EGLP\x01\x01\x06\x03":         {Kind: Hello, Window: 6, GPU: true, Peek: true},
	"EGLP\x01\x02\x01\x02\x00\x00": {Kind: Ready, Epoch: 513},
	"EGLP\x01\x03\x07":             {Kind: Taken, Loan: 7},
	"EGLP\x01\x04\x00":             {Kind: Return},
	"EGLP\x01\x05":                 {Kind: Leave},
	"EGLP\x01\x06full":             {Kind: Refusal, Text: "full"},
	"EGLP\x01\x07\x02\x00\x00\x00" + described: {Kind: Describe, Epoch: 2, Stream: &framemsg.Stream{Format: nv12, Live: true, FPS: 30, View: frame.View{
		SourceSize: image.Pt(10, 6), Camera: &frame.Camera{Size: nv12.Size, K: frame.Identity(), Lens: frame.Fisheye, D: [8]float64{0.5}},
	}}},
	"EGLP\x01\x08\x02\xff" + word(1) + word(2) + word(3) + word(0) + word(8) + word(24) + word(6) + word(0) + word(0): {
		Kind: Lend, Loan: 2, Frame: Frame{Slot: 255, Number: 1, Time: 2, Captured: 3, Offsets: [3]uint64{0, 24}, Pitches: [3]uint64{8, 6}},
	},
	"EGLP\x01\x08\x00\x00" + strings.Repeat(word(0), 9) + "found": {Kind: Lend, Results: []byte("found")},
	"EGLP\x01\x09": {Kind: Withdraw},
	"EGLP\x01\x0a": {Kind: End},
	"EGLP\x01\x0b": {Kind: Call},
	"EGLP\x01\x0c": {Kind: Show},
}

func TestMessagesHaveTheirDocumentedBytes(t *testing.T) {
	for text, want := range version1 {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q parses as %+v, %v", text, got, err)
		}
		if got, err := want.Append(nil); err != nil || string(got) != text {
			t.Errorf("%+v encodes as %q, %v", want, got, err)
		}
	}
}

func TestWrongDescriptionsAreRefused(t *testing.T) {
	for _, change := range [][2]string{
		{"[5,3]", "[5,0]"}, {"[5,3]", "[100000,3]"}, {"nv12", "nv13"}, {"nv12", ""}, {"nv12", "tensor"}, {"bt709", "auto"},
		{":30", ":-1"}, {":30", ":1e999"}, {"equidistant", "wide"}, {"[[1,", "[[0,"}, {"}}", "}"}, {"}}", "}" + strings.Repeat(" ", MaxBytes) + "}"},
	} {
		if _, err := Parse([]byte("EGLP\x01\x07\x02\x00\x00\x00" + strings.Replace(described, change[0], change[1], 1))); err == nil {
			t.Errorf("%.40q in place of %q is accepted", change[1], change[0])
		}
	}
}

// holds checks that whatever parses means the same when it is sent on, and that every row of
// a frame that is accepted lies in its buffer.
func holds(t *testing.T, data []byte) {
	m, err := Parse(data)
	if err != nil {
		return
	}
	if again, err := m.Append(nil); err == nil {
		if same, err := Parse(again); err != nil || !reflect.DeepEqual(same, m) {
			t.Fatalf("%q becomes %q: %v", data, again, err)
		}
	}
	if m.Stream != nil && m.Stream.Format.Bytes() <= 0 {
		t.Fatalf("%s has no bytes", m.Stream.Format)
	}
	f := frame.Frame{Format: nv12}
	buffer := make([]byte, 64)
	for i, rows := range []int{3, 2} {
		if from, to, err := m.Frame.Extent(nv12, i, len(buffer)); err == nil {
			f.Planes[i] = frame.Plane{Data: buffer[from:to:to], Pitch: int(m.Frame.Pitches[i])}
			f.Row(i, rows-1)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range version1 {
		f.Add([]byte(text))
	}
	f.Fuzz(holds)
}

func TestDamagedMessagesAreRefusedOrSound(t *testing.T) {
	for text := range version1 {
		random := rand.New(rand.NewPCG(1, uint64(len(text))))
		for range 2000 {
			data := []byte(text)
			for range 1 + random.IntN(3) {
				data[random.IntN(len(data))] = byte(random.Uint32())
			}
			holds(t, data[:len(data)-random.IntN(8)/7*random.IntN(len(data))])
		}
	}
}
