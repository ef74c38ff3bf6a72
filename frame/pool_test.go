package frame_test

import (
	"context"
	"errors"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

var tiny = frame.Format{Pixel: frame.Gray8, Size: image.Pt(2, 2)}

type countedOwner struct{ freed int }

func (o *countedOwner) Free() error {
	o.freed++
	return nil
}

func countedPool(t *testing.T, count int) (*frame.Pool, []*countedOwner) {
	var owners []*countedOwner
	pool, err := frame.NewPool(tiny, count, func(frame.Format) (frame.Buffer, error) {
		owners = append(owners, &countedOwner{})
		return frame.Buffer{Owner: owners[len(owners)-1]}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return pool, owners
}

func TestAPoolLendsEachBufferOnceAndFreesItOnce(t *testing.T) {
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		count := 1 + random.IntN(5)
		pool, owners := countedPool(t, count)
		var refs []*frame.Frame // one entry for each reference
		lent := func() map[*frame.Frame]bool {
			set := map[*frame.Frame]bool{}
			for _, f := range refs {
				set[f] = true
			}
			return set
		}
		for range 100 {
			switch choice, i := random.IntN(5), random.IntN(max(len(refs), 1)); {
			case choice < 2 || len(refs) == 0:
				f, err := pool.Get(impatient)
				if lent()[f] || (err == nil) != (len(lent()) < count) {
					t.Fatalf("seed %d: with %d of %d lent, Get gave %p, %v", seed, len(lent()), count, f, err)
				} else if err == nil {
					refs = append(refs, f)
				}
			case choice == 2:
				refs = append(refs, refs[i].Retain())
			default:
				refs[i].Release()
				refs = slices.Delete(refs, i, i+1)
			}
		}
		if err := pool.Close(); err != nil {
			t.Fatal(err)
		}
		for _, f := range refs {
			if f.Owner.(*countedOwner).freed != 0 {
				t.Fatalf("seed %d: a lent buffer was freed", seed)
			}
			f.Release()
		}
		if slices.ContainsFunc(owners, func(o *countedOwner) bool { return o.freed != 1 }) {
			t.Fatalf("seed %d: a buffer was not freed exactly once", seed)
		}
	}
}

func TestClosingAPoolWakesItsWaiters(t *testing.T) {
	pool, _ := countedPool(t, 1)
	held, _ := pool.Get(t.Context())
	defer held.Release()
	woken := make(chan error)
	go func() {
		_, err := pool.Get(t.Context())
		woken <- err
	}()
	if err := errors.Join(pool.Close(), <-woken); !errors.Is(err, frame.ErrPoolClosed) {
		t.Errorf("got %v", err)
	}
}

func TestAPoolThatCannotBeFilledFreesWhatItGot(t *testing.T) {
	first, full, calls := &countedOwner{}, errors.New("full"), 0
	_, err := frame.NewPool(tiny, 2, func(frame.Format) (frame.Buffer, error) {
		if calls++; calls > 1 {
			return frame.Buffer{}, full
		}
		return frame.Buffer{Owner: first}, nil
	})
	if !errors.Is(err, full) || first.freed != 1 {
		t.Errorf("got %v, and %d frees", err, first.freed)
	}
}

// The sizes follow from each format's definition, with chroma rounded up.
func TestSizesOfOddFrames(t *testing.T) {
	for pixel, want := range map[frame.Pixel]int{
		frame.Gray8: 15, frame.Gray16: 30, frame.RGB: 45, frame.BGRA: 60, frame.NV12: 15 + 12, frame.I420: 15 + 6 + 6,
		frame.YUY2: 36, frame.I422: 15 + 9 + 9, frame.I444: 45, frame.P010: 54, frame.I420P10: 54,
	} {
		if got := (frame.Format{Pixel: pixel, Size: image.Pt(5, 3)}).Bytes(); got != want {
			t.Errorf("%s 5x3 has %d bytes, want %d", pixel, got, want)
		}
	}
}
