package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/eglpipe/eglpipe/internal/bench"
)

//go:embed opencv.py
var openCVScript string

// python is by default the one that the system's OpenCV is for.
func python() string { return cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3") }

// openCV is a Python process that runs one of the scripts, and rests between requests.
type openCV struct {
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

// openCVRival does a task in one of the ways that opencv.py has.
func openCVRival(name, way string) cpuRival {
	return cpuRival{name: name, start: func(t cpuTask) (cpuPeer, error) {
		focal, cx, cy, d := bench.Lens(t.From.Size)
		task, err := json.Marshal(map[string]any{
			"way": way, "smooth": t.Smooth, "random": t.Random, "frames": t.frames(), "threads": runtime.GOMAXPROCS(0),
			"size": []int{t.From.Size.X, t.From.Size.Y}, "to": []int{t.To.Size.X, t.To.Size.Y},
			"k": [3][3]float64{{focal, 0, cx}, {0, focal, cy}, {0, 0, 1}}, "d": d,
		})
		if err != nil {
			return nil, err
		}
		return startOpenCV(openCVScript, string(task))
	}}
}

func startOpenCV(scriptAndArgs ...string) (_ *openCV, err error) {
	o := &openCV{process: exec.Command(python(), append([]string{"-c"}, scriptAndArgs...)...)}
	o.process.Stderr = os.Stderr
	if o.requests, err = o.process.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := o.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	o.answers = json.NewDecoder(answers)
	return o, o.process.Start()
}

func (o *openCV) ask(request string, answer any) error {
	_, err := fmt.Fprintln(o.requests, request)
	if err == nil {
		err = o.answers.Decode(answer)
	}
	if err != nil {
		return fmt.Errorf("%s gave no answer (%w); install python3-opencv, or set PYTHON to a Python that has cv2", o.process.Path, err)
	}
	return nil
}

func (o *openCV) smooth() (pixels []byte, err error) {
	err = o.ask("smooth", &pixels)
	return pixels, err
}

func (o *openCV) round() (mean time.Duration, err error) {
	err = o.ask("round", &mean)
	return mean, err
}

func (o *openCV) close() error { return errors.Join(o.requests.Close(), o.process.Wait()) }
