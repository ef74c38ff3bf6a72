package wire

// Message is a pointer to one of the structs below. Their fields stand in the order of the wire:
// the widest first, and then the extensions. Each is what MAVLink's common set defines.
type Message interface{ ID() uint32 }

// The messages' numbers.
const (
	HeartbeatID          = 0
	AttitudeID           = 30
	AttitudeQuaternionID = 31
	LocalPositionID      = 32
	CommandID            = 76
	FlowID               = 100
	FlowRadID            = 106
	TimesyncID           = 111
	DistanceID           = 132
	LandingTargetID      = 149
	ObstaclesID          = 330
)

// extras end each message's checksum. They are derived from its definition.
var extras = map[uint32]byte{
	HeartbeatID: 50, AttitudeID: 39, AttitudeQuaternionID: 246, LocalPositionID: 185, CommandID: 152, FlowID: 175,
	FlowRadID: 138, TimesyncID: 34, DistanceID: 85, LandingTargetID: 200, ObstaclesID: 23,
}

// The values of enumerations.
const (
	TypeTracker, TypeGroundStation, TypeOnboard, TypeGimbal = 5, 6, 18, 26
	AutopilotArduPilot, AutopilotNone, AutopilotPX4         = 3, 8, 12
	FrameLocalNED, FrameBodyFRD                             = 1, 12

	StateActive        = 4
	SetMessageInterval = 511
	FacingDown         = 25
	SensorUnknown      = 4
	TargetFiducial     = 2
)

// Heartbeat is HEARTBEAT.
type Heartbeat struct {
	CustomMode                                 uint32
	Type, Autopilot, BaseMode, Status, Version uint8
}

// Attitude is ATTITUDE, in radians.
type Attitude struct {
	BootMillis       uint32
	Roll, Pitch, Yaw float32
}

// AttitudeQuaternion is ATTITUDE_QUATERNION.
type AttitudeQuaternion struct {
	BootMillis uint32
	Q          [4]float32
}

// LocalPosition is LOCAL_POSITION_NED, in metres.
type LocalPosition struct {
	BootMillis uint32
	Position   [3]float32
}

// Command is COMMAND_LONG.
type Command struct {
	Params                          [7]float32
	Command                         uint16
	System, Component, Confirmation uint8
}

// Flow is OPTICAL_FLOW.
type Flow struct {
	Micros          uint64
	Compensated     [2]float32
	Distance        float32 // negative if unknown
	Coarse          [2]int16
	Sensor, Quality uint8
	Rate            [2]float32 // radians a second
}

// FlowRad is OPTICAL_FLOW_RAD.
type FlowRad struct {
	Micros          uint64
	IntervalMicros  uint32
	Angle           [2]float32
	Gyro            [3]float32
	DistanceAge     uint32
	Distance        float32 // negative if unknown
	Temperature     int16
	Sensor, Quality uint8
}

// Timesync is TIMESYNC, in nanoseconds. A request has no Answered.
type Timesync struct {
	Answered, Asked   int64
	System, Component uint8
}

// Distance is DISTANCE_SENSOR, in centimetres.
type Distance struct {
	BootMillis                            uint32
	Min, Max, Current                     uint16
	Type, Sensor, Orientation, Covariance uint8
	View                                  [2]float32
	Q                                     [4]float32
	Quality                               uint8 // 0 is unknown, and 1 is no signal
}

// LandingTarget is LANDING_TARGET.
type LandingTarget struct {
	Micros              uint64
	Angle               [2]float32
	Distance            float32
	Size                [2]float32
	Number, Frame       uint8
	Position            [3]float32
	Q                   [4]float32
	Type, PositionValid uint8
}

// Obstacles is OBSTACLE_DISTANCE, in centimetres and degrees.
type Obstacles struct {
	Micros           uint64
	Distances        [72]uint16
	Min, Max         uint16
	Sensor, Step     uint8
	FineStep, Offset float32
	Frame            uint8
}

func (*Heartbeat) ID() uint32          { return HeartbeatID }
func (*Attitude) ID() uint32           { return AttitudeID }
func (*AttitudeQuaternion) ID() uint32 { return AttitudeQuaternionID }
func (*LocalPosition) ID() uint32      { return LocalPositionID }
func (*Command) ID() uint32            { return CommandID }
func (*Flow) ID() uint32               { return FlowID }
func (*FlowRad) ID() uint32            { return FlowRadID }
func (*Timesync) ID() uint32           { return TimesyncID }
func (*Distance) ID() uint32           { return DistanceID }
func (*LandingTarget) ID() uint32      { return LandingTargetID }
func (*Obstacles) ID() uint32          { return ObstaclesID }
