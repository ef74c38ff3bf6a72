package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// File plays a video, an image, or numbered images.
type File struct {
	Path     string  `key:"path" required:"true" path:"true" numbered:"true" doc:"A video, an image, or numbered images such as in/%05d.png, from the lowest number present."`
	Loop     bool    `key:"loop" doc:"Start again at the end."`
	Realtime bool    `key:"realtime" doc:"Pace the frames by their times, and treat the source as live."`
	FPS      float64 `key:"fps" min:"0.01" max:"10000" default:"the file's own, or 30" doc:"Times the frames at this rate, in place of the file's own times."`
	Common
}

// Spec describes the stage.
func (File) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "file", Doc: "Plays a video, an image or numbered images, upright and with no frame lost."}
}

// Validate reads the file's headers and the calibration.
func (f File) Validate() error {
	_, _, err := f.find()
	return errors.Join(err, f.Common.Validate())
}

// find inspects the file, or the first of a sequence. A file that has exactly the path's
// name is never taken for a pattern.
func (f File) find() (numbered *sequence, first contents, err error) {
	path := f.Path
	if _, missing := os.Lstat(path); missing != nil {
		if numbered, err = findSequence(path); numbered != nil {
			path = numbered.path(0)
		}
	}
	if err == nil {
		first, err = inspect(path)
	}
	if err != nil {
		return nil, first, pipeline.KeyErrorf("path", "%s: %w", path, err)
	}
	return numbered, first, nil
}

// Open starts decoding.
func (f File) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	from, err := f.recipe()
	if err != nil {
		return nil, err
	}
	r, err := open(ctx, env, from)
	if err != nil {
		return nil, &pipeline.KeyError{Key: "path", Err: err}
	}
	for _, note := range from.info.Notes {
		r.log.Warn(note)
	}
	if f.Realtime {
		return pace(r, f.TimeOffset), nil
	}
	return r, nil
}

func (f File) recipe() (recipe, error) {
	numbered, first, err := f.find()
	if err != nil {
		return recipe{}, err
	}
	from := recipe{Common: f.Common, name: f.Path, fps: f.FPS, loop: f.Loop, ended: first.ended}
	media := gst.MediaType(first.head)
	isImage := strings.HasPrefix(media, "image/")
	switch {
	case numbered != nil && !isImage:
		return from, pipeline.KeyErrorf("path", "%s: it is not an image, and only images can be numbered", numbered.path(0))
	case numbered != nil:
		from.config, from.info.Notes = numbered.config(media), numbered.notes()
		from.total, from.ended = numbered.count, numbered.ended
	case isImage && first.size <= maxImageBytes:
		from.config = sequence{pattern: escapePercent(f.Path), count: 1}.config(media)
	default:
		source := gst.Element{Factory: "filesrc", Properties: map[string]string{"location": f.Path}}
		from.config = gst.Config{Chain: []gst.Element{source}, Decode: true}
	}
	if media == "image/png" && first.deepColor() { // pngdec shifts the channels of these
		from.config.Chain = append(from.config.Chain, gst.Element{Factory: "pngparse"}, gst.Element{Factory: "gdkpixbufdec"})
		from.config.Decode, from.caveat = false, " to 8 of the 16 bits"
	}
	if isImage {
		from.fps = cmp.Or(f.FPS, defaultFPS)
	}
	from.info.Clock = "the file's timestamps"
	if from.fps > 0 {
		from.info.Clock = countedClock
	}
	return from, nil
}

// maxImageBytes is the most that is read in one piece. A larger file that starts as an
// image does is a bare MJPEG stream.
const maxImageBytes = 128 << 20

func (c contents) ended(frames int, cause error) error {
	const unreadable = "it is damaged or cut off, or is not a video or an image"
	_, vague := errors.AsType[*gst.ElementError](cause)
	switch {
	case c.declared > c.size:
		return fmt.Errorf("the file is cut off at %d of at least %d bytes, after %d frames; copy it again", c.size, c.declared, frames)
	case vague && frames > 0:
		return fmt.Errorf("decoding stopped after %d frames: %w", frames, cause)
	case vague:
		return fmt.Errorf("%s (%w)", unreadable, cause)
	case cause == nil && frames == 0:
		return errors.New(unreadable)
	}
	return cause
}
