package monitor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestMetricsAreWhatPrometheusExpects(t *testing.T) {
	t.Parallel()
	const frames = 30
	source := camera(0, 0, 0)
	source.Frames, source.FPS = frames, 200
	g := pipeline.New()
	cam := g.Add("cam", source)
	g.Add("slow", taking(30*time.Millisecond), cam)
	g.Add("all", taking(0), pipeline.Edge{Stage: "cam", Queue: frames})
	g.Add("off", failing("no disk"), cam).OnError = pipeline.DisableOnError
	run := start(t, g)
	<-run.Done()
	text := get(t, serve(t, run, "").URL+"/metrics").body

	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("the linter says %v, %v", problems, err)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "monitoring.md"))
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]*dto.Metric{}
	for name, family := range families {
		if !strings.HasPrefix(name, "process_") && !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/monitoring.md lacks %s", name)
		}
		for _, m := range family.Metric {
			key := strings.TrimPrefix(name, "eglpipe_")
			for _, label := range m.Label {
				key += " " + label.GetName() + "=" + label.GetValue()
			}
			series[key] = m
		}
	}
	value := func(key string) float64 {
		if series[key] == nil {
			t.Errorf("there is no %s", key)
		}
		return series[key].GetCounter().GetValue() + series[key].GetGauge().GetValue()
	}
	for key, want := range map[string]float64{
		"stage_frames_total stage=cam":                                 frames,
		"edge_frames_total from=cam to=all":                            frames,
		"edge_dropped_frames_total from=cam reason=max_age to=all":     0,
		"edge_dropped_frames_total from=cam reason=queue_full to=slow": frames - value("stage_frames_total stage=slow"),
		"edge_copies_total from=cam to=all":                            0,
		"edge_info from=cam memory=host to=all via=direct":             1,
		"stage_errors_total stage=off":                                 1,
		"stage_state stage=off state=disabled":                         1,
		"stage_state stage=off state=running":                          0,
		"stage_copies_total reason=preview stage=cam":                  0,
		"stage_driver_dropped_frames_total stage=cam":                  0,
	} {
		if got := value(key); got != want {
			t.Errorf("%s is %v, want %v", key, got, want)
		}
	}
	busy := series["stage_busy_seconds stage=slow"].GetHistogram()
	count := busy.GetSampleCount()
	if mean := busy.GetSampleSum() / float64(count); float64(count) != value("stage_frames_total stage=slow") || mean < 0.029 || mean > 2.5 {
		t.Errorf("%d frames of 30 ms took %v s each", count, mean)
	}
	for _, b := range busy.Bucket {
		if got := b.GetCumulativeCount(); b.GetUpperBound() < 0.03 && got != 0 || b.GetUpperBound() >= 2.5 && got != count {
			t.Errorf("%d of %d frames of 30 ms took at most %v s", got, count, b.GetUpperBound())
		}
	}
}
