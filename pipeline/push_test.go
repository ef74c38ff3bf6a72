package pipeline_test

import (
	"context"
	"errors"
	"image"
	"image/color"
	"image/color/palette"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func startInlet(t *testing.T, in pipeline.Inlet, sink pipeline.Sink) (*pipeline.Run, *pipeline.Pusher) {
	t.Helper()
	g := pipeline.New()
	g.Add("end", sink, g.Add("in", in))
	r := g.Start(t.Context(), pipeline.Options{})
	p, err := r.Pusher("in")
	succeed(t, err)
	return r, p
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failWith(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q", err, part)
	}
}

func loanOf(level byte, done func()) pipeline.Loan {
	l := pipeline.Loan{Format: frame.Format{Pixel: frame.Gray8, Size: image.Pt(1, 1)}, Done: done}
	l.Planes[0].Data = []byte{level}
	return l
}

func TestPushedImagesComeOutAsTheyWentIn(t *testing.T) {
	random, box := rand.NewChaCha8([32]byte{1}), image.Rect(0, 0, 13, 11)
	gray, gray16, straight, opaque := image.NewGray(box), image.NewGray16(box), image.NewNRGBA(box), image.NewRGBA(box)
	glassy, paletted := image.NewRGBA(box), image.NewPaletted(box, palette.Plan9)
	whole := []image.Image{gray, gray16, straight, opaque, glassy, paletted}
	planes := [][]byte{gray.Pix, gray16.Pix, straight.Pix, opaque.Pix, paletted.Pix}
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		img := image.NewYCbCr(box, ratio)
		whole, planes = append(whole, img), append(planes, img.Y, img.Cb, img.Cr)
	}
	for _, plane := range planes {
		_, _ = random.Read(plane) // it never fails
	}
	for i := range box.Dx() * box.Dy() {
		opaque.Pix[4*i+3] = 255
		glassy.Set(i%box.Dx(), i/box.Dx(), color.NRGBA{byte(i), 200, 40, 128})
	}
	var sent, got []image.Image
	for _, img := range whole {
		for _, part := range []image.Rectangle{box, image.Rect(2, 4, 9, 11), image.Rect(3, 1, 13, 10)} {
			sent = append(sent, img.(interface {
				SubImage(image.Rectangle) image.Image
			}).SubImage(part))
		}
	}
	r, p := startInlet(t, pipeline.Inlet{}, func(_ context.Context, f *frame.Frame) error {
		img, err := f.Image()
		got = append(got, img)
		return err
	})
	for _, img := range sent {
		succeed(t, p.Push(t.Context(), img, pipeline.Stamp{}))
	}
	p.Close()
	if succeed(t, r.Wait()); r.Stats().Stages["in"].Copies != uint64(len(sent)) {
		t.Errorf("%d images make %+v", len(sent), r.Stats().Stages["in"])
	}
	for i, img := range sent {
		at, size := img.Bounds().Min, img.Bounds().Size()
		for j := range size.X * size.Y {
			want, have := img.At(at.X+j%size.X, at.Y+j/size.X), got[i].At(j%size.X, j/size.X)
			if got[i].Bounds().Size() != size || distance(want, have) > 0x180 {
				t.Fatalf("%T %v: pixel %d is %v, want %v", img, img.Bounds(), j, have, want)
			}
		}
	}
}

func distance(a, b color.Color) (most uint32) {
	ar, ag, ab, aa := a.RGBA()
	br, bg, bb, ba := b.RGBA()
	for _, pair := range [][2]uint32{{ar, br}, {ag, bg}, {ab, bb}, {aa, ba}} {
		most = max(most, max(pair[0], pair[1])-min(pair[0], pair[1]))
	}
	return most
}

func TestALoanIsReadInPlaceAndIsDoneOnlyAfterwards(t *testing.T) {
	idle, seen := make(chan struct{}, 1), 0
	loan := loanOf(0, func() { idle <- struct{}{} })
	r, p := startInlet(t, pipeline.Inlet{}, func(_ context.Context, f *frame.Frame) error {
		if seen++; &f.Row(0, 0)[0] != &loan.Planes[0].Data[0] || f.Row(0, 0)[0] != byte(f.Seq) || len(idle) > 0 {
			return errors.New("the pixels were copied, or given back early")
		}
		return nil
	})
	for i := range 200 {
		loan.Planes[0].Data[0] = byte(i)
		succeed(t, p.Lend(t.Context(), loan, pipeline.Stamp{}))
		<-idle
	}
	p.Close()
	if succeed(t, r.Wait()); seen != 200 || r.Stats().Stages["in"].Copies != 0 {
		t.Errorf("%d frames, and %+v", seen, r.Stats())
	}
}

