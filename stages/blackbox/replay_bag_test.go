package blackbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

func wantGrayClip(t *testing.T, p playback) {
	t.Helper()
	for i, f := range p.frames {
		at := time.Duration(i) * 50 * time.Millisecond
		want := frame.Origin{Source: "cam", Seq: uint64(i), Time: at, Captured: bagStart.Add(at), Live: true}
		if !equalPictures(f, rig.Noise(smallGray, byte(i))) || f.Time != at || f.Origin != want {
			t.Errorf("frame %d has other pixels, or the stamps %v and %+v", i, f.Time, f.Origin)
		}
	}
}

func TestABagPlaysHoweverItIsStored(t *testing.T) {
	bare := map[string]any{"useStatistics": false, "useSummaryOffsets": false, "repeatSchemas": false, "repeatChannels": false, "useChunkIndex": false}
	bags := map[string]*bag{
		"plain": {}, "zstd": {Compression: "zstd"}, "lz4": {Compression: "lz4"}, "big-endian": {BigEndian: true},
		"unchunked":  {Options: map[string]any{"useChunks": false}},
		"one chunk":  {Compression: "zstd", Options: map[string]any{"chunkSize": 1 << 20}},
		"no indexes": {Options: map[string]any{"useMessageIndex": false}},
		"no summary": {Compression: "lz4", Options: bare},
	}
	var list []*bag
	for _, b := range bags {
		b.Messages, list = grayClip("/cam/image_raw", 0, 9), append(list, b)
	}
	writeBags(t, list...)
	for name, b := range bags {
		t.Run(name, func(t *testing.T) {
			p := playClean(t, blackbox.Replay{Path: b.Path}, 9)
			wantGrayClip(t, p)
			if info := p.infos[0]; len(p.infos) != 1 || info.FPS != 20 || info.Live || !info.Relays || info.Copies != 1 {
				t.Errorf("got %+v", p.infos)
			}
		})
	}
}

func TestAFolderPlaysItsFilesByTheirNumbers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `my bag (1) "é" 50%`)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	var bags []*bag
	for i := range 12 {
		bags = append(bags, &bag{Path: filepath.Join(dir, fmt.Sprint("flight_", i, ".mcap")), Messages: grayClip("/cam/image_raw", 2*i, 2*i+2)})
	}
	slices.Reverse(bags[3].Messages[:2]) // which gives its channels other numbers
	writeBags(t, bags...)
	saveAs(t, filepath.Join(dir, "._flight_0.mcap"), []byte("a resource fork"))
	wantGrayClip(t, playClean(t, blackbox.Replay{Path: dir}, 24))

	saveAs(t, filepath.Join(dir, "flight_12.mcap"), nil)
	if p := playBack(t, blackbox.Replay{Path: dir}); len(p.frames) != 24 || p.err != nil || p.warnings != 1 {
		t.Errorf("with an empty last file, got %d frames, %v and %q", len(p.frames), p.err, p.log)
	}
}

