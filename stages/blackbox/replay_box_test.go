package blackbox_test

import (
	"bytes"
	"context"
	"image"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

// flown is a camera's frames with made-up stamps and results, given at full speed.
type flown struct {
	rig.Source
	captures []time.Duration // after bagStart; by default, the frames' times
	standIn  bool
}

type flownReader struct {
	pipeline.Reader
	flown
	next int
}

func (f flown) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := f.Source.Open(ctx, env)
	return &flownReader{Reader: r, flown: f}, err
}

func (r *flownReader) Read(ctx context.Context) (*frame.Frame, error) {
	f, err := r.Reader.Read(ctx)
	if err != nil {
		return nil, err
	}
	if r.captures != nil {
		f.Time = r.captures[r.next]
	}
	f.Origin, f.Vehicle, f.Results = flownStamps(r.next, f.Time)
	r.next++
	return f, nil
}

func flownStamps(i int, at time.Duration) (frame.Origin, frame.VehicleState, frame.Results) {
	return frame.Origin{Source: "eye", Seq: uint64(100 + 2*i), Time: at + time.Minute, Captured: bagStart.Add(at), Live: true},
		frame.VehicleState{HasHeight: true, Height: float64(i) / 3},
		frame.Results{Detections: []frame.Detection{{Stage: "find", Label: "bird", Class: i, Score: 0.1}}}
}

func (r *flownReader) Info() pipeline.SourceInfo {
	info := r.Reader.Info()
	info.Relays, info.StandIn = true, r.standIn
	return info
}

// flownGray has frames of rig.Noise(smallGray, their number).
func flownGray(frames int) (f flown) {
	for i := range frames {
		f.Pictures = append(f.Pictures, rig.Noise(smallGray, byte(i)))
	}
	return f
}

// fly records sources by their names, and returns the file.
func fly(t testing.TB, box blackbox.Blackbox, sources map[string]pipeline.Stage) string {
	t.Helper()
	g := pipeline.New()
	var inputs []pipeline.Input
	for name, s := range sources {
		inputs = append(inputs, g.Add(name, s))
	}
	box.Path = filepath.Join(t.TempDir(), "flight.mcap")
	g.Add("box", box, inputs...)
	rig.Run(t, g)
	return box.Path
}

func flyOne(t testing.TB, box blackbox.Blackbox, source pipeline.Stage) string {
	t.Helper()
	return fly(t, box, map[string]pipeline.Stage{"cam": source})
}

func TestABlackBoxGivesBackEveryFormatExactly(t *testing.T) {
	var source flown
	for _, size := range []image.Point{{8, 6}, {7, 5}} {
		for p := frame.RGB; int(p) < len(p.Choices()); p++ {
			f := frame.Format{Pixel: p, Size: size}
			if p.IsYUV() {
				f.Color = frame.Color{Matrix: frame.BT2020, Range: frame.FullRange}
			} else if p == frame.Tensor {
				f.Tensor = frame.TensorLayout{Channels: 3, Layout: frame.NHWC, DType: frame.Float16}
				source.Pictures = append(source.Pictures, rig.Noise(frame.Floats(size), 9))
			}
			source.Pictures = append(source.Pictures, rig.Noise(f, byte(p)))
		}
	}
	source.Pad, source.FPS = 3, 10
	for _, compression := range []blackbox.Compression{blackbox.Uncompressed, blackbox.LZ4, blackbox.Zstd} {
		p := playClean(t, blackbox.Replay{Path: flyOne(t, blackbox.Blackbox{Compression: compression}, source)}, len(source.Pictures))
		for i, got := range p.frames {
			origin, vehicle, results := flownStamps(i, time.Duration(i)*100*time.Millisecond)
			if !equalPictures(got, source.Pictures[i]) {
				t.Errorf("%s comes back as %s, or with other pixels", source.Pictures[i].Format, got.Format)
			}
			if got.Origin != origin || got.Time != origin.Time || got.Vehicle != vehicle || !reflect.DeepEqual(got.Results, results) {
				t.Errorf("frame %d has %+v and %+v", i, got.Meta, got.Results)
			}
		}
		if len(p.infos) != len(p.frames) {
			t.Errorf("%d formats were announced as %d", len(p.frames), len(p.infos))
		}
	}
}

