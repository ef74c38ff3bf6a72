package cuda

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

//go:embed testdata/motion.py
var motionScript string

// stagedScene is a film of a textured wall, with white squares in front of it.
type stagedScene struct {
	size    image.Point
	frames  int
	shake   int                         // the most pixels that the wall is off, sideways
	noise   float64                     // its standard deviation
	light   func(n, x int) float64      // nil for 1
	squares func(int) []image.Rectangle // nil for none
}

func (s stagedScene) film() (all []rig.Picture) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range s.frames {
		p := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: s.size})
		off := random.IntN(s.shake + 1)
		var squares []image.Rectangle
		if s.squares != nil {
			squares = s.squares(n)
		}
		for i := range p.Planes[0] {
			at := image.Pt(i%s.size.X, i/s.size.X)
			v := float64(40 + ((at.X+off)/11*37+at.Y/7*23)%90)
			if slices.ContainsFunc(squares, at.In) {
				v = 250
			}
			if s.light != nil {
				v *= s.light(n, at.X)
			}
			p.Planes[0][i] = byte(min(max(v+s.noise*random.NormFloat64()+0.5, 0), 255))
		}
		all = append(all, p)
	}
	return all
}

// twoSquares are 24 and 12 pixels wide, on whole cells. They come in with the second frame.
func twoSquares(n int) []image.Rectangle {
	return []image.Rectangle{image.Rect(4, 8, 28, 32).Add(image.Pt(4*n, 0)), image.Rect(140, 48, 152, 60).Add(image.Pt(-8*n, 4*n))}[:min(2*n, 2)]
}

// watch runs a film through some stages, the last of which reads the given memory.
func watch(t *testing.T, b pipeline.Backend, m frame.Memory, source rig.Source, stages ...pipeline.Operator) (got []rig.Picture, stats pipeline.Stats) {
	g := &pipeline.Graph{Backend: b}
	last := g.Add("cam", source)
	for i, op := range stages {
		last = g.Add(fmt.Sprint("op", i), op, last.In(m))
	}
	g.Add("sink", rig.Collect(&got), last)
	if stats = rig.Run(t, g); len(got) != len(source.Pictures) {
		t.Fatalf("got %d frames of %d", len(got), len(source.Pictures))
	}
	return got, stats
}

func sortedBoxes(p rig.Picture) (all []frame.Box) {
	for _, d := range p.Results.Detections {
		all = append(all, d.Box)
	}
	slices.SortFunc(all, func(a, b frame.Box) int { return slices.Compare(a[:], b[:]) })
	return all
}

func expectSquares(t *testing.T, what string, got []rig.Picture, count int) {
	t.Helper()
	for n, p := range got {
		var want []frame.Box
		for _, r := range twoSquares(n)[:min(2*n, count)] {
			want = append(want, frame.Box{float64(r.Min.X) - 0.5, float64(r.Min.Y) - 0.5, float64(r.Max.X) - 0.5, float64(r.Max.Y) - 0.5})
		}
		if !slices.EqualFunc(p.Results.Detections, want, func(d frame.Detection, b frame.Box) bool {
			return d.Label == "motion" && slices.EqualFunc(d.Box[:], b[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-6 })
		}) {
			t.Errorf("%s, frame %d: got %v, want %v", what, n, p.Results.Detections, want)
		}
	}
}

var squaresScene = stagedScene{size: image.Pt(163, 121), frames: 8, noise: 3, squares: twoSquares}

func TestMotionPassesItsInputOn(t *testing.T) {
	film := squaresScene.film()
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, m := range rig.Memories {
			got, stats := watch(t, b, m, rig.Source{Pictures: film}, Motion{})
			expectSquares(t, m.String(), got, 2)
			for n, p := range got {
				compare(t, m.String(), p, numbers(film[n]), 0)
			}
			for _, e := range stats.Edges {
				if b == pipeline.CPU && e.Copies != 0 {
					t.Errorf("%s to %s copies: %s", e.From, e.To, e.Note)
				}
			}
		}
	})
}

