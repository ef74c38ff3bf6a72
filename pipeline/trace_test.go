package pipeline_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
)

func traced(t *testing.T, g *pipeline.Graph) (*testkit.Trace, pipeline.Stats, error) {
	var out bytes.Buffer
	r := g.Start(t.Context(), pipeline.Options{Trace: &out})
	err := r.Wait()
	trace := testkit.ReadTrace(t, out.Bytes())
	if !trace.Whole || trace.LeftOut > 0 || trace.Loose > 0 {
		t.Errorf("whole: %v, with %d left out and %d loose arrows", trace.Whole, trace.LeftOut, trace.Loose)
	}
	return trace, r.Stats(), err
}

func TestATraceLinksEachFrameThroughAForkAndAJoin(t *testing.T) {
	const frames, delay = 20, time.Millisecond
	g := pipeline.New()
	cam := g.Add("cam", markedSource(frames))
	g.Add("join", relay{sink: true}, g.Add("quick", relay{}, cam), g.Add("slow", relay{delay: delay}, cam))
	trace, _, err := traced(t, g)
	if err != nil {
		t.Fatal(err)
	}
	for stage, want := range map[string][]string{"cam": nil, "quick": {"cam"}, "slow": {"cam"}, "join": {"quick", "slow"}} {
		found := trace.Find("Stages", stage)
		if len(found) != frames {
			t.Fatalf("%s has %d slices", stage, len(found))
		}
		for seq, s := range found {
			var from []string
			for _, writer := range s.From {
				if from = append(from, writer.Name); writer.Args != s.Args {
					t.Errorf("%+v is linked to %+v", *s, *writer)
				}
			}
			if s.Track != stage || s.Args.Source != "cam" || s.Args.Seq != seq || !slices.Equal(from, want) || stage == "slow" && s.For < delay {
				t.Errorf("%+v comes from %q", *s, from)
			}
		}
	}
	waits, slow := trace.Find("Edges", "queue cam -> slow"), trace.Find("Stages", "slow")
	if len(waits) != frames {
		t.Fatalf("%d frames have waited", len(waits))
	}
	for i, wait := range waits {
		if wait.Args.Seq != i || wait.End() > slow[i].At || i > 0 && wait.End() < slow[i-1].End() {
			t.Errorf("%+v does not end just before %+v", *wait, *slow[i])
		}
	}
}

func TestATraceAccountsForEveryFrameOfALiveSource(t *testing.T) {
	const frames = 60
	g := pipeline.New()
	g.Add("cam", liveSource(frames, 1000))
	g.Add("slow", relay{sink: true, delay: 20 * time.Millisecond}, pipeline.Edge{Stage: "cam", MaxFPS: 500})
	trace, stats, err := traced(t, g)
	var seqs []uint64
	dropped := trace.Find("Edges", "dropped: queue_full")
	for _, s := range slices.Concat(trace.Find("Stages", "slow"), dropped, trace.Find("Edges", "thinned by max_fps")) {
		seqs = append(seqs, uint64(s.Args.Seq))
	}
	if slices.Sort(seqs); err != nil || !slices.Equal(seqs, counting(frames)) || len(dropped) == 0 || len(dropped) != int(edgeOf(t, stats, "cam", "slow").Dropped) {
		t.Errorf("%v; %d dropped, of the frames %v", err, len(dropped), seqs)
	}
}

func TestATraceShowsTheFrameThatFailed(t *testing.T) {
	g := pipeline.New()
	g.Add("end", relay{sink: true, fail: func(seq uint64) error {
		if seq == 2 {
			return errors.New("broken")
		}
		return nil
	}}, g.Add("cam", markedSource(5)))
	trace, _, err := traced(t, g)
	if found := trace.Find("Stages", "end"); err == nil || len(found) != 3 || found[1].Args.Failed || !found[2].Args.Failed {
		t.Errorf("%v, with %d slices", err, len(found))
	}
}

func TestATraceShowsEachFrameThatADisabledStageMisses(t *testing.T) {
	g := pipeline.New()
	cam := g.Add("cam", markedSource(5))
	g.Add("other", relay{sink: true}, cam)
	g.Add("end", relay{sink: true, fail: func(seq uint64) error {
		if seq == 2 {
			return errors.New("broken")
		}
		return nil
	}}, cam).OnError = pipeline.DisableOnError
	trace, stats, err := traced(t, g)
	var seqs []int
	for _, s := range trace.Find("Edges", "dropped: stage_down") {
		seqs = append(seqs, s.Args.Seq)
	}
	if counted := edgeOf(t, stats, "cam", "end").Dropped; err != nil || counted != 2 || !slices.Equal(seqs, []int{3, 4}) {
		t.Errorf("%v; %d are counted, and the trace has the frames %v", err, counted, seqs)
	}
}

func TestARunDoesNotWaitForItsTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const frames = 8000 // whose events do not fit into the trace's memory
		unread, out := io.Pipe()
		defer func() { _ = unread.Close() }()
		g := pipeline.New()
		g.Add("end", relay{sink: true}, g.Add("cam", markedSource(frames)))
		r := g.Start(t.Context(), pipeline.Options{Trace: out})
		if synctest.Wait(); r.Stats().Stages["end"].Frames != frames {
			t.Errorf("%d frames have arrived before any time has passed", r.Stats().Stages["end"].Frames)
		}
		if err := r.Wait(); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkTrace(b *testing.B) {
	for name, out := range map[string]io.Writer{"off": nil, "on": io.Discard} {
		b.Run(name, func(b *testing.B) {
			source := markedSource(1)
			source.Frames = b.N
			g := pipeline.New()
			last := g.Add("cam", source)
			for _, name := range []string{"a", "b", "c", "d"} {
				last = g.Add(name, relay{}, last)
			}
			g.Add("end", relay{sink: true}, last)
			b.ReportAllocs()
			if err := g.Start(b.Context(), pipeline.Options{Trace: out}).Wait(); err != nil {
				b.Fatal(err)
			}
		})
	}
}
