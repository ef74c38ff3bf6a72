package rtsp

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const period = 40 * time.Millisecond // 3600 ticks

var dawn = time.Unix(1000, 0)

func TestDecodingTimesRiseThroughBFramesAndJumps(t *testing.T) {
	order := []int{0, 4, 2, 1, 3, 8, 6, 5, 7, 9} // a group of two pyramids
	r := rand.New(rand.NewPCG(23, 1))
	for _, h := range []headers{{fps: 25, reorder: 2, ordered: true}, {}} {
		var c clock
		var last Picture
		stamp := r.Uint32()
		for group := range 50 {
			if stamp += 3600 * 10; r.IntN(3) == 0 {
				stamp = r.Uint32()
			}
			var key time.Duration
			for i, shown := range order {
				p, n := Picture{Packet: frame.Packet{Key: i == 0}}, group*len(order)+i
				c.time(&p, stamp+uint32(shown)*3600, dawn.Add(time.Duration(n)*period), &h)
				if p.Key {
					key = p.PTS
				}
				learning := !h.ordered && group == 0
				if n > 0 && p.DTS <= last.DTS || p.DTS < 0 || p.DTS > p.PTS && !learning || p.PTS-key != time.Duration(shown)*period {
					t.Fatalf("picture %d of %+v has %+v after %+v", n, h, p.Packet, last.Packet)
				}
				if want := time.Duration(n) * period; h.ordered && p.DTS != want {
					t.Fatalf("picture %d is decoded at %v, want %v", n, p.DTS, want)
				}
				last = p
			}
		}
	}
}

func TestJitterAndDriftLeaveCaptureTimesAndDueTimesEven(t *testing.T) {
	const latency, jitter = 100 * time.Millisecond, 80 * time.Millisecond
	r := rand.New(rand.NewPCG(23, 2))
	for _, drift := range []float64{0.9995, 1.0005} { // 0.3 s over the run
		c, arrival := clock{latency: latency}, dawn
		for n := range 15000 {
			sent := dawn.Add(time.Duration(float64(n) * float64(period) * drift))
			if late := sent.Add(time.Duration(r.Int64N(int64(jitter))) * time.Duration(n%5) / 4); late.After(arrival) {
				arrival = late
			}
			var p Picture
			c.time(&p, uint32(n*3600), arrival, &headers{ordered: true})
			captured := p.Epoch.Add(p.PTS)
			if captured.After(arrival) || n > 100 && (captured.Sub(sent).Abs() > 5*time.Millisecond || (p.due.Sub(sent)-latency).Abs() > 5*time.Millisecond) {
				t.Fatalf("picture %d counts as captured %v and is due %v after it was sent", n, captured.Sub(sent), p.due.Sub(sent))
			}
		}
	}
}

func TestALateDecoderSkipsToTheLatestKeyframe(t *testing.T) {
	q := newQueue()
	for n := range 35 {
		q.push(Picture{Packet: frame.Packet{Key: n%10 == 0}, due: dawn.Add(time.Duration(n) * period)})
	}
	now := dawn.Add(28 * period)
	for n := range 29 {
		if p, _, ok := q.pop(now); !ok || p.Overtaken != (n < 20) {
			t.Fatalf("picture %d: %+v, %v", n, p, ok)
		}
	}
	if _, wait, ok := q.pop(now); ok || wait != period {
		t.Errorf("the next is due in %v", wait)
	}
}

func TestAFullBacklogStartsAgainFromAKeyframe(t *testing.T) {
	for _, size := range []int{1, 1 << 20} {
		var b Backlog
		data, dropped := make([]byte, size), 0
		for n := range 3000 {
			dropped += b.Push(Picture{Packet: frame.Packet{Data: data, Key: n%30 == 0}})
			if held := len(b.Pictures); held > 1024 || held*size > 64<<20 || held > 0 && !b.Pictures[0].Key || held+dropped != n+1 {
				t.Fatalf("after %d, it holds %d and has dropped %d", n+1, held, dropped)
			}
		}
	}
}
