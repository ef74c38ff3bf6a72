// Package soak is the program behind scripts/soak. It is a benchmark, so that it is built with
// the tests and can use their kit, but never runs with them.
package soak

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
)

var (
	program = flag.String("pipectl", "", "the program to try")
	disk    = flag.String("disk", "", "an empty file system of a few megabytes, which is filled")
	minutes = flag.Float64("minutes", 30, "how long the faults go on")
	seed    = flag.Uint64("seed", 1, "decides the faults' order and lengths")
)

const (
	fps = 15 // of both sources
	// The goals.
	ramGrowth, threadGrowth = 0.05, 2
	leastShare              = 0.95 // of its frames that a control branch must get
	frameAgain              = 2 * time.Second
)

type soak struct {
	*testing.B
	random  *rand.Rand
	camera  *mediamtx.Server
	pipectl *pipectl

	size, variant int // the camera's and the file's present ones
	stalled       []func()
	recordings    recordings

	faults    map[string]int
	samples   []usage         // one after each fault
	returns   []time.Duration // from the camera's return to a frame in the control branch
	steered   uint64          // frames in that branch during faults that leave the camera alone
	steerTime time.Duration
}

func BenchmarkSoak(b *testing.B) {
	if *program == "" || *disk == "" {
		b.Skip("scripts/soak runs this")
	}
	s := &soak{B: b, random: rand.New(rand.NewPCG(*seed, 0)), camera: mediamtx.Start(b, mediamtx.Options{}), faults: map[string]int{}}
	s.publish()
	s.pipectl = startPipectl(b, s.file())
	defer s.endStalls()
	s.settle("the start")
	stopWatching := s.pipectl.watch(b)
	defer stopWatching()

	start, before := time.Now(), s.pipectl.stats(b)
	for round := 1; time.Since(start).Minutes() < *minutes; round++ {
		for _, i := range s.random.Perm(len(faults)) { // each round has every fault, so rounds compare
			s.inflict(faults[i])
		}
		fmt.Printf("%6.1f min, round %d: %s\n", time.Since(start).Minutes(), round, median(s.samples[len(s.samples)-len(faults):]))
	}
	took, after := time.Since(start), s.pipectl.stats(b)
	previews := stopWatching()
	cpu := s.pipectl.stop(b)
	s.recordings.check(b, true)

	fmt.Printf("\n%d faults in %.1f minutes with seed %d. pipectl took %.0f%% of a core, and gave %d previews.\n", len(s.samples), took.Minutes(), *seed, 100*cpu.Seconds()/took.Seconds(), previews)
	for _, name := range slices.Sorted(maps.Keys(s.faults)) {
		fmt.Printf("  %4d  %s\n", s.faults[name], name)
	}
	s.judgeUsage()
	other := float64(after.Stages["other-control"].Frames-before.Stages["other-control"].Frames) / took.Seconds()
	s.judge(other >= leastShare*fps, "the other source's control branch: %.2f of %d fps", other, fps)
	own := float64(s.steered) / s.steerTime.Seconds()
	s.judge(own >= leastShare*fps, "the camera's control branch, in faults of the rest: %.2f of %d fps", own, fps)
	slices.Sort(s.returns)
	s.judge(slices.Max(s.returns) <= frameAgain, "frames after the camera's return: median %.2f s, worst %.2f s", s.returns[len(s.returns)/2].Seconds(), slices.Max(s.returns).Seconds())
	s.judge(previews > 0, "previews: %d", previews)
	r := &s.recordings
	s.judge(r.played > 0 && r.unplayable == 0 && r.cut <= s.faults[diskFull], "recordings: %d play, with %d frames; %d of them are cut short, and %d do not play", r.played, r.frames, r.cut, r.unplayable)
	s.judge(r.most <= maxDisk, "recordings on the disk: %d bytes at most, of %d", r.most, maxDisk)
}

func (s *soak) judge(ok bool, format string, args ...any) {
	verdict := "ok  "
	if !ok {
		verdict = "FAIL"
		s.Fail()
	}
	fmt.Println(verdict, fmt.Sprintf(format, args...))
}

// judgeUsage compares the first and the last third of what follows the warm-up, in whole rounds.
func (s *soak) judgeUsage() {
	rounds := len(s.samples) / len(faults)
	if rounds < 3 {
		s.judge(false, "%d rounds are too few to compare; give it more minutes", rounds)
		return
	}
	warm := (rounds + 4) / 5
	span := max((rounds-warm)/3, 1) * len(faults)
	early, late := median(s.samples[warm*len(faults):][:span]), median(s.samples[len(s.samples)-span:])
	growth := float64(late.kilobytes)/float64(early.kilobytes) - 1
	s.judge(growth <= ramGrowth, "RAM: %.1f MB after %d rounds of warm-up, %.1f MB at the end (%+.1f%%)", float64(early.kilobytes)/1e3, warm, float64(late.kilobytes)/1e3, 100*growth)
	// Go keeps every thread that it has once needed, so a busy moment may add one.
	s.judge(late.threads <= early.threads+threadGrowth, "threads: %d, then %d", early.threads, late.threads)
	s.judge(late.descriptors <= early.descriptors+1, "descriptors: %d, then %d", early.descriptors, late.descriptors)
}

func (s *soak) inflict(f fault) {
	start, before := time.Now(), s.pipectl.stats(s.B).Stages["control"].Frames
	f.inflict(s)
	s.faults[f.name]++
	if f.ofCamera {
		back, frames := time.Now(), s.pipectl.stats(s.B).Stages["control"].Frames
		s.await("a frame after: "+f.name, func() bool { return s.pipectl.stats(s.B).Stages["control"].Frames > frames })
		s.returns = append(s.returns, time.Since(back))
	}
	if s.settle(f.name); !f.ofCamera {
		s.steered, s.steerTime = s.steered+s.pipectl.stats(s.B).Stages["control"].Frames-before, s.steerTime+time.Since(start)
	}
	s.samples = append(s.samples, s.pipectl.usage(s.B))
	s.recordings.check(s.B, false)
}

// settle waits until every stage is at work, and has had a second's frames.
func (s *soak) settle(after string) {
	s.await("every stage to work after: "+after, func() bool { return s.pipectl.get("/healthz") != nil })
	before := s.pipectl.stats(s.B)
	s.await("frames in every stage after: "+after, func() bool {
		for name, stage := range s.pipectl.stats(s.B).Stages {
			if stage.Frames < before.Stages[name].Frames+fps {
				return false
			}
		}
		return true
	})
}

func (s *soak) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s\n%s", what, s.pipectl.tail())
		}
	}
}

func must(b *testing.B, err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}