func TestEveryEncodingOfAnImage(t *testing.T) {
	size := image.Pt(6, 4)
	yuv := func(p frame.Pixel) frame.Format {
		return frame.Format{Pixel: p, Size: size, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}}
	}
	plain := func(p frame.Pixel) frame.Format { return frame.Format{Pixel: p, Size: size} }
	var messages []bagMessage
	var want []rig.Picture
	add := func(p rig.Picture, encoding string, step int, bigEndian bool, data []byte) {
		fields := imageFields(encoding, size.X, size.Y, step, data)
		if bigEndian {
			fields["is_bigendian"] = 1
		}
		messages, want = append(messages, bagged("/image", "Image", time.Duration(len(want))*time.Second, fields)), append(want, p)
	}
	for _, c := range []struct {
		encoding string
		format   frame.Format
		sample   int // bytes
	}{
		{"rgb8", plain(frame.RGB), 1}, {"bgr8", plain(frame.BGR), 1}, {"rgba8", plain(frame.RGBA), 1}, {"bgra8", plain(frame.BGRA), 1},
		{"mono8", plain(frame.Gray8), 1}, {"8UC1", plain(frame.Gray8), 1}, {"8UC3", plain(frame.BGR), 1}, {"8UC4", plain(frame.BGRA), 1},
		{"mono16", plain(frame.Gray16), 2}, {"16UC1", plain(frame.Gray16), 2}, {"32FC1", frame.Floats(size), 4},
		{"bayer_grbg8", plain(frame.Bayer(frame.GRBG, 8)), 1}, {"bayer_bggr16", plain(frame.Bayer(frame.BGGR, 16)), 2},
		{"yuv422", yuv(frame.UYVY), 1}, {"uyvy", yuv(frame.UYVY), 1}, {"yuv422_yuy2", yuv(frame.YUY2), 1}, {"yuyv", yuv(frame.YUY2), 1},
		{"nv12", yuv(frame.NV12), 1}, {"NV21", yuv(frame.NV21), 1},
	} {
		for _, padding := range []int{0, 5} {
			p, bigEndian := rig.Noise(c.format, byte(len(want))), padding > 0
			row := len(p.Planes[0]) / size.Y
			var data []byte
			for line := range slices.Chunk(bytes.Join(p.Planes, nil), row) {
				for sample := range slices.Chunk(line, c.sample) {
					if bigEndian {
						slices.Reverse(sample)
					}
				}
				data = slices.Concat(data, line, make([]byte, padding))
			}
			add(p, c.encoding, row+padding, bigEndian, data)
		}
	}
	nv12, i444, rgb := rig.Noise(yuv(frame.NV12), 1), rig.Noise(yuv(frame.I444), 2), rig.Noise(plain(frame.RGB), 3)
	add(nv12, "nv12", 9, false, bytes.Join(nv12.Planes, nil))
	var pairs, little, big []byte
	for i, u := range i444.Planes[1] {
		pairs = append(pairs, u, i444.Planes[2][i])
	}
	for _, v := range rgb.Planes[0] {
		little, big = append(little, 7, v), append(big, v, 7)
	}
	add(i444, "nv24", 6, false, slices.Concat(i444.Planes[0], pairs))
	add(rgb, "rgb16", 36, false, little)
	add(rgb, "rgb16", 36, true, big)

	b := &bag{Messages: messages}
	writeBags(t, b)
	p := playClean(t, blackbox.Replay{Path: b.Path}, len(want))
	for i, got := range p.frames {
		if !equalPictures(got, want[i]) {
			t.Errorf("%v: got %s %v, want %s %v", messages[i].Fields, got.Format, got.Planes, want[i].Format, want[i].Planes)
		}
	}
	wantWords(t, p.infos[len(p.infos)-1].Notes, "cut to 8 bits")

	told := playClean(t, blackbox.Replay{Path: b.Path, Common: sourcekeys.Common{ColorMatrix: frame.BT709, ColorRange: frame.FullRange}}, len(want))
	if got := told.frames[len(want)-3].Format.Color; got != (frame.Color{Matrix: frame.BT709, Range: frame.FullRange}) || told.frames[0].Format != want[0].Format {
		t.Errorf("with colour keys, got %v", got)
	}
}

func TestATopicIsFoundByItsName(t *testing.T) {
	jpeg := bagged("/front_cam/image_raw/compressed", "CompressedImage", 0, map[string]any{"format": "jpeg", "data": []byte("never read")})
	one := &bag{Messages: []bagMessage{jpeg, grayImage("/front_cam/image_raw", 0, 1)}}
	several := &bag{Messages: []bagMessage{grayImage("/stereo/left/image_raw", 0, 2), grayImage("/stereo/right/image_raw", 0, 3), grayImage("/front_cam/image_raw", 0, 4)}}
	none := &bag{Messages: []bagMessage{bagged("/heat", "Temperature", 0, nil)}}
	writeBags(t, one, several, none)
	for _, c := range []struct {
		bag   *bag
		topic string
		seed  byte // 0 for an error
		words string
	}{
		{one, "", 1, "/front_cam/image_raw"},
		{one, "down", 1, `no topic is named "down"`},
		{one, "/down/image_raw", 0, `it has "/front_cam/image_raw", "/front_cam/image_raw/compressed"`},
		{several, "/stereo/right/image_raw", 3, ""},
		{several, "stereo/left", 2, ""},
		{several, "right", 3, "/stereo/right/image_raw"},
		{several, "front-cam", 4, ""},
		{several, "stereo", 0, `fits "/stereo/left/image_raw", "/stereo/right/image_raw"`},
		{several, "rihgt", 0, `did you mean "right"?`},
		{several, "", 0, "set topic"},
		{none, "cam", 0, "no sensor_msgs Image"},
	} {
		r := blackbox.Replay{Path: c.bag.Path, Topic: c.topic}
		if c.seed == 0 {
			wantWords(t, r.Validate(), c.bag.Path, c.words)
			continue
		}
		p := playClean(t, r, 1)
		if wantWords(t, p.infos[0].Notes, c.words); !equalPictures(p.frames[0], rig.Noise(smallGray, c.seed)) {
			t.Errorf("%q plays another topic", c.topic)
		}
	}
}

