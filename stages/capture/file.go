package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// File plays a video, an image, or numbered images.
type File struct {
	Path     string  `key:"path" required:"true" path:"true" doc:"A video, an image, or numbered images such as in/%05d.png, from the lowest number present."`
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
	numbered, first, err := f.find()
	if err != nil {
		return nil, err
	}
	from := recipe{Common: f.Common, name: f.Path, fps: f.FPS, loop: f.Loop, ended: first.ended}
	source := gst.Element{Factory: "filesrc", Properties: map[string]string{"location": f.Path}}
	media := gst.MediaType(first.head)
	isImage := strings.HasPrefix(media, "image/")
	switch {
	case numbered != nil && !isImage:
		return nil, pipeline.KeyErrorf("path", "%s: it is not an image, and only images can be numbered", numbered.path(0))
	case numbered != nil:
		source = wholeFiles(numbered.pattern, numbered.first, numbered.count, media)
		from.total, from.ended = numbered.count, numbered.ended
		if numbered.beyond > 0 {
			note := fmt.Sprintf("%s is missing, so the %d files after it are not played", numbered.path(numbered.count), numbered.beyond)
			logOf(env).Warn(note)
			from.info.Notes = []string{note}
		}
	case isImage && first.size <= maxImageBytes:
		source = wholeFiles(escapePercent(f.Path), 0, 1, media)
	}
	from.config = gst.Config{Chain: []gst.Element{source}, Decode: true}
	from.config.EXIF = media == "image/jpeg" && source.Factory != "filesrc"
	if isImage && media != "image/gif" {
		from.fps = cmp.Or(f.FPS, defaultFPS)
	}
	from.info.Clock = "the file's timestamps"
	if from.fps > 0 {
		from.info.Clock = countedClock
	}
	r, err := open(ctx, env, from)
	if err != nil {
		return nil, &pipeline.KeyError{Key: "path", Err: err}
	}
	if f.Realtime {
		return pace(r, f.TimeOffset), nil
	}
	return r, nil
}

// maxImageBytes is the most that is read in one piece. A larger file that starts as an
// image does is a bare MJPEG stream.
const maxImageBytes = 128 << 20

// wholeFiles makes one buffer of each file, which is what image decoders and EXIF need.
func wholeFiles(pattern string, first, count int, media string) gst.Element {
	return gst.Element{Factory: "multifilesrc", Properties: map[string]string{
		"location":    pattern,
		"index":       strconv.Itoa(first),
		"num-buffers": strconv.Itoa(count),
		"caps":        media,
	}}
}

func (c contents) ended(frames int, cause error) error {
	if c.declared > c.size {
		return fmt.Errorf("the file is cut off at %d of at least %d bytes, after %d frames; copy it again", c.size, c.declared, frames)
	}
	if _, missing := errors.AsType[*gst.MissingError](cause); cause != nil && !missing {
		return fmt.Errorf("cannot play it: %w", cause)
	}
	return cause
}

// ended notices an image that was skipped, as a decoder does with a damaged one.
func (s sequence) ended(frames int, cause error) error {
	if cause == nil && frames < s.count {
		return fmt.Errorf("only %d of its %d images could be decoded; all must be whole, and of one kind", frames, s.count)
	}
	if cause != nil && frames < s.count {
		return fmt.Errorf("at %s: %w", s.path(frames), cause)
	}
	return cause
}
