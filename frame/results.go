package frame

import (
	"math"
	"slices"
	"time"
)

// Results is what the stages so far have found in a frame. Its storage belongs to that frame
// and is reused, so take a Clone to keep it. Coordinates are pixels of the source's frame.
type Results struct {
	Detections []Detection
	Tags       []Tag
	Outputs    []Output
	// A frame has one of each of these at most. That of the first input stands.
	Target    Target
	Obstacles Obstacles
	Flow      Flow
}

// Detection is something that a stage has found.
type Detection struct {
	Stage string // the finder's name, which the pipeline fills in
	Label string
	Class int
	Score float64 // from 0 to 1
	Box   Box
	Track int // the same for one thing from frame to frame, from 1; 0 if it is not tracked
}

// Tag is a fiducial marker.
type Tag struct {
	Stage  string
	Family string
	ID     int
	// Corners start at the bottom left of the upright tag, and go round it anticlockwise as it is seen.
	Corners [4][2]float64
	Pose    Pose
}

// Pose is where a marker lies in the physical camera's axes: x right, y down and z forward.
type Pose struct {
	Valid    bool
	Position [3]float64 // of its centre, in metres
	// Rotation takes the upright marker's axes (x right, y down, z into it) to the camera's.
	Rotation Quaternion
}

// Target is the point to land on.
type Target struct {
	Valid     bool
	ID        int        // of a tag that shows it
	Direction [3]float64 // in the physical camera's axes, of unit length
	Size      float64    // the angle that this tag's edge spans, in radians
	Pose      Pose
}

// Sectors is the number of equal parts into which [Obstacles] divide the horizon.
const Sectors = 72

// Obstacles are the nearest things around a vehicle that are not the ground.
type Obstacles struct {
	Valid bool
	// Distances are level, in metres from the vehicle's origin. Sector i has its middle 5i degrees
	// clockwise from the vehicle's heading. NaN is unknown, and +Inf is clear as far as Max.
	Distances [Sectors]float32
	Min, Max  float64 // the range that is measured
}

// Flow is how the whole picture has moved since an earlier frame.
type Flow struct {
	Valid    bool
	Interval time.Duration
	Shift    [2]float64 // in pixels of the source
	// Angle is how far the scene has moved to the right and down, in radians, as the physical camera
	// sees it. It needs a calibration, which Calibrated tells.
	Angle      [2]float64
	Calibrated bool
	Quality    float64 // from 0, when the rest means nothing, to 1
}

// Output is one of a model's own tensors.
type Output struct {
	Stage string
	Name  string
	Shape []int // never changes
	Data  []float32
}

// Empty reports whether nothing has been found: no detection, tag or obstacle.
func (r *Results) Empty() bool {
	near := func(d float32) bool { return d <= math.MaxFloat32 }
	return len(r.Detections) == 0 && len(r.Tags) == 0 && (!r.Obstacles.Valid || !slices.ContainsFunc(r.Obstacles.Distances[:], near))
}

// Clone returns a copy with storage of its own.
func (r *Results) Clone() (clone Results) {
	clone.Merge(r)
	return clone
}

// Reset empties the results, and keeps their storage.
func (r *Results) Reset() {
	r.Detections, r.Tags, r.Outputs = r.Detections[:0], r.Tags[:0], r.Outputs[:0]
	r.Target, r.Flow = Target{}, Flow{}
	if r.Obstacles.Valid {
		r.Obstacles = Obstacles{}
	}
}

// AddOutput appends a copy of a tensor, in storage that is reused.
func (r *Results) AddOutput(o Output) {
	r.Outputs = slices.Grow(r.Outputs, 1)[:len(r.Outputs)+1]
	last := &r.Outputs[len(r.Outputs)-1]
	o.Data = append(last.Data[:0], o.Data...)
	*last = o
}