func cameraInfo(topic string, changes map[string]any) bagMessage {
	fields := map[string]any{
		"width": 32, "height": 24, "distortion_model": "plumb_bob", "d": []float64{-0.2, 0.1, 0, 0, 0},
		"k": []float64{40, 0, 15.5, 0, 42, 11.5, 0, 0, 1}, "r": []float64{1, 0, 0, 0, 1, 0, 0, 0, 1}, "p": []float64{30, 0, 15, 0, 0, 31, 11, 0, 0, 0, 1, 0},
	}
	for key, value := range changes {
		fields[key] = value
	}
	return bagged(topic, "CameraInfo", 0, fields)
}

func TestTheSiblingCameraInfoIsTheCameraModel(t *testing.T) {
	type fields = map[string]any
	roi := fields{"x_offset": 10, "y_offset": 20, "width": 64, "height": 48}
	cases := []struct {
		name, topic string
		changes     fields
		k           [4]float64 // fx, fy, cx, cy; zero for no camera
		lens        frame.Lens
		fallback    string
	}{
		{"as it is", "image_raw", nil, [4]float64{40, 42, 15.5, 11.5}, frame.PlumbBob, ""},
		{"scaled", "image_raw", fields{"width": 64, "height": 48}, [4]float64{20, 21, 7.5, 5.5}, frame.PlumbBob, ""},
		{"cropped and binned", "image_raw", fields{"width": 100, "height": 100, "roi": roi, "binning_x": 2, "binning_y": 2}, [4]float64{20, 21, 2.5, -4.5}, frame.PlumbBob, ""},
		{"rectified", "image_rect_color", nil, [4]float64{30, 31, 15, 11}, frame.Pinhole, ""},
		{"only K", "image_raw", fields{"distortion_model": "", "d": []float64{}, "r": make([]float64, 9), "p": make([]float64, 12)}, [4]float64{40, 42, 15.5, 11.5}, frame.Pinhole, ""},
		{"a perfect fisheye", "image_raw", fields{"distortion_model": "equidistant", "d": make([]float64, 4)}, [4]float64{40, 42, 15.5, 11.5}, frame.Fisheye, ""},
		{"uncalibrated", "image_raw", fields{"k": make([]float64, 9)}, [4]float64{}, 0, ""},
		{"another shape", "image_raw", fields{"width": 64}, [4]float64{}, 0, "64x24"},
		{"an unknown model", "image_raw", fields{"distortion_model": "double_sphere"}, [4]float64{}, 0, "double_sphere"},
		{"a roi outside", "image_raw", fields{"roi": roi}, [4]float64{}, 0, "roi"},
	}
	var bags []*bag
	for _, c := range cases {
		topic := "/cam/" + c.topic
		bags = append(bags, &bag{Messages: []bagMessage{
			cameraInfo("/other/camera_info", fields{"width": 3}), grayImage(topic, 0, 0), cameraInfo("/cam/camera_info", c.changes),
			grayImage(topic, time.Second, 1), cameraInfo("/cam/camera_info", c.changes), grayImage(topic, 2*time.Second, 2),
		}})
	}
	zoom := &bag{Messages: slices.Clone(bags[0].Messages)}
	zoom.Messages[4] = cameraInfo("/cam/camera_info", fields{"k": []float64{80, 0, 15.5, 0, 84, 11.5, 0, 0, 1}})
	writeBags(t, append(bags, zoom)...)
	for i, c := range cases {
		p := playClean(t, blackbox.Replay{Path: bags[i].Path}, 3)
		var got frame.Camera
		if camera := p.view(t, 0, smallGray).Camera; camera != nil {
			got = *camera
		}
		if k := [4]float64{got.K[0][0], got.K[1][1], got.K[0][2], got.K[1][2]}; k != c.k || got.Lens != c.lens || (got.D[0] == -0.2) != (c.lens == frame.PlumbBob) {
			t.Errorf("%s: got %+v", c.name, got)
		}
		fallbacks := strings.Join(p.infos[0].Fallbacks, "")
		if wantWords(t, fallbacks, c.fallback); len(p.infos) != 1 || (fallbacks == "") != (c.fallback == "") {
			t.Errorf("%s: got %+v", c.name, p.infos)
		}
	}
	if p := playClean(t, blackbox.Replay{Path: zoom.Path}, 3); len(p.infos) != 2 || p.view(t, 0, smallGray).Camera.K[0][0] != 40 || p.view(t, 1, smallGray).Camera.K[0][0] != 80 {
		t.Errorf("a change of the model gives %+v", p.infos)
	}

	file := saveAs(t, filepath.Join(t.TempDir(), "cam.yaml"), []byte("resolution: [32, 24]\nintrinsics: [99, 99, 16, 12]\ndistortion_model: none\n"))
	keys := sourcekeys.Common{Calibration: file, Mount: sourcekeys.Mount{Position: [3]float64{1, 2, 3}}, TimeOffset: time.Second}
	for _, b := range []*bag{bags[0], bags[6]} {
		p := playClean(t, blackbox.Replay{Path: b.Path, Common: keys, BagTimeOffset: time.Second}, 3)
		view, f := p.view(t, 0, smallGray), p.frames[0]
		if view.Camera.K[0][0] != 99 || view.Mount.Position != keys.Mount.Position || f.Time != 2*time.Second || f.Origin.Captured != bagStart.Add(2*time.Second) {
			t.Errorf("%s gives %+v, %+v and %+v", b.Path, view.Camera, view.Mount, f.Meta)
		}
	}
}

