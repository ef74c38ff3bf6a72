package display_test

import (
	"bufio"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/display"
)

var desktopSize = image.Pt(800, 600)

func background(t *testing.T, cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		testkit.Skip(t, "window", err.Error())
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
}

// startDesktop points DISPLAY at a new X server with a window manager, and returns the server.
func startDesktop(t *testing.T) *os.Process {
	server := startServer(t)
	ready := filepath.Join(t.TempDir(), "ready")
	background(t, exec.Command("openbox", "--startup", "touch "+ready))
	eventually(t, func() error {
		_, err := os.Stat(ready)
		return err
	})
	return server
}

// startServer takes any free number unless it is given one, such as ":3".
func startServer(t *testing.T, name ...string) *os.Process {
	numbers, toServer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = numbers.Close() }()
	server := exec.Command("Xvfb", "-displayfd", "3", "-nolisten", "tcp", "-noreset", "-screen", "0", fmt.Sprintf("%dx%dx24", desktopSize.X, desktopSize.Y))
	server.Args = append(server.Args, name...)
	server.ExtraFiles = []*os.File{toServer}
	background(t, server)
	_ = toServer.Close()
	number, err := bufio.NewReader(numbers).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DISPLAY", ":"+strings.TrimSpace(number))
	return server.Process
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	err := check()
	for end := time.Now().Add(30 * time.Second); err != nil; err = check() {
		if time.Now().After(end) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func xdotool(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(string(testkit.Tool(t, "xdotool", args...)))
}

func findWindow(t *testing.T, name string) (id string) {
	eventually(t, func() error {
		out, err := exec.Command("xdotool", "search", "--onlyvisible", "--name", "^"+name+" - ").Output()
		id = strings.TrimSpace(string(out))
		return err
	})
	return id
}

// quarters is 320x160: red and green above blue and white.
func quarters() rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.RGBA, Size: image.Pt(320, 160)})
	for i := range 320 * 160 {
		copy(p.Planes[0][4*i:], quarterColors[i/320/80*2+i%320/160][:])
	}
	return p
}

