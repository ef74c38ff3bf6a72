package vision_test

import (
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/apriltag"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/output"
	"github.com/eglpipe/eglpipe/stages/vision"
)

func TestTheTagsOfThePublishedPhotosAreFound(t *testing.T) {
	for _, name := range []string{"33369213973_9d9bb4cc96_c", "34085369442_304b6bafd9_c", "34139872896_defdb2f8d9_c"} {
		file, err := os.ReadFile(testkit.Shared(t, "apriltag/"+name+".jpg"))
		if err != nil {
			t.Fatal(err)
		}
		photo, err := jpeg.Decode(strings.NewReader(string(file)))
		if err != nil {
			t.Fatal(err)
		}
		list, err := os.ReadFile(testkit.Shared(t, "apriltag/"+name+".txt"))
		if err != nil {
			t.Fatal(err)
		}
		found := tagsThrough(nil, vision.AprilTag{Decimate: 1, Threads: 2}).run(t, photo)[0].Tags
		var misses []float64
		for line := range strings.Lines(string(list)) {
			var c [8]float64
			if _, err := fmt.Sscanf(line, "0, (%f %f), (%f %f), (%f %f), (%f %f)", &c[0], &c[1], &c[2], &c[3], &c[4], &c[5], &c[6], &c[7]); err != nil {
				t.Fatal(err)
			}
			nearest := math.Inf(1)
			for _, tag := range found {
				mean := 0.0
				for i, p := range tag.Corners {
					mean += math.Hypot(p[0]+0.5-c[2*i], p[1]+0.5-c[2*i+1]) / 4
				}
				nearest = min(nearest, mean)
			}
			misses = append(misses, nearest)
		}
		slices.Sort(misses)
		t.Logf("%s: %d tags for %d listed, whose corners are off by %.2f", name, len(found), len(misses), misses)
		// The listed corners are not refined, so they are themselves a little off.
		if misses[len(misses)/2] > 0.5 || misses[len(misses)-1] > 1.5 || slices.ContainsFunc(found, func(tag frame.Tag) bool { return tag.ID != 0 }) {
			t.Errorf("%s: want every listed tag within 1.5 px, half within 0.5 px, and no id but 0", name)
		}
	}
}

func TestEveryFamilyIsReadUpToItsLastID(t *testing.T) {
	camera, rotation, position := tagscene.NewCamera(tagPinhole), tagscene.Turn(0, 0.4).Mul(tagscene.Turn(2, 2)), [3]float64{0.05, 0, 1}
	for family, name := range map[vision.TagFamily]string{
		vision.Tag36h11: "tag36h11", vision.Tag36h10: "tag36h10", vision.Tag25h9: "tag25h9", vision.Tag16h5: "tag16h5",
		vision.TagCircle21h7: "tagCircle21h7", vision.TagCircle49h12: "tagCircle49h12", vision.TagCustom48h12: "tagCustom48h12",
		vision.TagStandard41h12: "tagStandard41h12", vision.TagStandard52h13: "tagStandard52h13",
	} {
		id := apriltag.Families[family].IDs - 1
		r := tagsThrough(tagPinhole, vision.AprilTag{Family: family, TagSize: 0.2}).run(t, camera.Render(rotation, position, tagscene.Print(t, name, id, 0.2, 0, 0)))[0]
		if len(r.Tags) != 1 || r.Tags[0].ID != id || r.Tags[0].Family != name || r.Tags[0].Stage != "apriltag" ||
			!(rangeMiss(r.Tags[0].Pose.Position, position) < 0.005 && cornerMiss(r.Tags[0], tagPinhole, 0.2, rotation, position) < 0.1) {
			t.Errorf("%s: %+v", name, r.Tags)
		}
	}
}

func TestTagsAreFoundInEveryFormatAndLumaIsReadInPlace(t *testing.T) {
	odd := *tagPinhole
	odd.Size = image.Pt(322, 241)
	rotation, position := tagscene.Turn(2, 0.3), [3]float64{0, 0, 1}
	picture := tagscene.NewCamera(&odd).Render(rotation, position, tagscene.Print(t, "tag36h11", 1, 0.2, 0, 0))
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for i, pixel := range []frame.Pixel{frame.Gray8, frame.NV12, frame.I420, frame.RGB, frame.BGRA, frame.Gray16} {
			trial := tagTrial{backend: b, chain: []pipeline.Stage{cuda.Convert{Format: pixel}, vision.AprilTag{Decimate: []float64{1, 1.5, 3}[i%3]}}}
			r, run, err := trial.try(t, picture)
			if err != nil || len(r[0].Tags) != 1 || !(cornerMiss(r[0].Tags[0], &odd, 0.2, rotation, position) < 0.1) {
				t.Fatalf("%s: %+v, %v", pixel, r, err)
			}
			if plan := fmt.Sprint(*run.Plan()); strings.Contains(plan, "converted to gray8") != (i > 2) {
				t.Errorf("%s: %s", pixel, plan)
			}
		}
	})
}

