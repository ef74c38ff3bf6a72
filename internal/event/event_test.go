package event

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

const tick = 100 * time.Millisecond

// clips collects the numbers of each clip's items.
type clips struct {
	got         [][]int
	open, short bool
}

func (c *clips) Begin(short bool) error {
	if c.open {
		panic("a clip begins within another")
	}
	c.got, c.open, c.short = append(c.got, nil), true, c.short || short
	return nil
}

func (c *clips) Write(n int) error {
	if !c.open {
		panic("an item outside a clip")
	}
	c.got[len(c.got)-1] = append(c.got[len(c.got)-1], n)
	return nil
}

func (c *clips) End() error { c.open = false; return nil }

// rig has an item at every tick, and a key at every tenth. Its clips return no errors.
type rig struct {
	clips
	cutter *Cutter[int]
}

func newRig(w Window) *rig {
	r := &rig{}
	r.cutter = NewCutter[int](w, &r.clips)
	return r
}

func (r *rig) add(from, to int) {
	for n := from; n <= to; n++ {
		_ = r.cutter.Add(Item[int]{Value: n, Time: time.Duration(n) * tick, Bytes: 1, Key: n%10 == 0})
	}
}

func (r *rig) judge(n int, found bool) { _ = r.cutter.Judge(time.Duration(n)*tick, found) }

func (r *rig) expect(t *testing.T, open bool, spans ...[2]int) {
	t.Helper()
	var want [][]int
	for i, s := range spans {
		want = append(want, nil)
		for n := s[0]; n <= s[1]; n++ {
			want[i] = append(want[i], n)
		}
	}
	if !reflect.DeepEqual(r.got, want) || r.open != open {
		t.Fatalf("the clips are %v (open: %v), want %v", r.got, r.open, spans)
	}
}

func TestTheClipsAreTheSameWhicheverInputIsAhead(t *testing.T) {
	const items = 200
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, after, every := random.IntN(25), random.IntN(25), 1+random.IntN(4)
		found, want, last := map[int]bool{}, [][2]int(nil), 0
		for n := 0; n < items; n += every {
			if found[n] = random.IntN(20) == 0 || found[n-every] && random.IntN(3) > 0; !found[n] {
				continue
			}
			if want == nil || n > last+after && !found[n-every] {
				want = append(want, [2]int{max(n-before, 0) / 10 * 10})
			}
			want[len(want)-1][1], last = min(n+after, items-1), n
		}
		r, bias := newRig(Window{Before: time.Duration(before) * tick, After: time.Duration(after) * tick, Limit: items}), random.IntN(11)
		for item, judged := 0, 0; item < items || judged < items; {
			if judged >= items || item < items && random.IntN(10) < bias {
				r.add(item, item)
				item++
			} else {
				r.judge(judged, found[judged])
				judged += every
			}
		}
		_ = r.cutter.Close()
		r.expect(t, false, want...)
	}
}

func TestAClipIsWrittenAtOnceAndEndsWithoutItsLiveTrigger(t *testing.T) {
	r := newRig(Window{Before: 5 * tick, After: 10 * tick, Patience: 30 * tick, Limit: 1000})
	r.add(0, 27)
	r.judge(26, true)
	r.expect(t, true, [2]int{20, 27})
	r.add(28, 30)
	r.expect(t, true, [2]int{20, 30})
	r.add(31, 500)
	r.expect(t, false, [2]int{20, 36})
	if held := r.cutter.ring.len(); held > 45 {
		t.Errorf("%d items are held", held)
	}
}

func TestASilentStreamEndsItsClipAndLeavesNoEventsBehind(t *testing.T) {
	r := newRig(Window{Before: 5 * tick, After: 2 * tick, Patience: 30 * tick, Limit: 1000})
	r.add(0, 27)
	for n := 26; n < 1000; n++ {
		r.judge(n, n%10 == 6)
	}
	r.expect(t, false, [2]int{20, 27})
	if len(r.cutter.events) > 4 {
		t.Errorf("%d events are held", len(r.cutter.events))
	}
}

func TestTheLimitShortensAClipAndSaysSo(t *testing.T) {
	r := newRig(Window{Before: 100 * tick, After: 50 * tick, Limit: 25})
	r.add(0, 99)
	r.judge(99, true)
	r.add(100, 200)
	r.expect(t, false, [2]int{80, 149})
	if !r.short || r.cutter.ring.bytes > 25 {
		t.Errorf("short is %v, and %d bytes are held", r.short, r.cutter.ring.bytes)
	}
}

func TestWaitingForAnEventAllocatesNothing(t *testing.T) {
	r, n := newRig(Window{Before: 50 * tick, Limit: 1000}), 0
	if allocs := testing.AllocsPerRun(1, func() {
		for range 1000 {
			r.add(n, n)
			r.judge(n, false)
			n++
		}
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}