var quarterColors = [4][3]byte{{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {255, 255, 255}}

// expectWindow asks the X server for the window's pixels, until they show quarters in box.
func expectWindow(t *testing.T, id string, size image.Point, box image.Rectangle) {
	t.Helper()
	dump, picture := filepath.Join(t.TempDir(), "window.xwd"), filepath.Join(t.TempDir(), "window.png")
	eventually(t, func() error {
		if err := exec.Command("xwd", "-silent", "-nobdrs", "-id", id, "-out", dump).Run(); err != nil {
			return fmt.Errorf("xwd: %w", err)
		}
		testkit.Tool(t, "ffmpeg", "-y", "-i", dump, "-pix_fmt", "rgb24", picture)
		got := testkit.ReadPNG(t, picture)
		if got.Rect.Size() != size {
			return fmt.Errorf("the window is %v, want %v", got.Rect.Size(), size)
		}
		middle := box.Min.Add(box.Size().Div(2))
		for y := range size.Y {
			for x := range size.X {
				at, want := image.Pt(x, y), [3]byte{}
				if d := at.Sub(middle); at.In(box) && min(d.X*d.X, d.Y*d.Y) < 9 {
					continue // scaling blends the colours here
				} else if at.In(box) {
					want = quarterColors[min(max(d.Y, 0), 1)*2+min(max(d.X, 0), 1)]
				}
				if pixel := [3]byte(got.Pix[got.PixOffset(x, y):]); pixel != want {
					return fmt.Errorf("pixel %v is %v, want %v", at, pixel, want)
				}
			}
		}
		return nil
	})
}

func show(t *testing.T, fps float64, screens map[string]display.Display, via frame.Via) *pipeline.Run {
	g := &pipeline.Graph{Backend: pipeline.CPU}
	g.Add("cam", rig.Source{Pictures: []rig.Picture{quarters()}, Frames: 1 << 30, Live: true, FPS: fps})
	for name, screen := range screens {
		g.Add(name, screen, pipeline.Edge{Stage: "cam", Via: via}).OnError = pipeline.StopOnError
	}
	r := g.Start(t.Context(), pipeline.Options{})
	t.Cleanup(func() { <-r.Done() })
	return r
}

func TestWindow(t *testing.T) {
	startDesktop(t)
	whole := image.Rect(0, 0, 320, 160)

	for _, via := range []frame.Via{frame.AutoVia, frame.EGLImage} {
		t.Run("keeps the shape of a still picture/"+via.String(), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "last.png")
			r := show(t, 0.001, map[string]display.Display{"still": {Snapshot: path}}, via)
			id := findWindow(t, "still")
			expectWindow(t, id, whole.Size(), whole)
			xdotool(t, "windowsize", id, "400", "400")
			expectWindow(t, id, image.Pt(400, 400), image.Rect(0, 100, 400, 300))
			xdotool(t, "windowactivate", "--sync", id, "key", "f")
			expectWindow(t, id, desktopSize, image.Rect(0, 100, 800, 500))
			xdotool(t, "key", "F11")
			expectWindow(t, id, image.Pt(400, 400), image.Rect(0, 100, 400, 300))
			xdotool(t, "windowsize", id, "320", "160")
			expectWindow(t, id, whole.Size(), whole)
			xdotool(t, "key", "alt+F4") // the window manager asks it to close
			if err := r.Wait(); err != nil {
				t.Fatal(err)
			}
			expectShown(t, path, quarters())
		})
	}

	t.Run("shows a shader's output", func(t *testing.T) {
		g := &pipeline.Graph{Backend: pipeline.CPU}
		cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{quarters()}, Frames: 1 << 30, Live: true, FPS: 10})
		same := display.Shader{Source: "uniform sampler2D t; varying vec2 p; void main() { gl_FragColor = texture2D(t, p); }"}
		g.Add("shaded", display.Display{Window: display.Always}, g.Add("fx", same, cam))
		r := g.Start(t.Context(), pipeline.Options{})
		t.Cleanup(func() { <-r.Done() })
		expectWindow(t, findWindow(t, "shaded"), whole.Size(), whole)
		r.Stop()
		if err := r.Wait(); err != nil {
			t.Fatal(err)
		}
		expectEdge(t, r.Stats(), "shaded", frame.GLUpload, 2)
	})

	t.Run("starts full screen", func(t *testing.T) {
		r := show(t, 10, map[string]display.Display{"full": {Fullscreen: true}}, frame.AutoVia)
		id := findWindow(t, "full")
		expectWindow(t, id, desktopSize, image.Rect(0, 100, 800, 500))
		xdotool(t, "windowactivate", "--sync", id, "key", "Escape")
		if err := r.Wait(); err != nil {
			t.Fatal(err)
		}
	})

	t.Run("two windows show their rates", func(t *testing.T) {
		r := show(t, 10, map[string]display.Display{"left": {}, "right": {Window: display.Always}}, frame.AutoVia)
		for _, name := range []string{"left", "right"} {
			id := findWindow(t, name)
			eventually(t, func() error {
				title := xdotool(t, "getwindowname", id)
				if m := regexp.MustCompile(` - 320x160 - ([\d.]+) fps`).FindStringSubmatch(title); m != nil {
					if rate, _ := strconv.ParseFloat(m[1], 64); rate > 0 && rate < 12 {
						return nil
					}
				}
				return fmt.Errorf("the title is %q", title)
			})
		}
		r.Stop()
		if err := r.Wait(); err != nil {
			t.Fatal(err)
		}
	})
}

// Each case also shows that the process can open a window after the case before it.
func TestAWindowThatIsTakenAwayEndsTheRunWithItsSnapshot(t *testing.T) {
	const lost = "screen: the display server at DISPLAY=:"
	for _, c := range []struct{ how, want string }{{"windowclose", ""}, {"windowkill", lost}, {"server", lost}} {
		for fps, via := range map[float64]frame.Via{0.001: frame.AutoVia, 200: frame.EGLImage} {
			t.Run(fmt.Sprintf("%s/%v fps", c.how, fps), func(t *testing.T) {
				server, path := startDesktop(t), filepath.Join(t.TempDir(), "last.png")
				r := show(t, fps, map[string]display.Display{"screen": {Snapshot: path}}, via)
				id, whole := findWindow(t, "screen"), image.Rect(0, 0, 320, 160)
				expectWindow(t, id, whole.Size(), whole)
				if c.how != "server" {
					xdotool(t, c.how, id)
				} else if err := server.Signal(syscall.SIGTERM); err != nil {
					t.Fatal(err)
				}
				if fps < 1 && c.want != "" { // no frame will meet the failure, so the stage's closing must
					eventually(t, display.ExpectLoss)
					r.Stop()
				}
				if err := r.Wait(); (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
				expectShown(t, path, quarters())
			})
		}
	}
}