func TestOnlyALiveInletDropsAndOnlyAnotherWaits(t *testing.T) {
	for _, live := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var got []byte
			r, p := startInlet(t, pipeline.Inlet{Live: live}, func(_ context.Context, f *frame.Frame) error {
				time.Sleep(time.Second)
				got = append(got, f.Row(0, 0)[0])
				return nil
			})
			start := time.Now()
			for i := range byte(20) {
				succeed(t, p.Lend(t.Context(), loanOf(i, nil), pipeline.Stamp{}))
			}
			waited := time.Since(start)
			p.Close()
			succeed(t, r.Wait())
			lost := int(*r.Stats().Stages["in"].DriverDropped + r.Stats().Edges[0].Dropped)
			if (waited == 0) != live || (lost > 0) != live || len(got)+lost != 20 || got[len(got)-1] != 19 || !slices.IsSorted(got) {
				t.Errorf("live %v: waited %v, lost %d and got %v", live, waited, lost, got)
			}
		})
	}
}

func TestEveryLoanIsDoneOnceHoweverARunEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		ending, after, live := round%4, random.Uint64N(6), random.IntN(2) == 0
		reached := make(chan struct{})
		reach := sync.OnceFunc(func() { close(reached) })
		g := pipeline.New()
		g.Add("end", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
			if f.Seq >= after {
				if reach(); ending == 0 {
					return errors.New("broken")
				}
			}
			return nil
		}), g.Add("in", &pipeline.Inlet{Live: live}))
		ctx, cancel := context.WithCancel(t.Context())
		r := g.Start(ctx, pipeline.Options{})
		p, err := r.Pusher("in")
		succeed(t, err)
		var out, taken atomic.Int64
		var pushers sync.WaitGroup
		for range 3 {
			pushers.Go(func() {
				var err error
				for ; err == nil; time.Sleep(time.Microsecond) {
					out.Add(1)
					if err = p.Lend(t.Context(), loanOf(0, func() { out.Add(-1) }), pipeline.Stamp{}); err == nil {
						taken.Add(1)
					}
				}
				if !errors.Is(err, pipeline.ErrEnded) {
					t.Error(err)
				}
			})
		}
		<-reached
		[]func(){func() {}, cancel, r.Stop, p.Close}[ending]()
		err = r.Wait()
		pushers.Wait()
		cancel()
		arrived := int64(r.Stats().Stages["end"].Frames)
		if out.Load() != 0 || (err != nil) != (ending < 2) || !live && err == nil && arrived != taken.Load() {
			t.Fatalf("round %d: %v, with %d loans out, and %d of %d frames", round, err, out.Load(), arrived, taken.Load())
		}
	}
}

func TestPushedFramesCarryTimesAndACamera(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []rig.Picture
		camera := &frame.Camera{Size: image.Pt(8, 4), K: frame.Matrix{{10, 0, 3.5}, {0, 10, 1.5}, {0, 0, 1}}}
		r, p := startInlet(t, pipeline.Inlet{Camera: camera}, rig.Collect(&got))
		img, start := image.NewGray(image.Rect(0, 0, 4, 2)), time.Now()
		for _, at := range []pipeline.Stamp{{Captured: start.Add(-70 * ms)}, {Captured: start.Add(-30 * ms)}, {}, {Time: time.Second}} {
			succeed(t, p.Push(t.Context(), img, at))
		}
		failWith(t, p.Push(t.Context(), img, pipeline.Stamp{Time: time.Second}), "in: the frame's Time is 1s, and that of the one before was 1s")
		p.Close()
		succeed(t, r.Wait())
		for i, want := range [][2]time.Duration{{0, 70 * ms}, {40 * ms, 30 * ms}, {70 * ms, 0}, {time.Second, 0}} {
			if got[i].Time != want[0] || start.Sub(got[i].Captured) != want[1] {
				t.Errorf("frame %d has %+v, want %v", i, got[i].Meta, want)
			}
		}
		if c := got[0].View.Camera; c.K != (frame.Matrix{{5, 0, 1.5}, {0, 5, 0.5}, {0, 0, 1}}) || c.R != frame.Identity() {
			t.Errorf("the camera at half the size is %+v", c)
		}
	})
}

