package blackbox_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

func boxCamera() *frame.Camera {
	same := frame.Matrix{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}
	return &frame.Camera{
		Size: image.Pt(5, 3), K: frame.Matrix{{4, 0, 2}, {0, 4.5, 1}, {0, 0, 1}}, R: same,
		Lens: frame.PlumbBob, D: [8]float64{-0.25, 0.125, 0.01, -0.02, 0.5},
		Rectified: &frame.Camera{Size: image.Pt(5, 3), K: frame.Matrix{{3, 0, 2.5}, {0, 3, 1.5}, {0, 0, 1}}, R: frame.Matrix{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}},
	}
}

func everyKindOfResult() frame.Results {
	pose := frame.Pose{Valid: true, Position: [3]float64{1, 2, 3}, Rotation: frame.Quaternion{0, 1, 0, 0}}
	r := frame.Results{
		Detections: []frame.Detection{{Stage: "eyes", Label: "crane", Class: 7, Score: 0.75, Box: frame.Box{1, 2, 3, 4}, Track: 9}},
		Tags:       []frame.Tag{{Stage: "eyes", Family: "tag36h11", ID: 5, Corners: [4][2]float64{{1, 2}, {3, 4}, {5, 6}, {7, 8}}, Pose: pose}},
		Outputs:    []frame.Output{{Stage: "eyes", Name: "logits", Shape: []int{1, 2}, Data: []float32{0.5, -2}}},
		Target:     frame.Target{Valid: true, ID: 5, Direction: [3]float64{0, 0, 1}, Size: 0.25, Pose: pose},
		Obstacles:  frame.Obstacles{Valid: true, Min: 0.5, Max: 20},
		Flow:       frame.Flow{Valid: true, Interval: time.Millisecond, Shift: [2]float64{1, -1}, Angle: [2]float64{0.5, -0.5}, Calibrated: true, Quality: 1},
	}
	r.Obstacles.Distances[0], r.Obstacles.Distances[71] = 2.5, float32(math.Inf(1))
	return r
}

func (h hangar) expectJSON(m judgedMessage, want string) {
	h.Helper()
	var got, wanted any
	h.must(json.Unmarshal(m.Value, &got))
	if h.must(json.Unmarshal([]byte(want), &wanted)); !reflect.DeepEqual(got, wanted) {
		h.Errorf("%s is\n%s\nwant\n%s", m.Topic, m.Value, want)
	}
}

