package device

import (
	"encoding/binary"
	"errors"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// maxGraphs bounds a stream's graphs. It needs one for each combination of buffers that its
// pools come round to; any beyond these are launched one by one.
const maxGraphs = 64

var defaultBlock = image.Pt(32, 4)

// launcher is the part of a stream that shapes launches and gathers them into graphs.
type launcher struct {
	resident map[occupant]int

	gathering bool
	gathered  []gathered
	recipe    []byte // everything that the gathered launches are given, which names their graph
	graphs    map[string]cuda.Graph
}

type occupant struct {
	fn      cuda.Function
	threads int
}

type gathered struct {
	fn          cuda.Function
	grid, block image.Point
	from, to    int // its arguments in the recipe
}

// OnLaunch is for tests. It is told of each launch on the GPU, before the driver is.
var OnLaunch func(k *frame.Kernel, work image.Point, args []byte)

func (s *gpuStream) Launch(loaded frame.Function, shape frame.Shape, args []byte) (err error) {
	fn := loaded.(*function).raw
	if OnLaunch != nil {
		OnLaunch(loaded.(*function).kernel, shape.Work, args)
	}
	if shape.Block == (image.Point{}) {
		shape.Block = defaultBlock
	}
	if shape.Grid == (image.Point{}) {
		if shape.Grid, err = s.gridFor(fn, shape); err != nil {
			return err
		}
	}
	if !s.gathering {
		return s.raw.Launch(fn, shape.Grid, shape.Block, args)
	}
	for _, n := range [...]int{int(fn), shape.Grid.X, shape.Grid.Y, shape.Block.X, shape.Block.Y} {
		s.recipe = binary.NativeEndian.AppendUint64(s.recipe, uint64(n))
	}
	s.gathered = append(s.gathered, gathered{fn, shape.Grid, shape.Block, len(s.recipe), len(s.recipe) + len(args)})
	s.recipe = append(s.recipe, args...)
	return nil
}

func (l *launcher) gridFor(fn cuda.Function, shape frame.Shape) (grid image.Point, err error) {
	o := occupant{fn, shape.Block.X * shape.Block.Y}
	resident, known := l.resident[o]
	if !known {
		if resident, err = fn.Resident(o.threads); err != nil {
			return grid, err
		}
		l.resident[o] = resident
	}
	if resident == 0 {
		return grid, driver.ErrShape
	}
	grid = image.Pt(ceilDiv(shape.Work.X, shape.Block.X), ceilDiv(shape.Work.Y, shape.Block.Y))
	if most := shape.Waves * resident; most > 0 {
		grid.X = min(grid.X, most)
		grid.Y = min(grid.Y, most/grid.X)
	}
	return grid, nil
}

func (s *gpuStream) Gather() { s.gathering, s.gathered, s.recipe = true, s.gathered[:0], s.recipe[:0] }

func (s *gpuStream) Flush() (err error) {
	s.gathering = false
	graph, ok := s.graphs[string(s.recipe)]
	if !ok && len(s.graphs) < maxGraphs {
		if graph, err = s.raw.Capture(s.launchGathered); err == nil {
			s.graphs[string(s.recipe)], ok = graph, true
		}
	}
	if ok {
		err = s.raw.Replay(graph)
	} else if err == nil {
		err = s.launchGathered()
	}
	_, signalErr := s.Signal()
	return errors.Join(err, signalErr)
}

func (s *gpuStream) launchGathered() error {
	for _, g := range s.gathered {
		if err := s.raw.Launch(g.fn, g.grid, g.block, s.recipe[g.from:g.to]); err != nil {
			return err
		}
	}
	return nil
}

func (l *launcher) closeGraphs() (err error) {
	for _, g := range l.graphs {
		err = errors.Join(err, g.Close())
	}
	return err
}
