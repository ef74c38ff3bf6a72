package sampler

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
)

// recording is a stream that keeps a launch, for a test to run as it likes.
type recording struct {
	frame.Stream
	args []byte
	rows int
}

func (r *recording) Launch(_ frame.Function, shape frame.Shape, args []byte) error {
	r.args, r.rows = bytes.Clone(args), shape.Work.Y
	return nil
}

func record(t testing.TB, j Job, to, from *frame.Frame) *recording {
	d, err := device.Open(false)
	must(t, err)
	l, err := j.Load(d)
	must(t, err)
	r := &recording{}
	must(t, l.Launch(r, to, from))
	must(t, d.Close())
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guarded returns a frame of random bytes among pages that fault. Either every row ends at
// one, or every row starts at one, or the rows are closely and oddly spaced, and the last ends at one.
func guarded(t *testing.T, f frame.Format, r *rand.Rand) *frame.Frame {
	page, out := unix.Getpagesize(), &frame.Frame{Format: f}
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		way, pitch := r.IntN(3), rowBytes+r.IntN(6)
		runs, runBytes := rows, rowBytes
		if way == 2 {
			runs, runBytes = 1, (rows-1)*pitch+rowBytes
		}
		open := (runBytes + page - 1) / page * page
		memory, err := unix.Mmap(-1, 0, page+runs*(open+page), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
		must(t, err)
		t.Cleanup(func() { must(t, unix.Munmap(memory)) })
		noise := rand.NewChaCha8([32]byte{byte(r.Uint32())})
		for run := range runs {
			pages := memory[page+run*(open+page):][:open]
			must(t, unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE))
			_, _ = noise.Read(pages) // it never fails
		}
		start := page + open - runBytes
		if way == 1 {
			start = page
		}
		if way != 2 {
			pitch = open + page
		}
		out.Planes[i] = frame.Plane{Data: memory[start:][:(rows-1)*pitch+rowBytes], Pitch: pitch}
	}
	return out
}

// contents copies out a frame's rows, and up to 5 bytes of padding after each.
func contents(f *frame.Frame) (samples, padding []byte) {
	for i := range f.Format.Pixel.Planes() {
		rowBytes, rows := f.Format.Plane(i)
		p := f.Planes[i]
		for y := range rows {
			row := p.Data[y*p.Pitch:]
			samples = append(samples, row[:rowBytes]...)
			if y < rows-1 && p.Pitch-rowBytes <= 5 {
				padding = append(padding, row[rowBytes:p.Pitch]...)
			}
		}
	}
	return samples, padding
}

func randomFormat(r *rand.Rand, p frame.Pixel, size image.Point) frame.Format {
	f := frame.Format{Pixel: p, Size: size}
	if p.IsYUV() {
		f.Color = frame.Color{Matrix: frame.ColorMatrix(1 + r.IntN(3)), Range: frame.ColorRange(1 + r.IntN(2))}
	}
	if p == frame.Tensor {
		f.Tensor = frame.TensorLayout{Channels: 3}
		if r.IntN(2) == 0 {
			f.Tensor = frame.TensorLayout{Channels: 1 + 2*r.IntN(2), Layout: frame.Layout(r.IntN(2)), DType: frame.DType(r.IntN(3))}
		}
	}
	return f
}

// randomSize is mostly small, and now and then wider than every strip.
func randomSize(r *rand.Rand, least image.Point) image.Point {
	if r.IntN(12) == 0 {
		return least.Add(image.Pt(r.IntN(4300), r.IntN(5)))
	}
	return least.Add(image.Pt(r.IntN(150), r.IntN(24)))
}

// randomPart is mostly the whole of a size.
func randomPart(r *rand.Rand, size, least image.Point) image.Rectangle {
	if r.IntN(3) > 0 {
		return image.Rectangle{Max: size}
	}
	end := least.Add(image.Pt(r.IntN(size.X-least.X+1), r.IntN(size.Y-least.Y+1)))
	return image.Rectangle{Min: image.Pt(r.IntN(end.X), r.IntN(end.Y)), Max: end}
}

// randomWarp turns far enough to show black, and to put some rays behind the camera.
func randomWarp(r *rand.Rand, size image.Point) Map {
	focal, cx, cy := 0.6*float64(size.X), float64(size.X)/2, float64(size.Y)/2
	c := &frame.Camera{
		Size: size, Lens: frame.Lens(r.IntN(4)), K: frame.Matrix{{focal, 0, cx}, {0, focal, cy}, {0, 0, 1}},
		D: [8]float64{r.Float64() - 0.5, 0.07, 0.002, -0.001, 0.01},
	}
	if c.Lens == frame.Rational {
		c.D[5], c.D[6] = 0.1, 0.02
	}
	sin, cos := math.Sincos(1.2 * math.Pow(2*r.Float64()-1, 3))
	toRay, _ := c.K.Inverse()
	return Warp(frame.Step{Matrix: frame.Matrix{{cos, 0, sin}, {0, 1, 0}, {-sin, 0, cos}}.Mul(toRay), Lens: c}, size, size)
}