func TestFoxglovesLibrariesReadEveryMessageOfALayout(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	picture := rig.NewPicture(boxFormat(frame.Gray8, 5, 3))
	copy(picture.Planes[0], "abcdefghijklmno")
	var taken []rig.Picture
	g := pipeline.New()
	cam := g.Add("2nd-cam", rig.Source{Pictures: []rig.Picture{picture}, Frames: 2, FPS: 10, Pad: 3, Live: true, View: frame.View{SourceSize: image.Pt(5, 3), Camera: boxCamera()}})
	g.Add("eyes", spotter(func(out *frame.Frame) {
		out.Results = everyKindOfResult()
		out.Vehicle = frame.VehicleState{Attitude: frame.Quaternion{0, 0, 0, 1}, Height: 12, HasAttitude: true, HasHeight: true}
		taken = append(taken, rig.Snapshot(out))
	}), cam)
	g.Add("box", blackbox.Blackbox{Path: h.path("a.mcap"), ResultsOnly: []string{"eyes"}}, patient("2nd-cam"), patient("eyes"))
	stats := rig.Run(t, g)

	f := h.judge()[0]
	if fmt.Sprint(f.Profile, f.Finished, f.Metadata) != "ros2true [{eglpipe map[version:1]}]" {
		t.Errorf("the file starts with %q and %v; finished is %v", f.Profile, f.Metadata, f.Finished)
	}
	if a := f.Attachments; len(a) != 2 || a[0].Name != "config.yaml" || !strings.Contains(a[0].Text, "type: blackbox") ||
		a[1].Name != "plan.json" || !json.Valid([]byte(a[1].Text)) || !strings.Contains(a[1].Text, "of eyes, only the results") {
		t.Errorf("the attachments are %v", a)
	}
	order, chunks := map[string]string{}, map[int]string{}
	for _, m := range f.Messages {
		if describes := strings.HasSuffix(m.Topic, "/stream"); describes != (chunks[m.Chunk] == "") {
			t.Errorf("%s is out of place in chunk %d", m.Topic, m.Chunk)
		} else if !describes {
			order[m.Stage] += " " + m.Topic
		}
		if chunks[m.Chunk] != "" && chunks[m.Chunk] != m.Stage {
			t.Errorf("chunk %d mixes inputs", m.Chunk)
		}
		if chunks[m.Chunk] = m.Stage; m.Time != taken[m.Seq].Captured.UnixNano() {
			t.Errorf("%s has the time %d, want %v", m.Topic, m.Time, taken[m.Seq].Captured)
		}
	}
	if want := map[string]string{
		"2nd-cam": strings.Repeat(" /stage2nd_cam/camera_info /stage2nd_cam/image_raw /stage2nd_cam/frame", 2),
		"eyes":    strings.Repeat(" /eyes/camera_info /eyes/frame", 2),
	}; !reflect.DeepEqual(order, want) {
		t.Fatalf("the topics are %q", order)
	}

	header := func(name string) string {
		return fmt.Sprintf(`{"header":{"stamp":{"sec":%d,"nanosec":%d},"frame_id":%q},`, taken[1].Captured.Unix(), taken[1].Captured.Nanosecond(), name)
	}
	h.expectJSON(f.on("/stage2nd_cam/image_raw")[1], header("stage2nd_cam")+
		`"height":3,"width":5,"encoding":"mono8","is_bigendian":0,"step":5,"data":"YWJjZGVmZ2hpamtsbW5v"}`)
	h.expectJSON(f.on("/eyes/camera_info")[1], header("eyes")+`"height":3,"width":5,"distortion_model":"plumb_bob","d":[-0.25,0.125,0.01,-0.02,0.5],
		"k":[4,0,2,0,4.5,1,0,0,1],"r":[0,-1,0,1,0,0,0,0,1],"p":[3,0,2.5,0,0,3,1.5,0,0,0,1,0],"binning_x":0,"binning_y":0,
		"roi":{"x_offset":0,"y_offset":0,"height":0,"width":0,"do_rectify":false}}`)
	const pose = `"pose":{"valid":true,"position":[1,2,3],"rotation":[0,1,0,0]}`
	h.expectJSON(f.on("/eyes/frame")[1], header("2nd-cam")+`"seq":1,"time_ns":1e8,"live":true,"has_attitude":true,"attitude":[0,0,0,1],"has_height":true,"height":12,
		"target":[{"id":5,"direction":[0,0,1],"size":0.25,`+pose+`}],
		"obstacles":[{"min":0.5,"max":20,"distances":[2.5,`+strings.Repeat("0,", 70)+`"Infinity"]}],
		"flow":[{"interval_ns":1e6,"shift":[1,-1],"angle":[0.5,-0.5],"calibrated":true,"quality":1}],
		"tags":[{"stage":"eyes","family":"tag36h11","id":5,"corners":[1,2,3,4,5,6,7,8],`+pose+`}],
		"detections":[{"stage":"eyes","label":"crane","class_id":7,"score":0.75,"box":[1,2,3,4],"track":9}],
		"outputs":[{"stage":"eyes","name":"logits","shape":[1,2],"data":[0.5,-2]}]}`)
	if m := f.on("/eyes/stream")[0]; m.Type != "std_msgs/msg/String" || !bytes.Contains(m.Value, []byte(`\"format\":\"gray8\",\"size\":[5,3]`)) {
		t.Errorf("the stream is the %s %s", m.Type, m.Value)
	}
	for _, e := range stats.Edges {
		if want := map[string]int{"2nd-cam": 1}[e.From]; e.To == "box" && (e.Copies != want || e.CopiedBytes != uint64(want*30)) {
			t.Errorf("the edge from %s counts %+v", e.From, e)
		}
	}
}

func TestEachFormatOfAChangingStreamHasItsROSEncodingUnderEachCompression(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	cases := []struct {
		format frame.Format
		want   string // encoding, width, height and step
	}{
		{boxFormat(frame.RGB, 5, 3), "rgb8 5 3 15"},
		{boxFormat(frame.BGRX, 5, 3), "bgra8 5 3 20"},
		{boxFormat(frame.Gray16, 1, 1), "mono16 1 1 2"},
		{boxFormat(frame.NV12, 5, 3), "nv12 5 3 5"},
		{boxFormat(frame.I420, 3, 1), "nv12 3 1 3"},
		{boxFormat(frame.YUY2, 5, 3), "yuv422_yuy2 5 3 12"},
		{boxFormat(frame.Bayer(frame.GRBG, 16), 4, 2), "bayer_grbg16 4 2 8"},
		{frame.Floats(image.Pt(5, 3)), "32FC1 5 3 20"},
		{boxFormat(frame.I444, 5, 3), "8UC1 5 9 5"},
		{boxFormat(frame.P010, 5, 3), "8UC1 54 1 54"},
		{boxFormat(frame.RGBA, 601, 500), "rgba8 601 500 2404"}, // more than a chunk, and than a compressor's block
	}
	var source rig.Source
	for i, c := range cases {
		source.Pictures = append(source.Pictures, rig.Noise(c.format, byte(i)))
	}
	clear(source.Pictures[len(cases)-1].Planes[0][1000:])
	for c := range blackbox.Zstd + 1 {
		rig.Run(t, boxGraph(source, blackbox.Blackbox{Path: h.path("{n}.mcap"), Compression: c}))
	}
	for n, f := range h.judge() {
		if want := []string{"", "lz4", "zstd"}[n]; !f.Finished || !slices.Equal(slices.Compact(f.Chunks), []string{want}) {
			t.Errorf("file %d has the chunks %q", n, f.Chunks)
		}
		images := f.on("/cam/image_raw")
		if len(images) != len(cases) || len(f.on("/cam/stream")) != len(cases) || len(f.Attachments) != 1+len(cases) {
			t.Fatalf("there are %d images, %d descriptions and %d attachments", len(images), len(f.on("/cam/stream")), len(f.Attachments))
		}
		for i, m := range images {
			img, p := h.image(m), source.Pictures[i].Planes
			data := bytes.Join(p, nil)
			if cases[i].format.Pixel == frame.I420 {
				data = []byte{p[0][0], p[0][1], p[0][2], p[1][0], p[2][0], p[1][1], p[2][1]}
			}
			if got := fmt.Sprint(img.Encoding, " ", img.Width, img.Height, img.Step); got != cases[i].want || !bytes.Equal(img.Data, data) {
				t.Errorf("%s is stored as %s, want %s; its bytes are right: %v", cases[i].format, got, cases[i].want, bytes.Equal(img.Data, data))
			}
			if step := time.Duration(m.Time - images[0].Time); (step - time.Duration(i)*time.Second/30).Abs() > time.Microsecond {
				t.Errorf("frame %d of a file is logged %v after the first", i, step)
			}
		}
	}
}