func TestABlackBoxGivesBackWhatThePlanKnew(t *testing.T) {
	source := flownGray(3)
	camera := &frame.Camera{Size: smallGray.Size, K: frame.Matrix{{0, -40.1, 3}, {41.0 / 3, 0, 7}, {0, 0, 1}}, R: frame.Identity(), Lens: frame.Fisheye, D: [8]float64{0.1}}
	source.View = frame.View{
		SourceSize: image.Pt(640, 480), Camera: camera, Steps: []frame.Step{{Matrix: camera.K, Lens: camera}},
		Mount: &frame.Mount{Rotation: frame.Identity(), Position: [3]float64{1, 2, 3}},
	}
	source.FPS, source.standIn = 12.5, true
	r := blackbox.Replay{Path: flyOne(t, blackbox.Blackbox{}, source), BagTimeOffset: time.Hour}
	p := playClean(t, r, 3)
	wantWords(t, p.infos[0].Notes, "time_offset is not added")
	if view, info := p.view(t, 0, smallGray), p.infos[0]; !reflect.DeepEqual(view, source.View) || info.FPS != 12.5 || !info.StandIn || p.frames[0].Time != time.Minute {
		t.Errorf("got %+v and %+v at %v", view, info, p.frames[0].Time)
	}
	if format, info, err := r.Assume(nil); err != nil || format != smallGray || info.FPS != 12.5 || !info.UsesAlloc {
		t.Errorf("it assumes %s, %+v and %v", format, info, err)
	}
}

func TestACalibrationIsOfTheSourceAndFollowsTheRecordedSteps(t *testing.T) {
	file := saveAs(t, filepath.Join(t.TempDir(), "cam.yaml"), []byte("resolution: [128, 96]\nintrinsics: [100, 80, 60, 50]\ndistortion_model: none\n"))
	recorded := &frame.Camera{Size: smallGray.Size, K: frame.Matrix{{7, 0, 3}, {0, 7, 3}, {0, 0, 1}}, R: frame.Identity()}
	halve, crop := frame.Step{Matrix: frame.Matrix{{2, 0, 0.5}, {0, 2, 0.5}, {0, 0, 1}}}, frame.Step{Matrix: frame.Matrix{{1, 0, 40}, {0, 1, 10}, {0, 0, 1}}}
	for name, c := range map[string]struct {
		steps []frame.Step
		k     frame.Matrix
	}{
		"cropped, then halved": {[]frame.Step{halve, crop}, frame.Matrix{{50, 0, 9.75}, {0, 40, 19.75}, {0, 0, 1}}},
		"undistorted":          {[]frame.Step{halve, {Matrix: frame.Identity(), Lens: recorded}}, recorded.K},
	} {
		source := flownGray(1)
		source.View = frame.View{SourceSize: image.Pt(128, 96), Steps: c.steps, Camera: recorded}
		r := blackbox.Replay{Path: flyOne(t, blackbox.Blackbox{}, source)}
		r.Calibration = file
		if got := playClean(t, r, 1).view(t, 0, smallGray).Camera; got.K != c.k || got.Size != smallGray.Size {
			t.Errorf("%s: the camera is %+v, want %v", name, got, c.k)
		}
	}
}

func TestAStageIsFoundByItsName(t *testing.T) {
	path := fly(t, blackbox.Blackbox{ResultsOnly: []string{"tags"}}, map[string]pipeline.Stage{"front-cam": flownGray(2), "down": flownGray(3), "tags": flownGray(4)})
	for topic, frames := range map[string]int{"front-cam": 2, "down": 3, "/front_cam/image_raw": 2} {
		playClean(t, blackbox.Replay{Path: path, Topic: topic}, frames)
	}
	for topic, words := range map[string]string{"": "set topic", "dwon": `did you mean "down"?`, "tags": "only the results", "cam": `no stage "cam"`} {
		wantWords(t, blackbox.Replay{Path: path, Topic: topic}.Validate(), path, words, `"down", "front-cam"`)
	}

	const version = "\x07\x00\x00\x00version\x01\x00\x00\x00"
	saveAs(t, path, bytes.Replace(bytesOf(t, path), []byte(version+"1"), []byte(version+"2"), 1))
	wantWords(t, blackbox.Replay{Path: path, Topic: "down"}.Validate(), `layout version "2"`, "newer")
}

