package cli

import (
	"bufio"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

// flight waits on every edge, so that a busy machine drops no live frame.
const flight = `
stages:
  cam: {type: test, size: 160x120, fps: 60, frames: 24, calibration: front.yaml, mount: {facing: down}}
  rect: {type: undistort, from: {stage: cam, on_full: wait}}
  moves: {type: motion, from: {stage: rect, on_full: wait}, min_area: 4}
  ids: {type: track, from: {stage: moves, on_full: wait}}
  drift: {type: flow, from: {stage: ids, on_full: wait}}
  log: {type: results, from: {stage: drift, on_full: wait}, path: out/results.jsonl}
  box: {type: blackbox, from: {stage: cam, on_full: wait}, path: box.mcap}
  autopilot: {type: mavlink, from: drift, autopilot: px4, to: "udp://AUTOPILOT"}
`

const frontLens = `
image_width: 160
image_height: 120
camera_matrix: {rows: 3, cols: 3, data: [120, 0, 79.5, 0, 120, 59.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 0.01, 0, 0, 0]}
`

// fly records a flight, and returns its results and a count of what its autopilot has got since the last call.
func (w workspace) fly() (results string, sent func() int) {
	autopilot, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	w.must(err)
	w.Cleanup(func() { _ = autopilot.Close() })
	w.write("flight.yaml", strings.Replace(flight, "AUTOPILOT", autopilot.LocalAddr().String(), 1))
	w.write("front.yaml", frontLens)
	w.pipectl(0, "run", "flight.yaml")
	results = w.read("out/results.jsonl")
	w.expect(results, `"track":1`, `"seq":23,`, `"angle":[`)
	return results, func() (packets int) {
		_, err = autopilot.WriteTo([]byte{0}, autopilot.LocalAddr()) // marks the end
		w.must(err)
		w.must(autopilot.SetReadDeadline(time.Now().Add(time.Minute)))
		for ; ; packets++ {
			n, err := autopilot.Read(make([]byte, 300))
			if w.must(err); n == 1 {
				return packets
			}
		}
	}
}

func TestAReplayGivesTheFlightsResultsAndSendsNothingUnlessAsked(t *testing.T) {
	w := newWorkspace(t)
	flown, sent := w.fly()
	box := w.read("box.mcap")
	if sent() == 0 {
		t.Fatal("the flight itself has sent nothing")
	}
	for _, flags := range [][]string{nil, {"--realtime"}, {"--realtime", "--enable", "autopilot"}} {
		_, log := w.pipectl(0, append([]string{"run", "flight.yaml", "--replay", "box.mcap", "--set", "log.path=again.jsonl"}, flags...)...)
		w.expect(log, "box is off in a replay")
		if again := w.read("again.jsonl"); again != flown {
			t.Errorf("with %q, the results are\n%s\nand were\n%s", flags, again, flown)
		}
		if n := sent(); (n > 0) != (len(flags) > 1) {
			t.Errorf("with %q, the autopilot gets %d packets", flags, n)
		}
	}
	if w.read("box.mcap") != box || w.count("*.mcap") != 1 {
		t.Error("the replay has written a black box")
	}
}

func TestAReplayAtFullSpeedDropsNothingWhateverTheEdgesSay(t *testing.T) {
	w := newWorkspace(t)
	flown, _ := w.fly()
	args := []string{"run", "flight.yaml", "--replay", "box.mcap", "--set", "log.path=-", "--set", "rect.from.on_full=drop-oldest", "--set", "drift.from.max_age=1us"}
	again, log := w.pipectl(0, args...)
	if w.expect(log, "no frame is dropped in front of rect, drift"); again != flown {
		t.Errorf("the results are\n%s", again)
	}
	if again, _ := w.pipectl(0, append(args, "--realtime")...); again != "" {
		t.Errorf("in real time, max_age lets these pass:\n%s", again)
	}
}

func TestAReplayNeedsNothingOfTheVehicleAndTakesABetterCalibration(t *testing.T) {
	w := newWorkspace(t)
	flown, _ := w.fly()
	replay := func(set ...string) (results, log string) {
		args := []string{"run", "flight.yaml", "--replay", "box.mcap", "--set", "log.path=-"}
		for _, s := range set {
			args = append(args, "--set", s)
		}
		return w.pipectl(0, args...)
	}
	w.write("flight.yaml", strings.Replace(w.read("flight.yaml"), "type: test, size: 160x120, fps: 60, frames: 24,", `type: rtsp, url: "${NO_SUCH_CAMERA}",`, 1))
	again, log := replay("cam.calibration=left-on-board.yaml")
	if w.expect(log, "left-on-board.yaml is not here"); again != flown {
		t.Errorf("the results are\n%s", again)
	}
	w.write("front.yaml", strings.ReplaceAll(frontLens, "120, 0, 79", "130, 0, 79"))
	if again, _ := replay(); again == flown || strings.Count(again, "\n") != 24 {
		t.Errorf("with another lens, the results are\n%s", again)
	}
}

func TestAWrongReplayIsRefusedBeforeAnyFrame(t *testing.T) {
	w := newWorkspace(t)
	flown, sent := w.fly()
	sent()
	for want, flags := range map[string][]string{
		"--replay needs a file":      {"--replay", ""},
		"no such file":               {"--replay", "lost.mcap"},
		"--enable needs --replay":    {"--enable", "autopilot"},
		`did you mean "cam"`:         {"--replay", "box.mcap", "--topic", "cma=cam"},
		"only these: [box, autopilo": {"--replay", "box.mcap", "--enable", "log"},
		`"belly"`:                    {"--replay", "box.mcap", "--topic", "cam=belly"},
		`did you mean "down"`:        {"--replay", "box.mcap", "--set", "cam.mount.facing=dwn"},
		"front.yaml: ":               {"--replay", "front.yaml"},
		"box.mcap":                   {"--replay", "box.mcap", "--set", "log.path=box.mcap"},
	} {
		_, log := w.pipectl(2, append([]string{"run", "flight.yaml"}, flags...)...)
		w.expect(log, want)
	}
	if sent() > 0 || w.read("out/results.jsonl") != flown {
		t.Error("something has run")
	}
}

func TestSIGUSR1WritesABlackBoxsRing(t *testing.T) {
	w := newWorkspace(t)
	w.write("ring.yaml", `
stages:
  cam: {type: test, size: 64x48}
  box: {type: blackbox, from: cam, path: box.mcap, before: 1m, after: 1m}
  log: {type: results, from: cam, path: "-"}
`)
	cmd := w.command("run", "ring.yaml")
	pipe, err := cmd.StdoutPipe()
	w.must(err)
	w.must(cmd.Start())
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	first := lines.Text()
	for range 5 {
		lines.Scan()
	}
	if w.count("*.mcap") > 0 {
		t.Error("it has written before the signal")
	}
	w.must(cmd.Process.Signal(syscall.SIGUSR1))
	for w.count("*.mcap") == 0 && lines.Scan() {
	}
	w.must(cmd.Process.Signal(syscall.SIGTERM))
	for lines.Scan() {
	}
	w.must(cmd.Wait())
	again, _ := w.pipectl(0, "run", "ring.yaml", "--replay", "box.mcap")
	w.expect(again, first)
}