func TestAJPEGHasTheColoursOfItsFrame(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	// The colour (32, 192, 64), as the standards' equations give it.
	yuv := func(p frame.Pixel, m frame.ColorMatrix, r frame.ColorRange) frame.Format {
		return frame.Format{Pixel: p, Size: image.Pt(19, 9), Color: frame.Color{Matrix: m, Range: r}}
	}
	source := rig.Source{Pad: 5}
	for _, c := range []struct {
		format frame.Format
		planes [][]byte
	}{
		{boxFormat(frame.RGB, 19, 9), [][]byte{{32, 192, 64}}},
		{boxFormat(frame.BGRA, 19, 9), [][]byte{{64, 192, 32, 0}}},
		{yuv(frame.NV12, frame.BT709, frame.LimitedRange), [][]byte{{144}, {88, 63}}},
		{yuv(frame.NV21, frame.BT601, frame.LimitedRange), [][]byte{{127}, {67, 95}}},
		{yuv(frame.I420, frame.BT601, frame.FullRange), [][]byte{{130}, {91}, {58}}},
		{yuv(frame.UYVY, frame.BT709, frame.FullRange), [][]byte{{82, 149, 54, 149}}},
		{boxFormat(frame.Gray8, 19, 9), [][]byte{{77}}},
		{boxFormat(frame.Gray16, 19, 9), [][]byte{{1, 2}}},
	} {
		p := rig.NewPicture(c.format)
		for i, plane := range p.Planes {
			copy(plane, bytes.Repeat(c.planes[i], len(plane)))
		}
		source.Pictures = append(source.Pictures, p)
	}
	rig.Run(t, boxGraph(source, blackbox.Blackbox{Path: h.path("a.mcap"), Codec: blackbox.JPEG}))
	f := h.judge()[0]
	if got := fmt.Sprint(f.seqs("/cam/image_raw/compressed"), f.seqs("/cam/image_raw")); got != "[0 1 2 3 4 5 6] [7]" {
		t.Fatalf("the compressed and the lossless frames are %s", got)
	}
	for i, m := range f.on("/cam/image_raw/compressed") {
		stored, want := h.image(m), [3]int{32, 192, 64}
		picture, err := jpeg.Decode(bytes.NewReader(stored.Data))
		if h.must(err); i == 6 {
			want = [3]int{77, 77, 77}
		}
		r, g, b, _ := picture.At(18, 8).RGBA()
		for j, got := range [...]uint32{r, g, b} {
			if off := int(got>>8) - want[j]; off*off > 9 || stored.Format != "jpeg" || picture.Bounds().Max != image.Pt(19, 9) {
				t.Errorf("%s gives the %s %v with %d in channel %d, want %d", source.Pictures[i].Format, stored.Format, picture.Bounds(), got>>8, j, want[j])
			}
		}
	}
}

func TestStagesOfAnyNameGetTheirOwnLegalTopics(t *testing.T) {
	t.Parallel()
	h, g := newHangar(t), pipeline.New()
	want := map[string]string{"a-b": "/a_b/frame", "a__b": "/a_b_2/frame", "_": "/stage/frame", "7": "/stage7/frame"}
	var inputs []pipeline.Input
	for _, name := range []string{"a-b", "a__b", "_", "7"} {
		inputs = append(inputs, g.Add(name, grayFilm(1, 2)))
	}
	g.Add("box", blackbox.Blackbox{Path: h.path("a.mcap")}, inputs...)
	rig.Run(t, g)
	got := map[string]string{}
	for _, m := range h.judge()[0].Messages {
		got[m.Stage] = m.Topic
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the topics are %v", got)
	}
}