func TestTimeRisesWhateverABagsStamps(t *testing.T) {
	const ms = time.Millisecond
	stamps := []time.Duration{0, 50 * ms, 100 * ms, 150 * ms, 150 * ms, 200 * ms, -time.Hour, -time.Hour + 70*ms}
	want := []time.Duration{0, 50 * ms, 100 * ms, 150 * ms, 150*ms + time.Microsecond, 200 * ms, 250 * ms, 320 * ms}
	stamped, unstamped := &bag{}, &bag{Messages: grayClip("/image", 0, 3)}
	for i, at := range stamps {
		stamped.Messages = append(stamped.Messages, grayImage("/image", at, i))
	}
	for i := range unstamped.Messages {
		m := &unstamped.Messages[i]
		m.Stamp, m.Logged = 0, m.Stamp
	}
	writeBags(t, stamped, unstamped)
	for i, f := range playClean(t, blackbox.Replay{Path: stamped.Path}, len(want)).frames {
		if f.Time != want[i] || f.Origin.Captured != bagStart.Add(stamps[i]) {
			t.Errorf("frame %d is at %v, captured %v", i, f.Time, f.Origin.Captured)
		}
	}
	wantGrayClip(t, playClean(t, blackbox.Replay{Path: unstamped.Path}, 3))
}

func TestWhatCannotBePlayedGetsItsRemedy(t *testing.T) {
	alone := func(encoding string, width, height, step, size int) *bag {
		return &bag{Messages: []bagMessage{bagged("/image", "Image", 0, imageFields(encoding, width, height, step, make([]byte, size)))}}
	}
	squeezed := &bag{EachMessage: true, Messages: grayClip("/image", 0, 40)}
	odd, huge, narrow, short := alone("64FC3", 1, 1, 24, 24), alone("mono8", math.MaxUint32, 1, 1, 1), alone("rgb8", 4, 4, 4, 48), alone("rgb8", 16384, 16384, math.MaxUint32, 48)
	writeBags(t, squeezed, odd, huge, narrow, short)
	inFolder := func(name, content string) string { return saveAs(t, filepath.Join(t.TempDir(), name), []byte(content)) }
	for path, words := range map[string]string{
		squeezed.Path: "ros2 bag convert", odd.Path: `"64FC3" is not supported`, huge.Path: "from 1 to 16384", narrow.Path: "step is 4", short.Path: "it has 48 bytes",
		inFolder("a.db3", "SQLite format 3\x00"):               "storage_id: mcap",
		filepath.Dir(inFolder("a.db3", "SQLite format 3\x00")): "storage_id: mcap",
		inFolder("a.bag", "#ROSBAG V2.0\n"):                    "rosbags-convert",
		filepath.Dir(inFolder("a.mcap.zstd", "(\xb5/\xfd")):    "zstd -d",
		inFolder("a.mcap", "\x00\x00\x00 ftypisom"):            "not an MCAP file",
		inFolder("a.mcap", ""):                                 "empty or cut off",
		inFolder("metadata.yaml", "a: 1"):                      "name its folder",
		t.TempDir():                                            "no .mcap file",
		filepath.Join(t.TempDir(), "absent.mcap"):              "no such file",
		os.DevNull: "not a regular file",
	} {
		err := playBack(t, blackbox.Replay{Path: path}).err
		wantWords(t, err, path, words)
		if keyed, ok := errors.AsType[*pipeline.KeyError](err); !ok || keyed.Key != "path" {
			t.Errorf("%v does not blame path", err)
		}
	}
}