func TestMotionReadsEveryFormatAsItIs(t *testing.T) {
	gray := squaresScene.film()
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for p := frame.RGB; p <= frame.BGRX; p++ {
			var film []rig.Picture
			for n, from := range gray {
				to := noise(p, from.Format.Size, n) // so that chroma and alpha flicker
				to.Format.Color = noise(p, image.Pt(1, 1), int(p)).Format.Color
				rowBytes, _ := to.Format.Plane(0)
				for i, v := range from.Planes[0] {
					pixel := to.Planes[0][i/squaresScene.size.X*rowBytes+i%squaresScene.size.X*(rowBytes/squaresScene.size.X):]
					switch p {
					case frame.UYVY, frame.P010, frame.Gray16:
						pixel[1] = v
					case frame.I420P10:
						pixel[0], pixel[1] = v<<2, v>>6
					case frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.RGBX, frame.BGRX:
						pixel[0], pixel[1], pixel[2] = v, v, v
					default:
						pixel[0] = v
					}
				}
				film = append(film, to)
			}
			got, _ := watch(t, b, frame.AutoMemory, rig.Source{Pictures: film}, Motion{})
			expectSquares(t, p.String(), got, 2)
			compare(t, p.String(), got[3], numbers(film[3]), 0)
		}
	})
}

func TestMotionMeasuresInPixelsOfTheSource(t *testing.T) {
	source := rig.Source{Pictures: squaresScene.film()}
	for _, scale := range []int{1, 2} {
		for minArea, count := range map[int]int{144: 2, 145: 1, 576: 1, 577: 0} {
			got, _ := watch(t, pipeline.CPU, frame.AutoMemory, source, Resize{Size: squaresScene.size.Mul(scale), Filter: Nearest}, Motion{MinArea: minArea})
			expectSquares(t, fmt.Sprintf("min_area %d at %d times the size", minArea, scale), got, count)
		}
	}
}

func TestMotionIsQuietWhenNothingMoves(t *testing.T) {
	from10 := func(light func(x int) float64) func(n, x int) float64 {
		return func(n, x int) float64 {
			if n < 10 {
				return 1
			}
			return light(x)
		}
	}
	lamp := func(x int) float64 { return 1 + 1.5*float64(x/130) }
	for name, c := range map[string]struct {
		stagedScene
		loud int // frames from the tenth on that must have a box
	}{
		"little noise":     {stagedScene{noise: 2}, 0},
		"much noise":       {stagedScene{noise: 25}, 0},
		"noise at night":   {stagedScene{noise: 8, light: func(int, int) float64 { return 0.03 }}, 0},
		"a little lighter": {stagedScene{noise: 2, light: from10(func(int) float64 { return 1.13 })}, 0},
		"lights on":        {stagedScene{noise: 2, light: from10(func(int) float64 { return 2.5 })}, 0},
		"lights off":       {stagedScene{noise: 2, light: from10(func(int) float64 { return 0.1 })}, 0},
		"a quick dusk":     {stagedScene{noise: 2, light: func(n, _ int) float64 { return 1.8 - float64(n)/40 }}, 0},
		"a shaking camera": {stagedScene{noise: 2, shake: 3}, 0},
		"one lamp":         {stagedScene{noise: 2, light: from10(lamp)}, 30},
	} {
		c.size, c.frames = image.Pt(160, 120), 50
		got, _ := watch(t, pipeline.CPU, frame.AutoMemory, rig.Source{Pictures: c.film()}, Motion{})
		for n, p := range got {
			if loud := n >= 10 && n < 10+c.loud; p.Results.Empty() == loud && (c.loud == 0 || n != 10+c.loud) {
				t.Errorf("%s, frame %d: got %v", name, n, p.Results.Detections)
			}
		}
	}
}

func TestMotionTakesFramesSmallerThanACell(t *testing.T) {
	var rivals []rival
	for i, size := range awkward {
		rivals = append(rivals, rival{trial{op: Motion{Output: MotionMask}, in: noise(frame.Gray8, size, i)}, "picture * 0", 0})
	}
	suite(t, 0, rivals)
}

func runOpenCV(t *testing.T, script string, args ...any) []byte {
	const python = "/usr/bin/python3"
	if err := exec.CommandContext(t.Context(), python, "-c", "import importlib.util as u; exit(not u.find_spec('cv2'))").Run(); err != nil {
		testkit.Skip(t, "tool", "python3-opencv: "+err.Error())
	}
	line := []string{"-c", script}
	for _, arg := range args {
		line = append(line, fmt.Sprint(arg))
	}
	return testkit.Tool(t, python, line...)
}

