package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/pipeline"
)

// statusLine sums a run up in one line, with the most important part first.
type statusLine struct {
	start  time.Time
	recent []sample // of the last two seconds, so that a stall shows in the rates
}

type sample struct {
	at    time.Time
	stats pipeline.Stats
}

func (s *statusLine) text(now time.Time, plan *pipeline.Plan, stats pipeline.Stats) string {
	elapsed := now.Sub(s.start)
	if plan == nil {
		return clock(elapsed) + "  waiting for the first frame"
	}
	for len(s.recent) > 1 && now.Sub(s.recent[0].at) > 2*time.Second {
		s.recent = s.recent[1:]
	}
	s.recent = append(s.recent, sample{now, stats})

	parts := []string{clock(elapsed)}
	if done := progress(stats); done > 0 {
		const cells = 10
		left := time.Duration(float64(elapsed) * (1 - done) / done)
		parts = append(parts, fmt.Sprintf("[%-*s] %.0f%%, %s left", cells, strings.Repeat("#", int(done*cells)), 100*done, clock(left)))
	}
	parts = append(parts, fmt.Sprintf("%d dropped", dropped(stats)))
	for _, name := range ends(plan) {
		stage, oldest := stats.Stages[name], s.recent[0]
		fps := stage.FPS
		if span := now.Sub(oldest.at); span > 0 {
			fps = float64(stage.Frames-oldest.stats.Stages[name].Frames) / span.Seconds()
		}
		parts = append(parts, fmt.Sprintf("%s: %d frames, %.1f fps, %.1f ms", name, stage.Frames, fps, stage.Latency.P50))
	}
	return strings.Join(parts, "  ")
}

// progress is that of the file which is furthest from its end, or 0 if there is none.
func progress(stats pipeline.Stats) (least float64) {
	for _, s := range stats.Stages {
		if s.Progress > 0 && (least == 0 || s.Progress < least) {
			least = s.Progress
		}
	}
	return min(least, 1)
}

func dropped(stats pipeline.Stats) (total uint64) {
	for _, e := range stats.Edges {
		total += e.Dropped
	}
	for _, s := range stats.Stages {
		if s.DriverDropped != nil {
			total += *s.DriverDropped
		}
	}
	return total
}

// ends names the stages that nothing reads.
func ends(plan *pipeline.Plan) (names []string) {
	read := map[string]bool{}
	for _, e := range plan.Edges {
		read[e.From] = true
	}
	for _, s := range plan.Stages {
		if !read[s.Name] {
			names = append(names, s.Name)
		}
	}
	return names
}

func clock(d time.Duration) string {
	seconds := int(d.Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
