package mediamtx

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestAPathComesBackWithTheServerAndKeepsItsPassword(t *testing.T) {
	server := Start(t, Options{User: "pilot", Password: "p@ss#1!"})
	url := server.Publish("cam", Live("testsrc2=s=160x120:r=30", "h264")...)
	server.Restart()

	probe := []string{"-v", "error", "-analyzeduration", "1", "-fpsprobesize", "0", "-show_entries", "stream=codec_name,width", "-of", "csv=p=0"}
	got := testkit.Tool(t, "ffprobe", append(probe, strings.Replace(url, "//", "//pilot:p%40ss%231!@", 1))...)
	if string(got) != "h264,160\n" {
		t.Errorf("ffprobe saw %q", got)
	}
	if out, _ := exec.CommandContext(t.Context(), "ffprobe", append(probe, url)...).CombinedOutput(); !strings.Contains(string(out), "401") {
		t.Errorf("without the password, ffprobe said %q", out)
	}
}
