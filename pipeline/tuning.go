package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/atomicfile"
)

const (
	tuningVersion  = 1
	maxTuningBytes = 16 << 20
)

// Tuning holds the choices that measured fastest, by GPU, driver and kernel. The zero value
// is empty. Plans may share one, but not while [Graph.Tune] adds to it.
type Tuning struct {
	choices map[string]choice
}

// choice is a setting of a knob. Zero values leave the rules in force.
type choice struct {
	Memory   frame.Memory `json:"memory,omitzero"`
	Block    image.Point  `json:"block,omitzero"`
	Waves    int          `json:"waves,omitzero"`
	RowAlign int          `json:"row_align,omitzero"`
	NoGraph  bool         `json:"no_graph,omitzero"`
}

// The settings of a launch that are tried, and so all that a file may hold.
var (
	tunedBlocks = []image.Point{{32, 4}, {16, 16}, {32, 8}, {32, 16}, {64, 2}, {64, 4}, {128, 1}, {128, 2}, {256, 1}}
	tunedWaves  = []int{0, 1, 2, 4, 8}
	tunedAligns = []int{rowAlign, 64, 256, 512}
)

type tuningFile struct {
	Version int               `json:"version"`
	Choices map[string]choice `json:"choices"`
}

// LoadTuning reads what [Tuning.Save] wrote. A file that does not exist is an empty tuning.
func LoadTuning(path string) (*Tuning, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Tuning{}, nil
	} else if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(file, maxTuningBytes))
	var content tuningFile
	if err := errors.Join(err, file.Close(), json.Unmarshal(text, &content)); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if content.Version != tuningVersion {
		return nil, fmt.Errorf("%s has version %d, not %d", path, content.Version, tuningVersion)
	}
	for key, c := range content.Choices {
		shape := choice{Block: c.Block, Waves: c.Waves, RowAlign: c.RowAlign}
		if shape != (choice{}) && (!slices.Contains(tunedBlocks, c.Block) || !slices.Contains(tunedWaves, c.Waves) || !slices.Contains(tunedAligns, c.RowAlign)) {
			return nil, fmt.Errorf("%s is damaged: the launch of %q is impossible", path, key)
		}
	}
	return &Tuning{content.Choices}, nil
}

// Save replaces a file, and makes its folders.
func (t *Tuning) Save(path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		e := json.NewEncoder(w)
		e.SetIndent("", " ")
		return e.Encode(tuningFile{tuningVersion, t.choices})
	})
}

func (t *Tuning) lookUp(key string) (choice, bool) {
	if t == nil {
		return choice{}, false
	}
	c, ok := t.choices[key]
	return c, ok
}

func (c choice) describe(kind knobKind) string {
	switch {
	case kind == memoryKnob && c.Memory == frame.AutoMemory:
		return "as the rules choose"
	case kind == memoryKnob:
		return c.Memory.String()
	case kind == graphKnob && !c.NoGraph:
		return "one CUDA graph"
	case kind == graphKnob:
		return "separate launches"
	}
	grid := "a thread for each tile"
	if c.Waves > 0 {
		grid = fmt.Sprintf("%dx the resident blocks", c.Waves)
	}
	return fmt.Sprintf("block %dx%d, %s, rows padded to %d", c.Block.X, c.Block.Y, grid, c.RowAlign)
}

// shapedStream gives a worker's launches the shape that measured fastest.
type shapedStream struct {
	frame.Stream
	launch choice
}

func (s *shapedStream) Launch(fn frame.Function, shape frame.Shape, args []byte) error {
	if shape.Block == (image.Point{}) {
		shape.Block, shape.Waves = s.launch.Block, s.launch.Waves
	}
	return s.Stream.Launch(fn, shape, args)
}
