package vision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/apriltag"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// AprilTag finds AprilTags, and the point to land on that they mark.
type AprilTag struct {
	Family   TagFamily      `key:"family" doc:"The set of codes that the tags are from."`
	Decimate float64        `key:"decimate" min:"1" max:"8" default:"2" doc:"Tags are sought in a picture this many times smaller: 1.5 or a whole number. More is faster, and 1 sees furthest. Corners are always measured at full size."`
	Threads  int            `key:"threads" min:"1" max:"64" default:"1" doc:"How many CPU threads share a frame."`
	TagSize  float64        `key:"tag_size" min:"0.001" max:"100" default:"no pose" doc:"The edge of the black square in metres, or of the white one inside it for the Circle, Custom and Standard families. It needs a calibration."`
	Tags     map[int]PadTag `key:"tags" default:"any tag is the target" doc:"The tags of a landing pad, by id, all the same way up. Each has a size like tag_size, and an offset: the metres right and down from the landing point to its centre. No other id becomes the target."`
}

// PadTag is one tag of a landing pad.
type PadTag struct {
	Size   float64    `key:"size" min:"0.001" max:"100" default:"tag_size" doc:"As tag_size, for this tag."`
	Offset [2]float64 `key:"offset" min:"-100" max:"100" doc:"Metres right and down on the upright pad, from the landing point to this tag's centre."`
}

// Spec implements [pipeline.Stage].
func (AprilTag) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "apriltag",
		Doc:    "Finds AprilTags with libapriltag. With a calibration it adds the point to land on, and with their size their poses.",
		Device: cuda.Open,
	}
}

// Validate checks the pad.
func (a AprilTag) Validate() error {
	var errs []error
	if a.Decimate != 1.5 && a.Decimate != math.Trunc(a.Decimate) {
		errs = append(errs, pipeline.KeyErrorf("decimate", "decimate is %v; make it 1.5 or a whole number", a.Decimate))
	}
	if a.Tags != nil && len(a.Tags) == 0 {
		errs = append(errs, pipeline.KeyErrorf("tags", "tags is empty; list the pad's ids, or remove the key to land on any tag"))
	}
	family, posed := a.Family.family(), a.sizeKey() != ""
	for _, id := range slices.Sorted(maps.Keys(a.Tags)) {
		switch key := fmt.Sprint("tags.", id); {
		case id < 0 || id >= family.IDs:
			errs = append(errs, pipeline.KeyErrorf(key, "%s has no id %d; its ids are from 0 to %d", family.Name, id, family.IDs-1))
		case a.sizeOf(id) == 0 && (posed || a.Tags[id].Offset != [2]float64{}):
			errs = append(errs, pipeline.KeyErrorf(key, "tag %d has no size, which a pad with sizes or offsets needs; give it one in metres, or set tag_size", id))
		}
	}
	return errors.Join(errs...)
}

// Check implements [pipeline.Checker]. It loads the library.
func (AprilTag) Check(*pipeline.Machine) error { return apriltag.Load() }

// Plan implements [pipeline.Operator].
func (a AprilTag) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	c := pipeline.Contract{Passes: true, Blocks: true, Work: pipeline.WorkFunc(a.start)}
	switch pixel := in[0].Format.Pixel; pixel {
	case frame.Gray8:
	case frame.NV12, frame.NV21, frame.I420, frame.I422, frame.I444:
		c.Notes = append(c.Notes, "reads the luma plane in place")
	default:
		c.Inputs, _ = cuda.As(in[0], frame.Gray8)
		c.Notes = append(c.Notes, fmt.Sprintf("%s is converted to gray8 first, and that is passed on", pixel))
	}

	size, least := in[0].Format.Size, int(apriltag.MinSide*a.decimate())
	if min(size.X, size.Y) < least {
		return c, pipeline.KeyErrorf("decimate", "the frames are %dx%d, and with decimate %v each side must be at least %d", size.X, size.Y, a.decimate(), least)
	}
	switch camera, key := in[0].View.Camera, a.sizeKey(); {
	case camera == nil && key != "":
		return c, pipeline.KeyErrorf(key, "%s asks for a pose, but the frames of %s have no calibration; set calibration on that source, or remove the size to get only corners", key, in[0].Source)
	case camera == nil:
		c.Notes = append(c.Notes, fmt.Sprintf("gives no landing target, since %s has no calibration", in[0].Source))
	case camera.K[0][0]*camera.K[1][1] < camera.K[0][1]*camera.K[1][0]:
		return c, pipeline.KeyErrorf("from", "the frames of %s are mirrored, and a mirrored tag cannot be read; read a stage before the flip", in[0].Stage)
	case key == "":
		c.Notes = append(c.Notes, "gives the landing target's direction, but without a size no distance")
	}
	// A mount that gives only a position faces forward, while a missing one is taken to face down.
	if mount := in[0].View.Mount; mount != nil && mount.Rotation[2][2] < 0.01 {
		c.Notes = append(c.Notes, fmt.Sprintf("by its mount %s does not look down; if it does, set facing to down before landing by it", in[0].Source))
	}
	return c, nil
}

func (a AprilTag) decimate() float64 { return cmp.Or(a.Decimate, 2) }

// sizeOf is 0 where unknown.
func (a AprilTag) sizeOf(id int) float64 { return cmp.Or(a.Tags[id].Size, a.TagSize) }

// sizeKey names a key that gives a size, if any does.
func (a AprilTag) sizeKey() string {
	if a.TagSize != 0 {
		return "tag_size"
	}
	for _, id := range slices.Sorted(maps.Keys(a.Tags)) {
		if a.Tags[id].Size != 0 {
			return fmt.Sprintf("tags.%d.size", id)
		}
	}
	return ""
}

// TagFamily is a set of codes.
type TagFamily uint8

// The families.
const (
	Tag36h11 TagFamily = iota
	Tag36h10
	Tag25h9
	Tag16h5
	TagCircle21h7
	TagCircle49h12
	TagCustom48h12 // has a hole in the middle, for a smaller tag
	TagStandard41h12
	TagStandard52h13
)

// Choices lists the names that a file may use, indexed by value.
func (TagFamily) Choices() (names []string) {
	for _, f := range apriltag.Families {
		names = append(names, f.Name)
	}
	return names
}

func (f TagFamily) String() string { return enum.Name(f) }

// family gives the last for a value that validation refuses.
func (f TagFamily) family() apriltag.Family { return apriltag.Families[min(f, TagStandard52h13)] }
