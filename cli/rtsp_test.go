package cli

import (
	"image"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
)

func TestTheRTSPConfigShowsACamera(t *testing.T) {
	w := newWorkspace(t)
	url := mediamtx.Start(t, mediamtx.Options{}).Publish("cam", mediamtx.Live("color=0x20C040:s=160x120:r=30", "h264")...)
	w.runConfig("rtsp.yaml", nil, "--frames", "3", "--set", "cam.url="+url)
	near := func(got, want uint32) bool { return got+3 >= want && got <= want+3 }
	if w.share("out/rtsp.png", image.Rect(0, 0, 160, 120), func(r, g, b uint32) bool { return near(r, 32) && near(g, 192) && near(b, 64) }) != 1 {
		t.Error("the picture is not the camera's green")
	}
}

const networkFile = "stages:\n  end: {type: discard, from: cam}\n  cam:\n    type: rtsp\n    url: "

func TestACamerasPasswordWorksAndIsNeverShown(t *testing.T) {
	const password, encoded = "p@ss#1!", "p%40ss%231!"
	t.Setenv("CAMERA_PASSWORD", password)
	w := workspace{t, t.TempDir()}
	check := func(status int, keys string, args ...string) string {
		t.Helper()
		w.write("p.yaml", networkFile+keys+"\n")
		w.write("s.json", "")
		out, log := w.pipectl(status, append(args, "p.yaml")...)
		said := out + log + w.read("s.json")
		if strings.Contains(said, "ss#1") || strings.Contains(said, "ss%231") {
			t.Errorf("%s with %q said:\n%s", keys, args, said)
		}
		return said
	}
	run := []string{"run", "--frames", "2", "--stats", "s.json"}
	camera := func(o mediamtx.Options) string {
		return mediamtx.Start(t, o).Publish("cam", mediamtx.Live("testsrc2=s=160x120:r=50", "h264")...)
	}
	with := func(url, password string) string { return strings.Replace(url, "//", "//pilot:"+password+"@", 1) }

	basic, digest := camera(mediamtx.Options{User: "pilot", Password: password}), camera(mediamtx.Options{User: "pilot", Password: password, Digest: true})
	w.expect(check(0, basic+"\n    user: pilot\n    password: "+password, run...), `"frames": 2`)
	w.expect(check(0, with(digest, encoded), run...), `"frames": 2`)
	w.expect(check(0, digest+"\n    user: pilot\n    password: ${CAMERA_PASSWORD}", "plan"), "h264 over TCP", "earliest arrival")
	w.expect(check(0, with(basic, "${CAMERA_PASSWORD}"), "plan", "--json"), "160x120")

	w.expect(check(1, basic, run...), "p.yaml:5:10: cam:", "give user and password")
	w.expect(check(1, basic, append(run, "--set", "cam.user=pilot", "--set", "cam.password=wrong"+password)...), "--set cam.password=***: cam:", "refuses access (401)")
	absent := with(mediamtx.New(t, mediamtx.Options{}).URL("cam"), encoded)
	w.expect(check(1, absent, "plan"), "nothing listens")
	w.expect(check(0, absent, "plan", "--target", "orin"), "no camera was asked", "nvv4l2decoder")
	w.expect(check(0, absent, "run", "--duration", "300ms", "--stats", "s.json"), "nothing listens")
}
