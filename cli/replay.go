package cli

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

// replay is --replay and the flags that go with it.
type replay struct {
	path     string
	realtime bool
	topics   map[string]string
	enable   []string

	// What the last load has met.
	sources, outward, notes []string
}

func (r *replay) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.path, "replay", "", "swap each source for its recording in `BOX.mcap`, and turn off what would reach a vehicle, a network or a recording")
	flags.BoolVar(&r.realtime, "realtime", false, "with --replay, keep the recorded pace, in place of full speed")
	flags.StringToStringVar(&r.topics, "topic", nil, "with --replay, give a source another name's recording, as `SOURCE=TOPIC`; repeatable")
	flags.StringSliceVar(&r.enable, "enable", nil, "with --replay, keep this `STAGE` on, such as a mavlink stage; repeatable")
}

func (r *replay) checkFlags(cmd *cobra.Command) error {
	if cmd.Flags().Changed("replay") && r.path == "" { // an empty variable must not start a real flight
		return wrongCallf("--replay needs a file")
	}
	for _, name := range []string{"realtime", "topic", "enable"} {
		if cmd.Flags().Changed(name) && r.path == "" {
			return wrongCallf("--%s needs --replay", name)
		}
	}
	return nil
}

func (r *replay) load(l pipeline.Loader, path string) (*pipeline.Graph, error) {
	if r.path == "" {
		return l.Load(path)
	}
	if _, err := os.Stat(r.path); err != nil {
		return nil, wrongCallf("--replay: %w", err)
	}
	g, err := r.loadSwapped(l, path)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		if !slices.Contains(r.sources, name) {
			return nil, wrongCallf("--topic: there is no source %s; %s", settings.Quote(name), settings.Hint(name, r.sources))
		}
	}
	for _, name := range r.enable {
		if !slices.Contains(r.outward, name) {
			return nil, wrongCallf("--enable: a replay turns off no stage %s, only these: [%s]", settings.Quote(name), strings.Join(r.outward, ", "))
		}
	}
	return r.withoutDrops(l, path, g)
}

// withoutDrops loads the file again if an edge would drop frames, since at full speed it would drop
// most, and others each time.
func (r *replay) withoutDrops(l pipeline.Loader, path string, g *pipeline.Graph) (*pipeline.Graph, error) {
	drops := func(e pipeline.Edge) bool {
		return e.MaxAge > 0 || e.OnFull == pipeline.DropOldest || e.OnFull == pipeline.DropNewest
	}
	var lossy []string
	for name, from := range g.Stages() {
		if _, isOff := g.Stage(name).(off); !isOff && slices.ContainsFunc(from, drops) {
			lossy = append(lossy, name)
			l.Set = append(slices.Clip(l.Set), name+".from.on_full=", name+".from.max_age=")
		}
	}
	if r.realtime || len(lossy) == 0 {
		return g, nil
	}
	g, err := r.loadSwapped(l, path)
	r.notes = append(r.notes, "no frame is dropped in front of "+strings.Join(lossy, ", ")+" at full speed; --realtime keeps on_full and max_age")
	return g, err
}

func (r *replay) loadSwapped(l pipeline.Loader, path string) (*pipeline.Graph, error) {
	r.sources, r.outward, r.notes, l.Swap = nil, nil, nil, r.swap
	return l.Load(path)
}

func (r *replay) swap(name string, s pipeline.Stage) pipeline.Stage {
	if _, ok := s.(pipeline.Source); ok {
		r.sources = append(r.sources, name)
		return r.recordingOf(name, s)
	}
	if !s.Spec().Outward {
		return nil
	}
	if r.outward = append(r.outward, name); slices.Contains(r.enable, name) {
		return nil
	}
	r.notes = append(r.notes, name+" is off in a replay; --enable "+name+" keeps it on")
	return off{s.Spec()}
}

// recordingOf lets the file's calibration, mount and colour stand, so that a better one can be tried on an old flight.
func (r *replay) recordingOf(name string, source pipeline.Stage) pipeline.Stage {
	keys := sourcekeys.Of(source)
	if _, err := os.Stat(keys.Calibration); keys.Calibration != "" && errors.Is(err, fs.ErrNotExist) {
		r.notes = append(r.notes, keys.Calibration+" is not here, so "+name+" has the camera model that was recorded")
		keys.Calibration, keys.CalibrationCamera = "", ""
	}
	stage := blackbox.Replay{Path: r.path, Topic: name, Realtime: r.realtime, Common: keys}
	stage.TimeOffset, stage.BagTimeOffset = 0, keys.TimeOffset
	if topic, ok := r.topics[name]; ok {
		stage.Topic = topic
	}
	return stage
}

func (r *replay) tell(log *slog.Logger) {
	for _, note := range r.notes {
		log.Info(note)
	}
}

// off takes the inputs of a stage that must not act, and passes the first on if that stage would.
type off struct{ was pipeline.Spec }

func (o off) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "off", Sink: o.was.Sink, Partial: o.was.Sink, MaxInputs: o.was.MaxInputs, Device: device.Open}
}

func (o off) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	c := pipeline.Contract{
		Access: pipeline.Untouched, Passes: !o.was.Sink, Notes: []string{"a replay turns " + o.was.Type + " off"},
		Work: pipeline.WorkerFunc(func(context.Context, []*frame.Frame, *frame.Frame) error { return nil }),
	}
	if o.was.Sink {
		c.Join = pipeline.Each
	}
	return c, nil
}