func TestAWrongFrameIsRefusedAndTheRunGoesOn(t *testing.T) {
	var got []rig.Picture
	r, p := startInlet(t, pipeline.Inlet{}, rig.Collect(&got))
	for want, spoil := range map[string]func(l *pipeline.Loan){
		"needs a Pixel":          func(l *pipeline.Loan) { l.Format.Pixel = 200 },
		"is 0x1":                 func(l *pipeline.Loan) { l.Format.Size.X = 0 },
		"1 bytes of Data, and":   func(l *pipeline.Loan) { l.Format.Size.Y = 2 },
		"has a Pitch of -1":      func(l *pipeline.Loan) { l.Planes[0].Pitch = -1 },
		"plane 1 of nv12 1x1":    func(l *pipeline.Loan) { l.Format.Pixel = frame.NV12 },
		"a tensor needs":         func(l *pipeline.Loan) { l.Format.Pixel = frame.Tensor },
		"this run has no GPU":    func(l *pipeline.Loan) { l.Memory = pipeline.DeviceMemory },
		"managed memory cannot ": func(l *pipeline.Loan) { l.Memory = pipeline.Managed },
	} {
		done := 0
		l := loanOf(0, func() { done++ })
		spoil(&l)
		if failWith(t, p.Lend(t.Context(), l, pipeline.Stamp{}), want); done != 1 {
			t.Errorf("%s: done %d times", want, done)
		}
	}
	failWith(t, p.Push(t.Context(), nil, pipeline.Stamp{}), "the image is nil")
	failWith(t, p.Push(t.Context(), image.Black, pipeline.Stamp{}), "each side must be")
	succeed(t, p.Lend(t.Context(), loanOf(7, nil), pipeline.Stamp{}))
	succeed(t, p.Push(t.Context(), image.NewGray(image.Rect(0, 0, 1, 1)), pipeline.Stamp{}))
	p.Close()
	if succeed(t, r.Wait()); len(got) != 2 || got[0].Planes[0][0] != 7 || r.Stats().Stages["in"].Copies != 1 {
		t.Errorf("got %v, and %+v", got, r.Stats())
	}
}

func TestPushingAllocatesNothing(t *testing.T) {
	r, p := startInlet(t, pipeline.Inlet{}, func(context.Context, *frame.Frame) error { return nil })
	img, loan := image.NewGray(image.Rect(0, 0, 1, 1)), loanOf(0, func() {})
	for _, push := range []func() error{
		func() error { return p.Push(t.Context(), img, pipeline.Stamp{}) },
		func() error { return p.Lend(t.Context(), loan, pipeline.Stamp{}) },
	} {
		if n := testing.AllocsPerRun(2000, func() { _ = push() }); n > 0 { // the count below shows a failure
			t.Errorf("%v allocations a frame", n)
		}
	}
	p.Close()
	if succeed(t, r.Wait()); r.Stats().Stages["end"].Frames != 4002 {
		t.Error(r.Stats())
	}
}

type (
	renamedInlet struct{ pipeline.Inlet }
	wrongBound   struct {
		pipeline.Sink
		Level int `key:"level" max:"high"`
	}
	takenKey struct {
		pipeline.Sink
		From int `key:"from"`
	}
)

func TestALoadedGraphIsReachedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	succeed(t, os.WriteFile(path, []byte("stages:\n  cam: {type: inlet, fps: 50}\n  end: {type: sink, from: cam}\n"), 0o600))
	types := []pipeline.Stage{pipeline.Inlet{}, rig.Collect(nil)}
	g, err := pipeline.Load(path, types)
	succeed(t, err)
	if g.Stage("cam").(pipeline.Inlet).FPS != 50 || g.Stage("other") != nil {
		t.Error(g.Stage("cam"), g.Stage("other"))
	}
	failWith(t, g.Replace("edn", nil), `there is no stage "edn"; did you mean "end"?`)
	_, err = g.Plan(t.Context(), nil)
	failWith(t, err, "p.yaml:2:3: cam: its format is unknown until a frame is pushed")

	var got []rig.Picture
	succeed(t, g.Replace("end", rig.Collect(&got)))
	r := g.Start(t.Context(), pipeline.Options{Frames: 2})
	_, err = r.Pusher("end")
	failWith(t, err, `"end" is no Inlet`)
	p, err := r.Pusher("cam")
	for err == nil {
		err = p.Lend(t.Context(), loanOf(0, nil), pipeline.Stamp{})
	}
	if succeed(t, r.Wait()); !errors.Is(err, pipeline.ErrEnded) || len(got) != 2 || got[1].Time != 20*ms {
		t.Error(err, got)
	}

	succeed(t, g.Replace("cam", pipeline.Inlet{Camera: &frame.Camera{}}))
	_, err = g.Start(t.Context(), pipeline.Options{}).Pusher("cam")
	failWith(t, err, "p.yaml:2:3: cam: its Camera needs a Size")

	for want, wrong := range map[string]pipeline.Stage{`both have the Type "inlet"`: renamedInlet{}, `the bound "high"`: wrongBound{}, `the key "from" is taken`: takenKey{}, "is nil": nil} {
		_, err := pipeline.Load(path, []pipeline.Stage{pipeline.Inlet{}, wrong})
		failWith(t, err, want)
	}
}
