package cli

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheBlackboxConfigKeepsAnEventOnlyWhileSomethingMoves(t *testing.T) {
	w := newWorkspace(t)
	for pattern, want := range map[string]int{"bars": 0, "ball": 1} {
		file := filepath.Join(pattern, "configs", "blackbox.yaml")
		w.write(file, strings.NewReplacer("type: camera", "type: test", "fallback: test", "pattern: "+pattern).Replace(w.page("../configs/blackbox.yaml")))
		w.pipectl(0, "run", file, "--frames", "8", "--set", "cam.live=false", "--set", "cam.size=320x180")
		if all, events := w.count(pattern+"/out/overview/00000-*Z.mcap"), w.count(pattern+"/out/events/*.mcap"); all != 1 || events != want {
			t.Errorf("%s gave %d overviews and %d events", pattern, all, events)
		}
	}
	w.runConfig("blackbox.yaml", []string{"cam"}, "--frames", "3")
}

func TestABlackboxHoldsNoPassword(t *testing.T) {
	w := newWorkspace(t)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer func() { w.must(server.Close()) }()
	go func() { // a camera that hangs up
		for c, err := server.Accept(); err == nil; c, err = server.Accept() {
			_ = c.Close()
		}
	}()
	w.write("box.yaml", fmt.Sprintf(`stages:
  cam: {type: test, size: 32x32}
  gate: {type: rtsp, url: "rtsp://admin:hunter%%402@%[1]s/gate"} # was hunter@1
  door: {type: rtsp, url: "rtsp://%[1]s/door", user: admin, password: "p@ss#1!"}
  box: {type: blackbox, from: [cam, gate, door], path: box.mcap, compression: none}
`, server.Addr()))
	w.pipectl(0, "run", "box.yaml", "--frames", "3", "--duration", "4s")
	file := w.read("box.mcap")
	for part, want := range map[string]bool{"/gate": true, "/door": true, "/cam/image_raw": true, "hunter": false, "ss#1": false, "ss%231": false} {
		if strings.Contains(file, part) != want {
			t.Errorf("%q is in the file: %v", part, !want)
		}
	}
}
