package blackbox

import (
	"fmt"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

// lane is one of an input's channels.
type lane uint8

const (
	streamLane lane = iota
	cameraLane
	imageLane
	jpegLane
	frameLane
	laneCount
)

var lanes = [laneCount]struct{ topic, kind, schema string }{
	streamLane: {"stream", ros.StringType, ros.StringSchema},
	cameraLane: {"camera_info", ros.CameraInfoType, ros.CameraInfoSchema},
	imageLane:  {"image_raw", ros.ImageType, ros.ImageSchema},
	jpegLane:   {"image_raw/compressed", ros.CompressedImageType, ros.CompressedImageSchema},
	frameLane:  {"frame", framemsg.Type, framemsg.Schema},
}

func (l lane) schema() mcap.Schema {
	return mcap.Schema{ID: uint16(l) + 1, Name: lanes[l].kind, Encoding: "ros2msg", Data: []byte(lanes[l].schema)}
}

// track is one input, through every plan. Only its names and its number may be read without the lock.
type track struct {
	stage, rosName string
	number         int

	shift  time.Duration // added to a file's times, which a reload may start again
	latest time.Duration // on the box's clock
	taken  uint64        // frames so far
	lost   time.Duration // the time of the last frame that max_memory has cost

	ring  fifo[*entry]
	bytes int64    // in the ring
	spare []*entry // for reuse
}

func (t *track) channelID(l lane) uint16 { return uint16(t.number)*uint16(laneCount) + uint16(l) + 1 }

func (t *track) channel(l lane) mcap.Channel {
	return mcap.Channel{
		ID: t.channelID(l), SchemaID: l.schema().ID, Topic: "/" + t.rosName + "/" + lanes[l].topic, Encoding: "cdr",
		Metadata: map[string]string{"stage": t.stage, "offered_qos_profiles": ""},
	}
}

func (t *track) held() []*entry { return t.ring.all() }

// rosName makes a stage's name one that ROS takes and shows: it starts with a letter, and has
// letters, digits and single underscores.
func rosName(stage string, taken func(string) bool) string {
	stem := strings.Join(strings.FieldsFunc(stage, func(r rune) bool { return r == '-' || r == '_' }), "_")
	if stem == "" || stem[0] <= '9' {
		stem = "stage" + stem
	}
	name := stem
	for n := 2; taken(name); n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	return name
}

// entry is one frame, as the records of its messages.
type entry struct {
	track   *track
	records []byte
	lanes   [laneCount]bool // that it needs
	stream  string          // the description of its frames
	papers  *papers
	logTime time.Time
	seq     uint32

	at     time.Duration // on the box's clock
	serial uint64        // counts the track's entries from 1
	loans  int           // to the ring, and to the writer for each file
}

// cost is the memory that an entry takes.
func (e *entry) cost() int64 { return int64(cap(e.records)) + entryOverhead }

const entryOverhead = 160

// nanos is a time as MCAP has it, which cannot be before 1970.
func nanos(t time.Time) uint64 { return uint64(max(t.UnixNano(), 0)) }

// papers say how the pipeline ran.
type papers struct {
	serial       int // rises with each change
	config, plan []byte
}
