package pipeline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

const randomFrames = 24

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

type randomGraph struct {
	*pipeline.Graph
	gpu   *lazyGPU
	seen  map[string]*[]uint64
	asked map[[2]string]pipeline.Edge
}

// newRandomGraph makes forks and joins of CPU and GPU stages, on a GPU with random abilities.
// A lossy graph has a live source, or edges that thin and drop.
func newRandomGraph(t *testing.T, seed uint64, lossy bool) randomGraph {
	random := rand.New(rand.NewPCG(seed, 2))
	g := randomGraph{Graph: pipeline.New(), seen: map[string]*[]uint64{}, asked: map[[2]string]pipeline.Edge{}}
	g.gpu = &lazyGPU{t: t, abilities: frame.Abilities{
		Name: "lazy", CUDA: true, Compute: pick(random, 53, 87), Integrated: random.IntN(2) == 0,
		MapHost: random.IntN(5) > 0, Managed: random.IntN(5) > 0, ConcurrentManaged: random.IntN(2) == 0,
	}}
	source := markedSource(randomFrames)
	source.FPS, source.Live, source.Scarce = 10000, lossy && random.IntN(2) == 0, random.IntN(2) == 0
	g.Add("s0", source)
	writers, depth := []string{"s0"}, map[string]uint32{}
	for i := range 1 + random.IntN(9) {
		name := fmt.Sprint("s", i+1)
		g.seen[name] = new([]uint64)
		r := relay{gpu: g.gpu, sink: random.IntN(3) == 0, seen: g.seen[name], bad: func(err error) { t.Errorf("%s: %v", name, err) }}
		r.contract = pipeline.Contract{Access: pick(random, pipeline.OnCPU, pipeline.OnDevice), Blocks: random.IntN(4) == 0}
		if r.sink && random.IntN(3) == 0 {
			r.contract.Join = pipeline.Each
		}
		r.contract.Passes = !r.sink && random.IntN(3) == 0
		var edges []pipeline.Input
		for _, w := range random.Perm(len(writers))[:min(pick(random, 1, 1, 2, 3), len(writers))] {
			e := pipeline.Edge{Stage: writers[w], Memory: pick(random, rig.Memories...), Queue: pick(random, 0, 0, 0, 1, 5)}
			if lossy {
				e.OnFull = pick(random, pipeline.AutoOnFull, pipeline.AutoOnFull, pipeline.WaitOnFull, pipeline.DropOldest, pipeline.DropNewest)
				e.MaxFPS = pick(random, 0., 0, 0, 0, 2500)
				e.MaxAge = pick(random, 0, 0, 0, 0, 200*time.Microsecond)
			}
			needs := pipeline.Needs{Gathers: random.IntN(2) == 0, Holds: pick(random, 0, 0, 2)}
			r.depths = append(r.depths, depth[e.Stage])
			if random.IntN(5) == 0 {
				needs.Convert = relay{contract: pipeline.Contract{Access: pipeline.OnDevice}, depths: []uint32{depth[e.Stage]}, bad: r.bad}
				r.depths[len(r.depths)-1]++
			}
			r.contract.Inputs, edges, g.asked[[2]string{e.Stage, name}] = append(r.contract.Inputs, needs), append(edges, e), e
		}
		if g.Add(name, r, edges...); !r.sink {
			writers, depth[name] = append(writers, name), r.depths[0]+1
			if r.contract.Passes {
				depth[name]--
			}
		}
	}
	return g
}

func (g randomGraph) run(t *testing.T) pipeline.Stats {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	r := g.Start(ctx, pipeline.Options{})
	if err := r.Wait(); err != nil {
		t.Fatalf("%v\n%+v", err, r.Stats().Edges)
	}
	if g.gpu.blocks != 0 {
		t.Errorf("%d buffers were not freed", g.gpu.blocks)
	}
	return r.Stats()
}

func TestRandomGraphsDeliverEveryFrameAsPlanned(t *testing.T) {
	for seed := range uint64(300) {
		g := newRandomGraph(t, seed, false)
		for _, e := range g.run(t).Edges {
			if e.Frames != randomFrames || e.Dropped != 0 || e.Copied != uint64(e.Copies*randomFrames) || e.Note == "" {
				t.Errorf("%+v", e)
			}
			asked, gpu := g.asked[[2]string{e.From, e.To}].Memory, g.gpu.abilities
			possible := (asked != frame.ZeroCopy || gpu.MapHost) && (asked != frame.Managed || gpu.Managed)
			if asked != frame.AutoMemory && (e.Memory == asked) != possible {
				t.Errorf("asked for %s of %+v: %+v", asked, gpu, e)
			}
		}
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func TestRandomLossyGraphsEndAndKeepOrder(t *testing.T) {
	for seed := range uint64(300) {
		g := newRandomGraph(t, seed, true)
		stats := g.run(t)
		thinned := false
		for _, e := range g.asked {
			thinned = thinned || e.MaxFPS > 0
		}
		inputs := map[string]int{}
		for _, e := range stats.Edges {
			inputs[e.To]++
			if sent := stats.Stages[e.From].Frames; e.Frames+e.Dropped > sent || !thinned && e.Frames+e.Dropped < sent {
				t.Errorf("%d frames were sent: %+v", sent, e)
			}
		}
		for name, seen := range g.seen {
			if inputs[name] == 1 && !slices.IsSorted(*seen) {
				t.Errorf("%s saw %v", name, *seen)
			}
		}
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func TestRandomGraphsSurviveBeingCancelled(t *testing.T) {
	for seed := range uint64(100) {
		g := newRandomGraph(t, seed, seed%2 == 0)
		ctx, cancel := context.WithCancel(t.Context())
		g.Add("killer", relay{sink: true, fail: func(seq uint64) error {
			if seq >= seed%randomFrames {
				cancel()
			}
			return nil
		}}, pipeline.Edge{Stage: "s0", OnFull: pipeline.WaitOnFull})
		if err := g.Run(ctx); err != context.Canceled || g.gpu.blocks != 0 { //nolint:errorlint // no stage may be blamed
			t.Fatalf("seed %d: %v, with %d buffers left", seed, err, g.gpu.blocks)
		}
		cancel()
	}
}
