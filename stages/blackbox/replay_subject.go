package blackbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

// role is what a channel's messages are to a replay.
type role uint8

const (
	noRole role = iota
	rawRole
	compressedRole
	cameraRole
	streamRole
	frameRole
)

func (r role) isPicture() bool { return r == rawRole || r == compressedRole }

var rolesByType = map[string]role{
	ros.ImageType: rawRole, ros.CompressedImageType: compressedRole, ros.CameraInfoType: cameraRole,
	ros.StringType: streamRole, framemsg.Type: frameRole,
}

func roleIn(c *mcap.Contents, channel *mcap.Channel) role {
	if channel.Encoding != "cdr" || c.Used != nil && !c.Used[channel.ID] {
		return noRole
	}
	name := c.Types[channel.SchemaID]
	return cmp.Or(rolesByType[name], rolesByType[strings.Replace(name, "/", "/msg/", 1)])
}

// subject is what a replay plays of a recording: a stage of a black box, or a topic of a bag.
type subject struct {
	path    string
	volumes []volume
	first   *mcap.Contents // of the first volume

	stage         string // empty in a bag
	topic, camera string // a bag's images, and their CameraInfo if there is any
	note          string // on a choice that the user may not expect
}

func (t *subject) name() string { return cmp.Or(t.stage, t.topic) }

// roles returns the subject's channels in one of its files.
func (t *subject) roles(c *mcap.Contents) map[uint16]role {
	roles := map[uint16]role{}
	for id, channel := range c.Channels {
		r := roleIn(c, channel)
		ofStage := t.stage != "" && channel.Metadata["stage"] == t.stage && r != cameraRole
		ofTopic := t.stage == "" && (r.isPicture() && channel.Topic == t.topic || r == cameraRole && channel.Topic == t.camera)
		if r != noRole && (ofStage || ofTopic) {
			roles[id] = r
		}
	}
	return roles
}

// catalogue is what all files of a recording offer.
type catalogue struct {
	stages   map[string]bool   // of a black box
	pictures map[string]string // the image topics, with the stage that each names
	cameras  map[string]bool
	spent    int   // bytes of names
	excuse   error // why there may be no pictures
}

func findSubject(ctx context.Context, path, topic string) (t *subject, err error) {
	t = &subject{path: path}
	if t.volumes, err = listVolumes(path); err != nil {
		return nil, err
	}
	all := catalogue{stages: map[string]bool{}, pictures: map[string]string{}, cameras: map[string]bool{}}
	for _, r := range t.volumes {
		contents, err := r.survey(ctx)
		if err != nil {
			return nil, err
		}
		if err := all.add(contents); err != nil {
			return nil, inRecording(path, err)
		}
		t.first = cmp.Or(t.first, contents)
	}
	switch {
	case len(all.pictures) == 0 && len(all.stages) > 0:
		return nil, inRecording(path, cmp.Or(all.excuse, errors.New("it holds only results, and no pictures to play")))
	case len(all.pictures) == 0:
		return nil, inRecording(path, cmp.Or(all.excuse, errors.New("it has no sensor_msgs Image or CompressedImage in CDR")))
	case len(all.stages) > 0:
		err = all.pickStage(t, topic)
	default:
		err = all.pickTopic(t, topic)
	}
	if err != nil {
		return nil, pipeline.KeyErrorf("topic", "%s: %w", path, err)
	}
	return t, nil
}

func (c *catalogue) add(contents *mcap.Contents) error {
	const mostBytes, longestName = 1 << 20, 1024
	if c.excuse = cmp.Or(c.excuse, contents.Damage); c.excuse == nil && !contents.Closed {
		c.excuse = errors.New("it is empty or cut off before its first picture")
	}
	for _, channel := range contents.Channels {
		topic, stage := channel.Topic, channel.Metadata["stage"]
		known := len(c.stages) + len(c.pictures) + len(c.cameras)
		switch r := roleIn(contents, channel); {
		case max(len(topic), len(stage)) > longestName:
		case r.isPicture():
			c.pictures[topic] = stage
		case r == cameraRole:
			c.cameras[topic] = true
		case (r == frameRole || r == streamRole && len(contents.Metadata) > 0 && strings.HasSuffix(topic, "/stream")) && stage != "":
			c.stages[stage] = true
		case channel.Encoding == "ros1":
			c.excuse = errors.New("its messages are ROS 1's; from the original bag, " + ros1Remedy)
		}
		if len(c.stages)+len(c.pictures)+len(c.cameras) > known {
			c.spent += len(topic) + len(stage)
		}
	}
	if c.spent > mostBytes {
		return errors.New("the names of its cameras take more than 1 MiB, the limit")
	}
	return nil
}

