package main

import (
	"errors"
	"image"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/stages"
)

func made[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func closeAtEnd(t *testing.T, closers ...func() error) {
	t.Cleanup(func() {
		for _, end := range closers {
			if err := end(); err != nil {
				t.Error(err)
			}
		}
	})
}

func needOpenCV(t *testing.T) {
	if err := exec.CommandContext(t.Context(), python(), "-c", "import cv2").Run(); err != nil {
		testkit.Skip(t, "tool", "import cv2: "+err.Error())
	}
}

func TestEveryCaseIsOfABuiltInStage(t *testing.T) {
	for _, c := range made(bench.Cases()) {
		if _, err := c.Job(stages.All()); err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
}

func TestOperatorsCommandTimesBothSides(t *testing.T) {
	needOpenCV(t)
	var out strings.Builder
	if err := operatorsCommand([]string{"-one-thread", "-rounds", "1", "threshold fixed"}, &out); err != nil {
		t.Error(err)
	}
	if !regexp.MustCompile(`\| threshold fixed gray8 \| [\d.]+ \| [\d.]+ \| .* \| threshold \|\n$`).MatchString(out.String()) {
		t.Errorf("the table is\n%s", &out)
	}
	if err := operatorsCommand([]string{"sharpen"}, &out); err == nil || !strings.Contains(err.Error(), "blur box 7 rgba") {
		t.Errorf("a pattern that matches nothing should list the cases: %v", err)
	}
}

func TestOnlyAWayThatAgreesCounts(t *testing.T) {
	f := frame.Format{Pixel: frame.Gray8, Size: image.Pt(100, 100)}
	ours := slices.Repeat([]byte{100}, f.Bytes())
	way := func(name string, took time.Duration, change func([]byte)) *side {
		theirs := slices.Clone(ours)
		change(theirs)
		return &side{name: name, apart: shareApart(f, ours, theirs), round: func() (time.Duration, error) { return took, nil }}
	}
	wrong := way("a wrong row in the middle", 1, func(p []byte) { copy(p[5000:], slices.Repeat([]byte{97}, 100)) })
	o := outcome{ours: way("ours", 1, func([]byte) {}), ways: []*side{
		wrong,
		way("slow", 3, func([]byte) {}),
		way("another border and rounding", 2, func(p []byte) { copy(p[1600:], slices.Repeat([]byte{102}, 5000)); clear(p[:1600]) }),
	}}
	if o.race(2); o.ways[0].name != "another border and rounding" || o.fault() != nil {
		t.Errorf("%q came first, with the fault %v", o.ways[0].name, o.fault())
	}
	if o.ways = []*side{wrong}; o.fault() == nil {
		t.Error("a peer that differs is no fault")
	}
}

func TestBytesCountOnlyTheInputThatIsSeen(t *testing.T) {
	for pattern, want := range map[string]int{"crop gray8": 2 * 3600 * 2000, "rotate 90 rgba": 8 * 3840 * 2160, "debayer gray16": 6 * 3840 * 2160} {
		c := made(matchingCases(pattern))[0]
		if got := c.Bytes(usualOutput(c)); got != want {
			t.Errorf("%s: %d bytes, want %d", pattern, got, want)
		}
	}
}

// With each other as the judge, neither peer can have been bent to fit a mistake of ours.
func TestNPPAndOpenCVDoTheSameJobs(t *testing.T) {
	rig.NeedGPU(t)
	needOpenCV(t)
	if _, err := exec.LookPath("nvcc"); err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
	gpu, openCV := made(device.Open(true)), made(startOpenCVOperators(t.TempDir(), false))
	closeAtEnd(t, openCV.close, gpu.Close)
	npp := made(openNPPOperators(t.TempDir(), ""))
	for _, c := range made(bench.Cases()) {
		if c.Keys.Type != "crop" {
			c.From.Size = image.Pt(1280, 720)
		}
		to := usualOutput(c)
		job, buffers := newTask(c, to, nil), made(bench.NewBuffers(gpu, c.From, to, c.Pictures()))
		judges, _, err := openCV.ways(job, buffers)
		ways, done, nppErr := npp.ways(job, buffers)
		if err := errors.Join(err, nppErr); err != nil {
			t.Fatal(c.Name, err)
		}
		if none := job.Job == "clahe" || job.Job == "motion"; none != (len(ways) == 0) {
			t.Errorf("%s: NPP has %d ways", c.Name, len(ways))
		}
		want := made(judges[0].apply())
		agreed := len(ways) == 0
		for _, way := range ways {
			got, err := way.apply(job.pictures...)
			if apart := shareApart(to, got, want); err != nil {
				t.Errorf("%s by %s: %v", c.Name, way.name, err)
			} else if agreed = agreed || apart <= strays; apart > strays {
				t.Logf("%s by %s: %.2f%% differ", c.Name, way.name, 100*apart)
			}
		}
		if !agreed {
			t.Errorf("%s: none of NPP's ways gives OpenCV's picture", c.Name)
		}
		if err := errors.Join(done(), buffers.Close()); err != nil {
			t.Fatal(c.Name, err)
		}
	}
}
