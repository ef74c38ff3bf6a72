package blackbox

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/internal/bytesize"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Blackbox writes its inputs' frames, camera models and results, with the config and the plan, to
// MCAP files that survive a crash.
type Blackbox struct {
	Path        string         `key:"path" required:"true" path:"true" writes:"true" series:"true" doc:"A name that ends in .mcap. It may hold {n}, the next unused number, and {time}, the file's start in UTC; then each event has its own file. No file is ever replaced. Folders are made as needed."`
	Codec       Codec          `key:"codec" default:"lossless" doc:"How pictures are stored. Only lossless ones replay to the same results."`
	Quality     int            `key:"quality" min:"1" max:"100" default:"90" doc:"The quality of a JPEG."`
	Compression Compression    `key:"compression" default:"none" doc:"Packs the file's chunks, which loses nothing and takes processor time."`
	ResultsOnly []string       `key:"results_only" doc:"Inputs, or the trigger, whose pixels are left out."`
	Trigger     string         `key:"trigger" doc:"A stage whose results are an event. Only the time around events is written. The stage is recorded as an input is."`
	Before      *time.Duration `key:"before" min:"0s" max:"10m" default:"5s" doc:"How much of the time before an event is written. With this key or a trigger, SIGUSR1 and POST /trigger are events too."`
	After       *time.Duration `key:"after" min:"0s" max:"24h" default:"5s" doc:"How much of the time after an event is written."`
	MaxMemory   string         `key:"max_memory" default:"512M" doc:"The most bytes that frames may take while they wait for an event or for the disk, such as 200M or 2G."`
}

// Codec is how a [Blackbox] stores pictures.
type Codec uint8

// The codecs.
const (
	Lossless Codec = iota
	JPEG
)

// Choices lists the names that a file may use, indexed by value.
func (Codec) Choices() []string { return []string{"lossless", "jpeg"} }

func (c Codec) String() string { return enum.Name(c) }

// Compression is how a [Blackbox] packs its files' chunks.
type Compression uint8

// The kinds of compression.
const (
	Uncompressed Compression = iota
	LZ4
	Zstd
)

// Choices lists the names that a file may use, indexed by value.
func (Compression) Choices() []string { return []string{"none", "lz4", "zstd"} }

func (c Compression) String() string { return enum.Name(c) }

const (
	defaultQuality = 90
	defaultMargin  = 5 * time.Second // before and after an event
	defaultMemory  = "512M"
)

// Spec implements [pipeline.Stage].
func (b Blackbox) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "blackbox", Sink: true, MaxInputs: 64, Partial: true, Restarts: true, Outward: true,
		Trigger: b.Trigger, Triggered: b.ringed(),
		Doc: "Records frames, camera models and results, with the config and the plan, in an MCAP file of ROS 2 messages that survives a crash: all of them, or the seconds around each event.",
	}
}

// ringed reports whether only the time around events is written.
func (b Blackbox) ringed() bool { return b.Trigger != "" || b.Before != nil }

// Validate checks the path, the memory, and which keys go together.
func (b Blackbox) Validate() error {
	_, err := b.settle()
	return err
}

// boxConfig is a [Blackbox] with its text parsed and its defaults filled in.
type boxConfig struct {
	Blackbox
	series        numbered.Series
	limit         int64 // bytes
	before, after time.Duration
}

func (b Blackbox) settle() (c boxConfig, err error) {
	refuse := func(key, format string, args ...any) {
		err = errors.Join(err, pipeline.KeyErrorf(key, format, args...))
	}
	margin := new(defaultMargin)
	c = boxConfig{Blackbox: b, before: *cmp.Or(b.Before, margin), after: *cmp.Or(b.After, margin)}
	c.Quality, c.MaxMemory = cmp.Or(b.Quality, defaultQuality), cmp.Or(b.MaxMemory, defaultMemory)

	var wrong error
	if !strings.EqualFold(filepath.Ext(b.Path), ".mcap") {
		refuse("path", "path %s must end in .mcap, such as out/{n}.mcap", settings.Quote(filepath.Base(b.Path)))
	} else if c.series, wrong = numbered.ParseSeries(b.Path); wrong != nil {
		refuse("path", "%w", wrong)
	}
	limit, _ := bytesize.Parse(c.MaxMemory)
	if c.limit = int64(limit); limit < 1e5 || limit > 1e12 {
		refuse("max_memory", "max_memory %s is not a size from 100k to 1T; it counts bytes, such as 200M or 2G", settings.Quote(c.MaxMemory))
	}
	if b.After != nil && !b.ringed() {
		refuse("after", "after has no effect without events; set before for those of a signal or an HTTP call, or name a trigger")
	}
	if b.Quality != 0 && b.Codec != JPEG {
		refuse("quality", "quality has no effect on lossless pictures; set codec: jpeg, or leave it out")
	}
	return c, err
}