func TestFramesLieInTheOfferedMemoryAndCostNoAllocation(t *testing.T) {
	const frames = 300
	own := flownGray(3)
	own.Frames = frames
	foreign := &bag{Compression: "zstd"}
	for i := range frames {
		foreign.Messages = append(foreign.Messages, grayImage("/cam/image_raw", time.Duration(i)*time.Millisecond, i), cameraInfo("/cam/camera_info", nil))
	}
	writeBags(t, foreign)
	for _, path := range []string{flyOne(t, blackbox.Blackbox{}, own), foreign.Path} {
		blocks := 0
		alloc := func(size int, _ frame.Memory) (frame.Block, error) {
			blocks++
			block, err := frame.AllocHost(size, frame.Host)
			block.Ptr = 4096
			return block, err
		}
		reader, err := blackbox.Replay{Path: path}.Open(t.Context(), &pipeline.SourceEnv{Alloc: alloc})
		if err != nil {
			t.Fatal(err)
		}
		read := func(frames int) (mallocs uint64) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for range frames {
				f, err := reader.Read(t.Context())
				if err != nil || f.Memory != frame.ZeroCopy || f.Planes[0].Ptr != 4096 {
					t.Fatalf("got %+v and %v", f, err)
				}
				f.Release()
			}
			runtime.ReadMemStats(&after)
			return after.Mallocs - before.Mallocs
		}
		// The runtime allocates now and then, but far less than once a chunk.
		if _, mallocs := read(frames/3), read(frames/2); mallocs > frames/10 || blocks != 1 {
			t.Errorf("%s: %d frames took %d allocations and %d blocks", path, frames/2, mallocs, blocks)
		}
		if done := reader.Progress().Done; done < 0.5 || done > 1 {
			t.Errorf("five sixths of the frames are %v of the file", done)
		}
		if err := reader.Close(); err != nil {
			t.Error(err)
		}
	}
}

// BenchmarkReplay reads 720p frames of noise. Its heap must not grow with the file.
func BenchmarkReplay(b *testing.B) {
	format := frame.Format{Pixel: frame.NV12, Size: image.Pt(1280, 720), Color: frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}}
	picture := rig.Noise(format, 1)
	for _, plane := range picture.Planes {
		for i := range plane {
			plane[i] = byte(i/64) + plane[i]&3 // a ramp under a sensor's noise
		}
	}
	for _, c := range []struct {
		name   string
		box    blackbox.Blackbox
		frames int
	}{
		{"plain/60", blackbox.Blackbox{}, 60},
		{"plain/600", blackbox.Blackbox{}, 600},
		{"lz4/60", blackbox.Blackbox{Compression: blackbox.LZ4}, 60},
		{"zstd/60", blackbox.Blackbox{Compression: blackbox.Zstd}, 60},
		{"jpeg/60", blackbox.Blackbox{Codec: blackbox.JPEG}, 60},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := blackbox.Replay{Path: flyOne(b, c.box, rig.Source{Pictures: []rig.Picture{picture}, Frames: c.frames})}
			live := func() float64 {
				b.StopTimer()
				defer b.StartTimer()
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC()
				runtime.ReadMemStats(&stats)
				return float64(stats.HeapAlloc) / 1e6
			}
			var held float64
			for b.Loop() {
				before := live()
				reader, err := r.Open(b.Context(), &pipeline.SourceEnv{})
				for i := 0; i < c.frames && err == nil; i++ {
					var f *frame.Frame
					if f, err = reader.Read(b.Context()); err == nil {
						f.Release()
					}
				}
				if held = max(held, live()-before); err != nil || reader.Close() != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*c.frames)/b.Elapsed().Seconds(), "frames/s")
			b.ReportMetric(held, "MB-held")
		})
	}
}