func (c *catalogue) pickStage(t *subject, name string) error {
	stages := slices.Compact(slices.Sorted(maps.Values(c.pictures)))
	stages = slices.DeleteFunc(stages, func(s string) bool { return !c.stages[s] })
	switch {
	case slices.Contains(stages, name):
		t.stage = name
	case slices.Contains(stages, c.pictures[name]):
		t.stage = c.pictures[name]
	case name == "" && len(stages) == 1:
		t.stage = stages[0]
	case name == "":
		return fmt.Errorf("set topic to the stage to play; it has pictures of %s", listNames(stages))
	case c.stages[name]:
		return fmt.Errorf("it has only the results of %s; it has pictures of %s", settings.Quote(name), listNames(stages))
	default:
		return fmt.Errorf("it has no stage %s; %sit has pictures of %s", settings.Quote(name), suggestName(name, stages), listNames(stages))
	}
	return nil
}

func (c *catalogue) pickTopic(t *subject, name string) error {
	topics := slices.Sorted(maps.Keys(c.pictures))
	// One camera's images may come both ways, and the raw ones have lost nothing.
	cameras := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
		_, raw := c.pictures[baseTopic(topic)]
		return raw && baseTopic(topic) != topic
	})
	matches := firstMatches(
		topicsWhere(topics, func(topic string) bool { return strings.TrimPrefix(topic, "/") == strings.TrimPrefix(name, "/") }),
		topicsWhere(cameras, func(topic string) bool { return hasSegments(topic, name) }),
		topicsWhere(topics, func(topic string) bool { return hasSegments(topic, name) }),
	)
	if len(matches) == 0 && len(cameras) == 1 && !strings.Contains(name, "/") {
		matches = cameras
	}
	switch {
	case len(matches) == 0 && name == "":
		return fmt.Errorf("set topic to the images to play; it has %s", listNames(topics))
	case len(matches) == 0:
		return fmt.Errorf("it has no image topic %s; %sit has %s", settings.Quote(name), suggestName(name, topics), listNames(topics))
	case len(matches) > 1:
		return fmt.Errorf("%s fits %s; set topic to one of them", settings.Quote(name), listNames(matches))
	}
	if t.topic = matches[0]; name != "" && !hasSegments(t.topic, name) {
		t.note = fmt.Sprintf("no topic is named %s, so it plays the only camera, %s", settings.Quote(name), settings.Quote(t.topic))
	} else if name != t.topic {
		t.note = "it plays " + settings.Quote(t.topic)
	}
	base := baseTopic(t.topic)
	for _, camera := range []string{path.Join(path.Dir(base), "camera_info"), base + "/camera_info"} {
		if c.cameras[camera] {
			t.camera = camera
		}
	}
	return nil
}

// baseTopic drops the name of an image transport.
func baseTopic(topic string) string {
	return strings.TrimSuffix(strings.TrimSuffix(topic, "/compressed"), "/compressedDepth")
}

func hasSegments(topic, name string) bool {
	return name != "" && strings.Contains(settings.Fold("/"+topic+"/"), settings.Fold("/"+strings.Trim(name, "/")+"/"))
}

func topicsWhere(topics []string, fits func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !fits(topic) })
}

func firstMatches(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

func listNames(names []string) string {
	const most = 24
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, settings.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "...")
	}
	return cmp.Or(strings.Join(quoted, ", "), "none")
}

// suggestName looks at the parts of each topic too.
func suggestName(name string, known []string) string {
	words := slices.Clone(known)
	for _, topic := range known {
		words = append(words, strings.FieldsFunc(topic, func(r rune) bool { return r == '/' })...)
	}
	if near := settings.Nearest(name, words); near != "" {
		return fmt.Sprintf("did you mean %s? Otherwise, ", settings.Quote(near))
	}
	return ""
}
