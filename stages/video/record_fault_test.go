package video_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/process"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/video"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

const framesBeforeFault = 12

// recordUntilFault has a kernel write far outside its frame, once both recorders have all the frames before.
func (s shelf) recordUntilFault(backend pipeline.Backend) error {
	g, started := &pipeline.Graph{Backend: backend}, make(chan *pipeline.Run, 1)
	cam := g.Add("cam", rig.Source{Pictures: cards(cardSize, 0, 60), Amend: func(n int, _ *frame.Frame) {
		if n != framesBeforeFault {
			return
		}
		for run, end := <-started, time.Now().Add(20*time.Second); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
			if stats := run.Stats().Stages; stats["mp4"].Frames == framesBeforeFault && stats["mkv"].Frames == framesBeforeFault {
				return
			}
		}
	}})
	code := fmt.Sprintf("__device__ float4 pixel(int x, int y, const Frames &f) {\n"+
		"if (f.seq == %d) f.out.row<int>(0)[(1ll << 44) + x] = 1;\nreturn f.in[0].at(x, y);\n}", framesBeforeFault)
	bad := g.Add("bad", cuda.Kernel{Source: code}, g.Add("rgba", cuda.Convert{Format: frame.RGBA}, cam))
	for _, ending := range judge.Endings {
		g.Add(ending[1:], video.Record{Path: s.path("a" + ending), Encoding: video.Encoding{Encoder: video.Software}}, bad)
	}
	run := g.Start(s.Context(), pipeline.Options{})
	started <- run
	return run.Wait()
}

// A GPU's fault is for the life of a process, so a child has it.
func TestAKernelsFaultLeavesFinishedRecordings(t *testing.T) {
	const variable = "EGLPIPE_TEST_FAULT_FOLDER"
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		testkit.NeedNative(t)
		if folder := os.Getenv(variable); folder != "" {
			process.IsOurs.Store(true) // as pipectl does
			s := shelf{t, folder}
			s.expectError(s.recordUntilFault(backend), "bad: ", map[pipeline.Backend]string{pipeline.CPU: "address", pipeline.CUDA: "faulted on the GPU"}[backend])
			return
		}
		s := newShelf(t)
		cmd := testkit.Self(t.Context(), "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
		cmd.Env = append(os.Environ(), variable+"="+s.folder, "XDG_CACHE_HOME="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		// Only a finished header has a mehd box or a SeekHead.
		for ending, sign := range map[string]string{".mp4": "mehd", ".mkv": "\x11\x4d\x9b\x74"} {
			if data, err := os.ReadFile(s.path("a" + ending)); err != nil || !strings.Contains(string(data), sign) {
				t.Errorf("the %s file is not finished: %v", ending, err)
			}
		}
		s.expectCards([2]int{0, framesBeforeFault - 1}, [2]int{0, framesBeforeFault - 1})
	})
}