// randomJob also reports whether the vector code has to take the job.
func randomJob(r *rand.Rand) (j Job, tuned bool) {
	targets := []frame.Pixel{frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.Gray8, frame.Gray16, frame.NV12, frame.I420, frame.Tensor, frame.Tensor}
	one, least := image.Pt(1, 1), image.Pt(32, 4)
	if tuned = r.IntN(6) > 0; !tuned {
		least = one
	}
	from, to := randomSize(r, least), randomSize(r, one)
	filter := Bilinear
	kind := r.IntN(8)
	if kind < 4 {
		filter = Nearest + Filter(kind)
	}
	part, window := randomPart(r, from, least), randomPart(r, to, one)
	scale := Scale(part, window, filter)
	if filter == Area && part.Dx() > 300*window.Dx() {
		tuned = false
	}
	switch kind {
	case 0, 1, 2, 3:
		j.Map = scale
	case 4, 5:
		to = from
	case 6:
		j.Map, to = randomWarp(r, from), from
		if tilt := (frame.Step{Matrix: frame.Matrix{{0.9, 0.2, -3}, {-0.01, 1, 2}, {r.Float64() / 1000, -r.Float64() / 10, 1}}}); r.IntN(3) == 0 {
			j.Map = Warp(tilt, from, to)
		} else if r.IntN(2) == 0 {
			j.Map, _ = j.Map.then(Warp(tilt, from, to), image.Rectangle{Max: from})
		}
	default:
		j.Map, _ = randomWarp(r, from).then(scale, image.Rectangle{Max: from})
	}
	j.From = randomFormat(r, frame.Pixel(1+r.IntN(int(frame.Tensor)-1)), from)
	if kind == 5 && tuned && r.IntN(2) == 0 {
		j.From = frame.Format{Pixel: frame.Bayer(frame.RGGB+frame.BayerPattern(r.IntN(4)), 8+2*r.IntN(5)), Size: from}
		j.Raw = Raw{Black: r.IntN(2) * 16, Gains: [3]float64{1 + r.Float64(), 1, 1}, Gamma: float64(1 + r.IntN(2))}
	}
	j.To = randomFormat(r, targets[r.IntN(len(targets))], to)
	j.Numbers = Numbers{BGR: r.IntN(2) == 0, Scale: [3]float64{1, 0.9, 0.8}, Offset: [3]float64{1, 20, 70}}
	return j, j.Map.filter == Copy || tuned && pixels[j.From.Pixel].bits == 0
}

// levels decodes samples into levels of 255.
func levels(f frame.Format, samples []byte) (all []float64) {
	for size := 1; len(samples) > 0; samples = samples[size:] {
		v := float64(samples[0])
		switch {
		case f.Pixel == frame.Gray16:
			size, v = 2, float64(binary.LittleEndian.Uint16(samples))/257
		case f.Pixel == frame.Tensor && f.Tensor.DType == frame.Float32:
			size, v = 4, float64(math.Float32frombits(binary.LittleEndian.Uint32(samples)))
		case f.Pixel == frame.Tensor && f.Tensor.DType == frame.Float16: // positive and normal here
			bits := int(binary.LittleEndian.Uint16(samples))
			size, v = 2, math.Ldexp(float64(1024+bits%1024), bits/1024-25)
		}
		all = append(all, v)
	}
	return all
}

func TestVectorsAreUsedWhereTheCPUHasThem(t *testing.T) {
	if want := runtime.GOARCH == "arm64" || cpu.X86.HasAVX2 && cpu.X86.HasFMA; hasVectors != want {
		t.Errorf("hasVectors is %v, want %v", hasVectors, want)
	}
}

func TestTunedIsWithinALevelOfPlain(t *testing.T) {
	for seed := 0; seed < 4000 && !t.Failed(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(2, uint64(seed)))
			j, tuned := randomJob(r)
			from, got, want := guarded(t, j.From, r), guarded(t, j.To, r), guarded(t, j.To, r)
			what := fmt.Sprintf("%s to %s by %+v", j.From, j.To, j.Map)

			plain := record(t, j, want, from)
			j.cpuVariant().runPlain(plain.args, 0, plain.rows)

			_, paddingBefore := contents(got)
			launch := record(t, j, got, from)

			for end := launch.rows; end > 0; {
				first := r.IntN(end)
				if !tuned || !hasVectors {
					j.cpuVariant().run(launch.args, first, end)
				} else if !runTuned(launch.args, first, end) {
					t.Fatalf("%s was left to the plain source", what)
				}
				end = first
			}

			gotSamples, padding := contents(got)
			if !bytes.Equal(padding, paddingBefore) {
				t.Errorf("%s wrote between rows", what)
			}
			wantSamples, _ := contents(want)
			wantLevels := levels(j.To, wantSamples)
			for i, v := range levels(j.To, gotSamples) {
				if off := math.Abs(v - wantLevels[i]); off > 1 || math.IsNaN(off) {
					t.Fatalf("%s: number %d is %g, want %g", what, i, v, wantLevels[i])
				}
			}
		})
	}
}
