package blackbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

// scene is what a recording and the settings say of the next frame, besides its pixels and stamps.
type scene struct {
	subject  *subject
	realtime bool
	keys     sourcekeys.Common
	ownView  sourcekeys.ViewFunc // from keys
	included time.Duration       // the offset that a black box's times have already
	stale    bool                // something has changed since describe

	stream    framemsg.Stream // a bag has only FPS
	text      []byte          // of the stream
	streamErr error

	calibration ros.Calibration
	camera      *frame.Camera
	cameraErr   error

	format frame.Format
	role   role
	note   string
}

func (s *scene) open(ctx context.Context, r Replay, t *subject) (err error) {
	*s = scene{subject: t, realtime: r.Realtime, keys: r.Common}
	if s.ownView, err = sourcekeys.View(r.Common); err != nil {
		return err
	}
	if t.stage != "" {
		s.included, s.streamErr = r.BagTimeOffset, errors.New("the description of its frames is missing")
		return nil
	}
	s.keys.TimeOffset += r.BagTimeOffset
	s.lookAhead(ctx)
	return ctx.Err()
}

// lookAhead finds a bag's rate, and its first CameraInfo, which usually follows the first image.
func (s *scene) lookAhead(ctx context.Context) {
	const intervals = 5
	var steps []time.Duration
	var last time.Time
	ahead := tape{subject: s.subject, only: role.isPicture}
	ahead.sample(ctx, func(m *mcap.Message) bool {
		at, _ := s.captureOf(m)
		if !last.IsZero() {
			steps = append(steps, at.Sub(last))
		}
		last = at
		return len(steps) < intervals
	})
	if slices.Sort(steps); len(steps) > 0 && steps[(len(steps)-1)/2] > 0 {
		s.stream.FPS = math.Round(100/steps[(len(steps)-1)/2].Seconds()) / 100
	}
	if s.subject.camera != "" {
		ahead.volume, ahead.only = 0, func(r role) bool { return r == cameraRole }
		ahead.sample(ctx, func(m *mcap.Message) bool {
			s.takeCamera(m.Data)
			return false
		})
	}
}

// period is the time from one frame to the next.
func (s *scene) period() time.Duration {
	const assumedFPS, leastFPS, mostFPS = 30, 0.001, 100_000
	return time.Duration(float64(time.Second) / min(max(cmp.Or(s.stream.FPS, assumedFPS), leastFPS), mostFPS))
}

// captureOf returns when a picture was taken.
func (s *scene) captureOf(m *mcap.Message) (time.Time, error) {
	logged := time.Unix(0, int64(m.LogTime))
	if s.subject.stage != "" {
		return logged, s.streamErr
	}
	stamp, err := ros.ParseStamp(m.Data)
	if stamp.UnixNano() == 0 {
		return logged, err
	}
	return stamp, err
}

func (s *scene) takeStream(message []byte) {
	const longest = 1 << 20
	text, err := ros.ParseString(message)
	switch {
	case err == nil && len(text) > longest:
		err = errors.New("the description of its frames is larger than 1 MiB, the limit")
	case err == nil && s.streamErr == nil && bytes.Equal(text, s.text):
		return
	case err == nil:
		s.text, err = append(s.text[:0], text...), s.stream.UnmarshalJSON(text)
	}
	s.streamErr, s.stale = err, true
}

// takeCamera keeps the last model in place of a message that is damaged.
func (s *scene) takeCamera(message []byte) {
	switch c, err := ros.ParseCameraInfo(message); {
	case s.keys.Calibration != "":
	case err != nil && s.calibration == (ros.Calibration{}):
		s.cameraErr = err
	case err == nil && c != s.calibration:
		s.calibration, s.stale = c, true
		s.camera, s.cameraErr = s.calibration.Camera()
	}
}

// takeFormat returns the format of a picture's frame.
func (s *scene) takeFormat(p *ros.Picture, r role) frame.Format {
	if p.Format != s.format || r != s.role || p.Note != s.note {
		s.format, s.role, s.note, s.stale = p.Format, r, p.Note, true
	}
	f := p.Format
	f.Color = sourcekeys.Color(s.keys, f.Color)
	return f
}

func (s *scene) describe(f frame.Format) pipeline.SourceInfo {
	s.stale = false
	info := pipeline.SourceInfo{
		Live: s.realtime, NoReopen: true, FPS: s.stream.FPS, StandIn: s.stream.StandIn, Relays: true, UsesAlloc: true,
		Clock: "as recorded", Copies: 1, Notes: []string{"each picture is copied out of the file's buffer"},
	}
	if s.role == compressedRole {
		info.Notes[0] = "each picture is decoded on the CPU, then copied"
	}
	if s.included != 0 {
		info.Notes = append(info.Notes, "time_offset is not added, because the recorded times include the flight's")
	}
	recorded := s.stream.View
	if s.subject.stage == "" {
		info.Clock = "the images' header stamps"
		var note string
		var err error
		if recorded.Camera, note, err = s.bagCamera(f); err != nil {
			info.Fallbacks = []string{fmt.Sprintf("the camera model in %s is not used: %v; set calibration", settings.Quote(s.subject.camera), err)}
		}
		recorded.SourceSize, info.Notes = f.Size, append(info.Notes, note)
	}
	info.Notes = slices.DeleteFunc(append(info.Notes, s.note, s.subject.note), func(note string) bool { return note == "" })
	info.View = func(f frame.Format) (frame.View, []string, error) { return s.view(recorded, f) }
	return info
}

func (s *scene) bagCamera(f frame.Format) (*frame.Camera, string, error) {
	camera := s.camera
	if camera == nil {
		return nil, "", s.cameraErr
	}
	if strings.HasPrefix(path.Base(baseTopic(s.subject.topic)), "image_rect") { // the lens has been undone
		camera = cmp.Or(camera.Rectified, &frame.Camera{Size: camera.Size, K: camera.K, R: camera.R})
	}
	return calib.Fit(camera, f.Size)
}

// view uses only what never changes in s, since a plan may call it while frames are read. A calibration
// is of the source's frames, so it follows the steps that made the recorded ones.
func (s *scene) view(view frame.View, f frame.Format) (frame.View, []string, error) {
	source, back := f, frame.Identity()
	for _, step := range view.Steps {
		source.Size, back = view.SourceSize, step.Matrix.Mul(back)
	}
	own, notes, err := s.ownView(source)
	if err != nil {
		return view, nil, err
	}
	view.Mount = cmp.Or(own.Mount, view.Mount)
	switch forward, ok := back.Inverse(); {
	case own.Camera == nil:
	case len(view.Steps) == 0:
		view.Camera = own.Camera
	case !ok || slices.ContainsFunc(view.Steps, func(s frame.Step) bool { return s.Lens != nil }):
		notes = []string{"calibration is not used, because the frames were undistorted before they were recorded"}
	default:
		view.Camera = own.Camera.Moved(forward, f.Size)
	}
	return view, notes, nil
}