// watchBesideOpenCV returns the masks of a film, which with their boxes must be those of the model in OpenCV.
func watchBesideOpenCV(t *testing.T, film []rig.Picture, fps float64, minArea int) []rig.Picture {
	var masks []byte
	var boxes [][]frame.Box
	for _, p := range film {
		masks = append(masks, p.Planes[0]...)
	}
	path, size := filepath.Join(t.TempDir(), "film"), film[0].Format.Size
	err := os.WriteFile(path, masks, 0o600)
	if err == nil {
		err = json.Unmarshal(runOpenCV(t, motionScript, path, size.X, size.Y, fps, minArea), &boxes)
	}
	if err == nil {
		masks, err = os.ReadFile(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, _ := watch(t, pipeline.CPU, frame.AutoMemory, rig.Source{Pictures: film, FPS: fps}, Motion{MinArea: minArea, Output: MotionMask})
	for n, p := range got {
		if !bytes.Equal(p.Planes[0], masks[n*size.X*size.Y:][:size.X*size.Y]) || !slices.Equal(sortedBoxes(p), boxes[n]) {
			t.Fatalf("%v, frame %d: the masks differ, or %v and OpenCV's %v", size, n, sortedBoxes(p), boxes[n])
		}
	}
	if count := len(slices.Concat(boxes...)); count < len(film)/4 {
		t.Errorf("%v: only %d boxes were compared", size, count)
	}
	return got
}

// crowd has boxes that drift, stop, meet and leave the frame, while the light swells.
func crowd(size image.Point, frames int) []rig.Picture {
	return stagedScene{size, frames, 1, 4, func(n, _ int) float64 { return 1 + float64(n%25)/100 }, func(n int) (all []image.Rectangle) {
		random := rand.New(rand.NewPCG(3, 4))
		for i := range 14 {
			at := image.Pt(random.IntN(size.X), random.IntN(size.Y)).Add(image.Pt(random.IntN(13)-6, random.IntN(5)-2).Mul(min(n, 5*i)))
			all = append(all, image.Rectangle{at, at.Add(image.Pt(3+random.IntN(size.X/9), 3+random.IntN(size.Y/6)))})
		}
		return all
	}}.film()
}

var crowdSizes = map[image.Point]int{{203, 122}: 45, {1290, 67}: 6, {2601, 70}: 5} // a size for each side of a cell, with its frames

func TestMotionMatchesOpenCV(t *testing.T) {
	for size, frames := range crowdSizes {
		watchBesideOpenCV(t, crowd(size, frames), 30, 40)
	}
}

// The camera shakes, and a white car makes it halve its exposure. The times are model-labelled.
func TestMotionSeesACarAndNotTheEmptyRoad(t *testing.T) {
	const fps, decode = 12.5, `import cv2, sys
video = cv2.VideoCapture(sys.argv[1])
for _ in range(170): sys.stdout.buffer.write(cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY))`
	f := frame.Format{Pixel: frame.Gray8, Size: image.Pt(768, 432)}
	var film []rig.Picture
	for data := range slices.Chunk(runOpenCV(t, decode, testkit.Shared(t, "video/car-detection.mp4")), f.Bytes()) {
		film = append(film, rig.Picture{Format: f, Planes: [][]byte{data}})
	}
	for n, p := range watchBesideOpenCV(t, film, fps, 166) {
		seconds := float64(n) / fps
		car, empty := seconds > 4.6 && seconds < 8.2, seconds < 4 || seconds > 10.5
		if found := p.Results.Detections; car && len(found) == 0 || empty && len(found) > 0 {
			t.Errorf("at %.2f s: got %v", seconds, found)
		}
	}
}

func TestMotionIsTheSameOnBothBackends(t *testing.T) {
	rig.NeedGPU(t)
	for size, frames := range crowdSizes {
		source, op := rig.Source{Pictures: crowd(size, frames)}, Motion{MinArea: 40, Output: MotionMask}
		want, _ := watch(t, pipeline.CPU, frame.AutoMemory, source, op)
		got, _ := watch(t, pipeline.CUDA, frame.AutoMemory, source, op)
		for n, p := range got {
			if !bytes.Equal(p.Planes[0], want[n].Planes[0]) || !slices.Equal(p.Results.Detections, want[n].Results.Detections) {
				t.Fatalf("%v, frame %d: the masks differ, or %v and the CPU's %v", size, n, p.Results, want[n].Results)
			}
		}
	}
}
