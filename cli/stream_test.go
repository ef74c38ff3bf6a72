package cli

import (
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestTheStreamConfigServesTheTestPicture(t *testing.T) {
	w := newWorkspace(t)
	testkit.Tool(t, "ffprobe", "-version")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.must(free.Close())
	w.write("stream.yaml", w.page("../configs/stream.yaml"))
	cmd := w.command("run", "stream.yaml", "--set", "downlink.listen="+free.Addr().String(), "--set", "cam.device=/dev/video-absent", "--set", "cam.size=320x180")
	w.must(cmd.Start())
	var out []byte
	for start := time.Now(); len(out) == 0 && time.Since(start) < 30*time.Second; time.Sleep(100 * time.Millisecond) {
		out, _ = exec.CommandContext(t.Context(), "ffprobe", "-probesize", "32", "-show_entries", "stream=codec_name,width,height,has_b_frames", "-of", "csv=p=0",
			"rtsp://"+free.Addr().String()+"/cam").Output()
	}
	w.must(cmd.Process.Signal(syscall.SIGTERM))
	w.must(cmd.Wait())
	w.expect(string(out), "h264,1280,720,0")
}

func TestProbeListsEncodersAndSaysWhatToInstall(t *testing.T) {
	r := probeReport{Machine: &pipeline.Machine{Encoders: []pipeline.Encoder{
		{Name: "nvcudah264enc", Codec: "h264", Hardware: true, Remedy: "a needless remedy"},
		{Name: "nvh264enc", Codec: "h264", Hardware: true, Installed: true, Fault: "no session"},
		{Name: "x264enc", Codec: "h264", Remedy: "install ugly"},
		{Name: "openh264enc", Codec: "h264", Installed: true},
	}}}
	r.Missing = r.missing()
	text := r.text()
	newWorkspace(t).expect(text, "h264: nvh264enc, in hardware, which does not work: no session", "h264: openh264enc, in software", "install ugly")
	if strings.Contains(text, "needless") {
		t.Errorf("probe asks for a second hardware encoder:\n%s", text)
	}
}