func TestWrongTagSettingsAreRefusedWithTheirLine(t *testing.T) {
	for keys, want := range map[string]string{
		"family: tag36h12":                        `:7:13: tags: family "tag36h12" is unknown`,
		"family: TAG36H11":                        "",
		"family: tagstandard41h12":                "",
		"decimate: 2.5":                           ":7:15: tags: decimate is 2.5; make it 1.5 or a whole number",
		"tag_size: -1":                            "out of range",
		"tag_size: 160":                           "out of range",
		"tags: {}":                                "tags is empty",
		"tags: {587: {size: 1}}":                  "tag36h11 has no id 587; its ids are from 0 to 586",
		"tags: {big: {size: 1}}":                  `"big"`,
		"tags:\n      1: {size: 1}\n      2: {}":  ":9:10: tags: tag 2 has no size",
		"tags: {1: {offset: [0.1, 0]}}":           "tag 1 has no size",
		"tags: {1: {size: 1, offset: [0, 0, 0]}}": "a list of 2 values",
	} {
		path := filepath.Join(t.TempDir(), "tags.yaml")
		text := "stages:\n  cam: {type: inlet}\n  end: {type: discard, from: tags}\n  tags:\n    type: apriltag\n    from: cam\n    " + keys + "\n"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := pipeline.Load(path, []pipeline.Stage{pipeline.Inlet{}, vision.AprilTag{}, output.Discard{}})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", keys, err, want)
		}
	}
}

func TestFramesThatCannotGiveTagsAreRefusedBeforeTheFirst(t *testing.T) {
	for want, trial := range map[string]tagTrial{
		"tag_size asks for a pose, but the frames of cam have no calibration":    tagsThrough(nil, vision.AprilTag{TagSize: 0.2}),
		"tags.3.size asks for a pose, but the frames of cam have no calibration": tagsThrough(nil, vision.AprilTag{Tags: map[int]vision.PadTag{3: {Size: 1}}}),
		"the frames of rotate are mirrored":                                      tagsThrough(tagPinhole, cuda.Rotate{Degrees: 90, Flip: cuda.FlipHorizontal}, vision.AprilTag{}),
		"the frames are 400x31, and with decimate 2 each side must be at least":  tagsThrough(nil, cuda.Crop{Size: image.Pt(400, 31)}, vision.AprilTag{}),
	} {
		if r, _, err := trial.try(t, image.NewGray(image.Rectangle{Max: tagFrame})); len(r) > 0 || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d frames and %v, want %q", len(r), err, want)
		}
	}
}

func TestTagsAtAndBeyondTheEdgesGiveFiniteResultsOrNone(t *testing.T) {
	random, tag := rand.New(rand.NewPCG(5, 5)), tagscene.Print(t, "tag16h5", 0, 0.2, 0, 0)
	small := &frame.Camera{Size: image.Pt(64, 48), K: frame.Matrix{{60, 0, 32}, {0, 60, 24}, {0, 0, 1}}}
	camera := tagscene.NewCamera(small)
	var pictures []image.Image
	for range 200 {
		rotation := tagscene.Turn(0, 1.3*random.Float64()).Mul(tagscene.Turn(2, 7*random.Float64()))
		pictures = append(pictures, camera.Render(rotation, [3]float64{0.4*random.Float64() - 0.2, 0.3*random.Float64() - 0.15, 0.3 + random.Float64()/2}, tag))
	}
	small.Lens, small.D[0] = frame.PlumbBob, -0.9 // folds back inside the frame
	posed, bare := 0, 0
	for _, r := range tagsThrough(small, vision.AprilTag{Family: vision.Tag16h5, Decimate: 1, TagSize: 0.2}).run(t, pictures...) {
		if text := fmt.Sprint(r.Tags, r.Target); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || r.Target.Valid && r.Target.Direction[2] <= 0 {
			t.Fatal(text)
		}
		if r.Target.Valid {
			posed++
		} else if len(r.Tags) > 0 {
			bare++
		}
	}
	if posed == 0 || bare == 0 {
		t.Errorf("%d tags have a pose, and %d lie beyond the lens; want some of each", posed, bare)
	}
}

func TestFindingTagsAllocatesNothingInGo(t *testing.T) {
	small := &frame.Camera{Size: image.Pt(64, 48), K: frame.Matrix{{60, 0, 32}, {0, 60, 24}, {0, 0, 1}}, R: frame.Identity()}
	picture := tagscene.NewCamera(small).Render(frame.Identity(), [3]float64{0, 0, 0.4}, tagscene.Print(t, "tag36h11", 0, 0.2, 0, 0))
	const warm, frames = 50, 200
	var before, after runtime.MemStats
	g := pipeline.New()
	tags := g.Add("tags", vision.AprilTag{Decimate: 1, Tags: map[int]vision.PadTag{0: {Size: 0.2}}}, g.Add("cam", pipeline.Inlet{Camera: small}))
	g.Add("meter", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		switch {
		case !f.Results.Target.Valid:
			t.Error("there is no target")
		case f.Seq == warm:
			runtime.ReadMemStats(&before)
		case f.Seq == warm+frames:
			runtime.ReadMemStats(&after)
		}
		return nil
	}), tags)
	run := g.Start(t.Context(), pipeline.Options{})
	pusher, err := run.Pusher("cam")
	for i := 0; err == nil && i < warm+frames+20; i++ {
		err = pusher.Push(t.Context(), picture, pipeline.Stamp{})
	}
	if err != nil {
		t.Fatal(err)
	}
	pusher.Close()
	if err := run.Wait(); err != nil || after.Mallocs == 0 || after.Mallocs-before.Mallocs > frames/2 {
		t.Errorf("%d allocations in %d frames: %v", after.Mallocs-before.Mallocs, frames, err)
	}
}
