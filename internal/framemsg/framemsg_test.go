package framemsg

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// The bytes themselves are checked against another implementation in stages/blackbox.

func full() *frame.Frame {
	pose := frame.Pose{Valid: true, Position: [3]float64{1, 2, 3}, Rotation: frame.Quaternion{4, 5, 6, 7}}
	return &frame.Frame{
		Meta: frame.Meta{
			Source: "cam", Seq: 8, Time: 9, Captured: time.Unix(10, 11),
			Vehicle: frame.VehicleState{Attitude: frame.Quaternion{12, 13, 14, 15}, Height: 16, HasAttitude: true, HasHeight: true},
		},
		Results: frame.Results{
			Detections: []frame.Detection{{Stage: "net", Label: "car", Class: -17, Track: 18, Score: 19, Box: frame.Box{20, 21, 22, 23}}, {}},
			Tags:       []frame.Tag{{Stage: "pad", Family: "t36", ID: 24, Corners: [4][2]float64{{25, 26}, 3: {27, 28}}, Pose: pose}},
			Outputs:    []frame.Output{{Stage: "net", Name: "out", Shape: []int{1, 2}, Data: []float32{29, 30}}},
			Target:     frame.Target{Valid: true, ID: 31, Direction: [3]float64{32, 33, 34}, Size: 35, Pose: pose},
			Obstacles:  frame.Obstacles{Valid: true, Min: 36, Max: 37, Distances: [72]float32{float32(math.Inf(1)), 71: 38}},
			Flow:       frame.Flow{Valid: true, Interval: 39, Shift: [2]float64{40, 41}, Angle: [2]float64{42, 43}, Calibrated: true, Quality: 44},
		},
	}
}

func TestAFrameKeepsItsFirstStampsOverSeveralTrips(t *testing.T) {
	sent, want := full(), frame.Origin{Source: "cam", Seq: 8, Time: 9, Captured: time.Unix(10, 11), Live: true}
	for trip := range 2 {
		message, whole := Append(nil, sent, trip == 0, 0)
		got := &frame.Frame{Meta: frame.Meta{Source: "relay", Seq: 99}}
		err := new(Parser).Parse(message, got)
		if err != nil || !whole || got.Origin != want || got.Vehicle != full().Vehicle || !reflect.DeepEqual(got.Results, full().Results) {
			t.Fatalf("trip %d gives %+v and %+v: %v", trip, got.Meta, got.Results, err)
		}
		sent = got
	}
}

func TestACrowdLeavesRoomForWhatSteers(t *testing.T) {
	sent, got := full(), new(frame.Frame)
	sent.Results.Detections = make([]frame.Detection, 1000)
	var p Parser
	for limit := 2000; limit < 2200; limit++ {
		message, whole := Append([]byte("odd"), sent, false, limit)
		r := &got.Results
		if err := p.Parse(message[3:], got); err != nil || whole || len(message)-3 > limit || len(r.Detections) < 10 || len(r.Tags) != 1 || !r.Target.Valid {
			t.Fatalf("%d bytes within %d bring %d detections, %d tags and %+v: %v", len(message)-3, limit, len(r.Detections), len(r.Tags), r.Target, err)
		}
	}
}

func TestACrossingAllocatesNothing(t *testing.T) {
	sent, got := full(), new(frame.Frame)
	var p Parser
	var message []byte
	if n := testing.AllocsPerRun(5, func() {
		message, _ = Append(message[:0], sent, false, 0)
		_ = p.Parse(message, got)
	}); n != 0 || len(got.Results.Outputs) != 1 {
		t.Errorf("it takes %v allocations", n)
	}
}

// holds checks that whatever parses is no larger in memory than it should be, and can be sent on.
func holds(t *testing.T, message []byte) {
	var got, again frame.Frame
	if new(Parser).Parse(message, &got) != nil {
		return
	}
	encoded, _ := Append(nil, &got, false, 0)
	if err := new(Parser).Parse(encoded, &again); err != nil || len(again.Results.Detections) != len(got.Results.Detections) || len(encoded) > 2*len(message) {
		t.Fatalf("%q becomes %q: %v", message, encoded, err)
	}
}

func FuzzParse(f *testing.F) {
	message, _ := Append(nil, full(), true, 0)
	f.Add(message)
	f.Fuzz(holds)
}

func TestADamagedMessageIsRefusedOrSound(t *testing.T) {
	message, _ := Append(nil, full(), true, 0)
	for n := range len(message) {
		if new(Parser).Parse(message[:n], new(frame.Frame)) == nil {
			t.Fatalf("%d of %d bytes pass", n, len(message))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		damaged := []byte(string(message))
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		holds(t, damaged)
	}
}
