package wire

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// samples give every field a value of its own, here and under MAVLink's name for it.
var samples = []struct {
	m      Message
	id     int
	fields string
}{
	{&Heartbeat{70000, 2, 12, 81, 4, 3}, 0, `{"customMode":70000,"type":2,"autopilot":12,"baseMode":81,"systemStatus":4,"mavlinkVersion":3}`},
	{&Heartbeat{}, 0, `{"customMode":0,"type":0,"mavlinkVersion":0}`},
	{&Attitude{4e9, 0.5, -0.25, 3}, 30, `{"timeBootMs":4e9,"roll":0.5,"pitch":-0.25,"yaw":3}`},
	{&AttitudeQuaternion{9, [4]float32{1, 2, 3, 4}}, 31, `{"timeBootMs":9,"q1":1,"q2":2,"q3":3,"q4":4}`},
	{&LocalPosition{9, [3]float32{1, 2, -3}}, 32, `{"timeBootMs":9,"x":1,"y":2,"z":-3}`},
	{&Command{Params: [7]float32{1, 2, 3, 4, 5, 6, 7}, Command: 511, System: 8, Component: 9, Confirmation: 10}, 76,
		`{"_param1":1,"_param2":2,"_param3":3,"_param4":4,"_param5":5,"_param6":6,"_param7":7,"command":511,"targetSystem":8,"targetComponent":9,"confirmation":10}`},
	{&Flow{Micros: 5e12, Compensated: [2]float32{1, 2}, Distance: -1, Coarse: [2]int16{-300, 4}, Sensor: 5, Quality: 250, Rate: [2]float32{0.5, -7}}, 100,
		`{"timeUsec":5e12,"flowCompMX":1,"flowCompMY":2,"groundDistance":-1,"flowX":-300,"flowY":4,"sensorId":5,"quality":250,"flowRateX":0.5,"flowRateY":-7}`},
	{&FlowRad{Micros: 5e12, IntervalMicros: 33000, Angle: [2]float32{1, 2}, Gyro: [3]float32{3, 4, 5}, DistanceAge: 6, Distance: -1, Temperature: -8, Sensor: 9, Quality: 10}, 106,
		`{"timeUsec":5e12,"integrationTimeUs":33000,"integratedX":1,"integratedY":2,"integratedXgyro":3,"integratedYgyro":4,"integratedZgyro":5,"timeDeltaDistanceUs":6,"distance":-1,"temperature":-8,"sensorId":9,"quality":10}`},
	{&Timesync{Answered: 5e12, Asked: 6e12, System: 1, Component: 191}, 111, `{"tc1":5e12,"ts1":6e12,"targetSystem":1,"targetComponent":191}`},
	{&Distance{BootMillis: 9, Min: 10, Max: 4000, Current: 350, Type: 1, Sensor: 2, Orientation: 25, Covariance: 3, View: [2]float32{4, 5}, Q: [4]float32{6, 7, 8, 9}, Quality: 99}, 132,
		`{"timeBootMs":9,"minDistance":10,"maxDistance":4000,"currentDistance":350,"type":1,"id":2,"orientation":25,"covariance":3,"horizontalFov":4,"verticalFov":5,"quaternion":[6,7,8,9],"signalQuality":99}`},
	{&LandingTarget{Micros: 5e12, Angle: [2]float32{0.5, -0.25}, Distance: 3, Size: [2]float32{4, 5}, Number: 6, Frame: 12, Position: [3]float32{7, 8, 9}, Q: [4]float32{10, 11, 13, 14}, Type: 2, PositionValid: 1}, 149,
		`{"timeUsec":5e12,"angleX":0.5,"angleY":-0.25,"distance":3,"sizeX":4,"sizeY":5,"targetNum":6,"frame":12,"x":7,"y":8,"z":9,"q":[10,11,13,14],"type":2,"positionValid":1}`},
	{&Obstacles{Micros: 5e12, Distances: [72]uint16{0: 300, 71: 65535}, Min: 20, Max: 1000, Sensor: 4, Step: 5, FineStep: 6, Offset: -7, Frame: 12}, 330,
		`{"timeUsec":5e12,"distances":[300,` + strings.Repeat("0,", 70) + `65535],"minDistance":20,"maxDistance":1000,"sensorType":4,"increment":5,"incrementF":6,"angleOffset":-7,"frame":12}`},
}

