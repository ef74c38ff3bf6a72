package video

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/internal/bytesize"
	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/video/internal/archive"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
)

// Record writes frames to video files that survive a crash.
type Record struct {
	Path      string         `key:"path" required:"true" path:"true" writes:"true" series:"true" doc:"A name that ends in .mp4 or .mkv. It may hold {n}, the next unused number, and {time}, the file's start in UTC. Folders are made as needed."`
	Overwrite bool           `key:"overwrite" doc:"Replace the file of an earlier run, where the path has neither {n} nor {time}."`
	Segment   time.Duration  `key:"segment" min:"100ms" doc:"Start a new file at this interval."`
	MaxDisk   string         `key:"max_disk" doc:"The most bytes that this stage's files may take, such as 10G or 500M. Its oldest are removed, also those of earlier runs."`
	Trigger   string         `key:"trigger" doc:"A stage whose results start a clip. Nothing else is recorded."`
	Before    *time.Duration `key:"before" min:"0s" max:"10m" default:"5s" doc:"How long before its first result a clip starts, at least."`
	After     *time.Duration `key:"after" min:"0s" max:"24h" default:"5s" doc:"How long a clip goes on after its last result."`
	Encoding
}

// Spec implements [pipeline.Stage].
func (r Record) Spec() pipeline.Spec {
	return r.spec(pipeline.Spec{
		Type: "record", Outward: true, Trigger: r.Trigger,
		Doc: "Records MP4 or Matroska that survives a crash: one file, segments, or a clip for each event.",
	})
}

// Validate checks the path, the budget, and which keys go together.
func (r Record) Validate() error {
	_, err := r.storage()
	for key, set := range map[string]bool{"before": r.Before != nil, "after": r.After != nil && r.Before == nil} {
		if set && r.Trigger == "" {
			err = errors.Join(err, pipeline.KeyErrorf(key, "%s has no effect without a trigger; name the stage whose results start a clip", key))
		}
	}
	return errors.Join(err, r.validate())
}

// storage is what the settings say of the files.
func (r Record) storage() (c archive.Config, err error) {
	switch strings.ToLower(filepath.Ext(r.Path)) {
	case ".mp4":
		c.Kind = container.MP4
	case ".mkv":
		c.Kind = container.Matroska
	default:
		err = fmt.Errorf("path %s must end in .mp4 or .mkv, such as out/{n}.mp4", settings.Quote(filepath.Base(r.Path)))
	}
	if err == nil {
		c.Series, err = numbered.ParseSeries(r.Path)
	}
	if err != nil {
		err = &pipeline.KeyError{Key: "path", Err: err}
	}
	budget, budgetErr := parseBudget(r.MaxDisk)
	c.Budget, c.Overwrite = budget, r.Overwrite
	return c, errors.Join(err, budgetErr)
}

// parseBudget gives bytes, or 0 for no text.
func parseBudget(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	n, ok := bytesize.Parse(text)
	if !ok {
		return 0, pipeline.KeyErrorf("max_disk", "max_disk %s is not a size, such as 10G or 500M", settings.Quote(text))
	}
	// A forgotten unit would remove every recording.
	if n < 1e4 || n > 1e15 {
		return 0, pipeline.KeyErrorf("max_disk", "max_disk %s is not from 10k to 1000T; it counts bytes, such as 10G or 500M", settings.Quote(text))
	}
	return int64(n + 0.5), nil
}
