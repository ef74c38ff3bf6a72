package timeline

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// disk takes bytes while it has room.
type disk struct {
	mu   sync.Mutex
	data []byte
	room int
}

func (d *disk) Write(p []byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n = min(len(p), d.room); n < len(p) {
		err = syscall.ENOSPC
	}
	d.data, d.room = append(d.data, p[:n]...), d.room-n
	return n, err
}

func (d *disk) setRoom(room int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.room = room
}

func addSlices(w *Writer, from, to int) {
	track := w.Track(Stages, "cam")
	for i := from; i < to; i++ {
		w.Add(Event{Track: track, Name: `"work"`, At: time.Duration(i) * 1007, For: 903, Source: "cam", Seq: uint64(i)})
	}
}

func TestAnyNameAndTimeComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var out bytes.Buffer
	w := New(&out, time.Now(), nil)
	var want []Event
	for i := range 300 {
		name := []byte{'x'}
		for range random.IntN(6) {
			name = append(name, []string{`"`, `\`, "\n", "\x00", "é", "}", "😀", "\xff", `\u`}[random.IntN(9)]...)
		}
		e := Event{Track: w.Track(GPU, string(name)), Name: Quote(string(name)), Source: string(name), At: time.Duration(i)*time.Hour + time.Duration(random.IntN(1e9)), For: Shortest + time.Duration(random.IntN(1e9))}
		w.Add(e)
		want = append(want, e)
	}
	if missing, cause := w.Close(); missing != 0 || cause != nil {
		t.Fatal(missing, cause)
	}
	trace := testkit.ReadTrace(t, out.Bytes())
	if !trace.Whole || len(trace.Slices) != len(want) {
		t.Fatalf("whole: %v, with %d slices", trace.Whole, len(trace.Slices))
	}
	for i, s := range trace.Slices {
		name := strings.ReplaceAll(want[i].Source, "\xff", "\ufffd")
		if s.Name != name || s.Track != name || s.Args.Source != name || s.At != want[i].At || s.For != want[i].For {
			t.Errorf("got %+v, want %+v", *s, want[i])
		}
	}
}

func TestAFullDiskLeavesACountedGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood, later = 2*capacity + 500, 10
		d, warnings := &disk{room: 1000}, 0
		w := New(d, time.Now(), func(error) { warnings++ })
		addSlices(w, 0, flood)
		time.Sleep(time.Minute)
		d.setRoom(1 << 30)
		time.Sleep(time.Second)
		addSlices(w, flood, flood+later)
		missing, _ := w.Close()
		trace := testkit.ReadTrace(t, d.data)
		if missing < 500 || trace.LeftOut != int(missing) || len(trace.Slices)+trace.LeftOut != flood+later || !trace.Whole || warnings != 1 {
			t.Errorf("%d slices, %d left out, %d missing, whole: %v, %d warnings", len(trace.Slices), trace.LeftOut, missing, trace.Whole, warnings)
		}
		if last := trace.Slices[len(trace.Slices)-1].Args.Seq; last != flood+later-1 {
			t.Errorf("the last slice is number %d", last)
		}
	})
}

func TestADiskThatStaysFullKeepsWhatItTook(t *testing.T) {
	for room := 2; room < 700; room += 7 {
		synctest.Test(t, func(t *testing.T) {
			d := &disk{room: room}
			w := New(d, time.Now(), func(error) {})
			addSlices(w, 0, 20)
			time.Sleep(time.Second)
			missing, cause := w.Close()
			got, want := len(testkit.ReadTrace(t, d.data).Slices), bytes.Count(d.data, []byte("}}"))-2 // less the two names
			if missing != 20 || !errors.Is(cause, syscall.ENOSPC) || got != max(want, 0) {
				t.Errorf("room for %d: %d of %d slices; %d missing because of %v", room, got, want, missing, cause)
			}
		})
	}
}

func TestAStuckOutputHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		w := New(out, time.Now(), nil)
		start := time.Now()
		addSlices(w, 0, 3*capacity)
		if missing, cause := w.Close(); missing != 3*capacity || cause == nil || time.Since(start) != patience {
			t.Errorf("after %v, %d are missing because of %v", time.Since(start), missing, cause)
		}
		_ = unread.Close()
	})
}