func TestEveryMessageAgreesWithNodeMavlinkInBothDirections(t *testing.T) {
	folder := os.Getenv("EGLPIPE_NODE_MAVLINK")
	if folder == "" {
		testkit.Skip(t, "tool", "EGLPIPE_NODE_MAVLINK is not set; scripts/test installs node-mavlink and sets it")
	}
	t.Setenv("NODE_PATH", filepath.Join(folder, "node_modules"))
	var ours []byte
	var orders []map[string]any
	var wanted []Message
	covered := map[uint32]bool{}
	for i, s := range samples {
		ours, covered[s.m.ID()] = Append(ours, Sender{3, 191}, uint8(i), s.m), true
		for _, form := range []string{"v1", "v2", "signed"} {
			if form != "v1" || s.id < 256 {
				orders, wanted = append(orders, map[string]any{"id": s.id, "fields": json.RawMessage(s.fields), "form": form}), append(wanted, s.m)
			}
		}
	}
	if len(covered) != len(extras) {
		t.Errorf("the samples cover %d of %d messages", len(covered), len(extras))
	}
	// A message that is not listed, and that carries a packet, as a log's download does.
	var inner []int
	for _, b := range Append(nil, Sender{7, 9}, 0, samples[2].m) {
		inner = append(inner, int(b))
	}
	orders = slices.Insert(orders, 4, map[string]any{"id": 120, "fields": map[string]any{"data": inner, "count": len(inner)}, "form": "v2"})

	request, _ := json.Marshal(map[string]any{"write": orders, "read": ours})
	var answer struct {
		Written [][]byte
		Found   []struct {
			ID     int
			From   [3]int
			Fields map[string]any
		}
		Values []int
	}
	if err := json.Unmarshal(testkit.Tool(t, "node", "testdata/judge.js", string(request)), &answer); err != nil || len(answer.Found) != len(samples) {
		t.Fatalf("it read %d of %d packets: %v", len(answer.Found), len(samples), err)
	}
	for i, found := range answer.Found {
		var want map[string]any
		if err := json.Unmarshal([]byte(samples[i].fields), &want); err != nil || found.ID != samples[i].id || found.From != [3]int{3, 191, i} {
			t.Errorf("%T is read as %+v: %v", samples[i].m, found, err)
		}
		for name, value := range want {
			if !reflect.DeepEqual(found.Fields[name], value) {
				t.Errorf("%T: %s is read as %v, want %v", samples[i].m, name, found.Fields[name], value)
			}
		}
	}
	got := parse(bytes.Join(answer.Written, nil), 1)
	if len(got) != len(wanted) {
		t.Fatalf("we read %d of its %d packets", len(got), len(wanted))
	}
	for i, p := range got {
		m := reflect.New(reflect.TypeOf(wanted[i]).Elem()).Interface().(Message)
		if p.Decode(m); p.ID != m.ID() || p.Sender != (Sender{7, 9}) || !reflect.DeepEqual(m, wanted[i]) {
			t.Errorf("its packet %d is read as %+v from %v, want %+v", i, m, p.Sender, wanted[i])
		}
	}
	if want := []int{
		TypeTracker, TypeGroundStation, TypeOnboard, TypeGimbal, AutopilotArduPilot, AutopilotNone, AutopilotPX4, FrameLocalNED,
		FrameBodyFRD, StateActive, SetMessageInterval, FacingDown, SensorUnknown, TargetFiducial,
	}; !slices.Equal(answer.Values, want) {
		t.Errorf("its enumerations have %v, and ours %v", answer.Values, want)
	}
}
