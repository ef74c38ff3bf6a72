package mavlink

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

// ground is the brightness at metres forward and right. As in a photo, its longer waves are the stronger.
func ground() func(forward, right float64) byte {
	random := rand.New(rand.NewPCG(7, 8))
	var waves [24][4]float64
	for i := range waves {
		length := 0.15 * math.Pow(1.11, float64(i))
		sin, cos := math.Sincos(2.4 * float64(i))
		waves[i] = [4]float64{2 * math.Pi * cos / length, 2 * math.Pi * sin / length, 7 * random.Float64(), 12 * math.Sqrt(length)}
	}
	return func(forward, right float64) byte {
		level := 128.0
		for _, w := range waves {
			level += w[3] * math.Sin(w[0]*forward+w[1]*right+w[2])
		}
		return byte(min(max(level, 0), 255))
	}
}

func TestTheFlowStageTellsEachAutopilotOfAFlightForwardAndRight(t *testing.T) {
	const (
		ahead, aside, height = 2.0, 1.0, 3.0 // metres a second, and metres
		fps, focal, frames   = 25, 150, 3
	)
	size, brightness := image.Pt(160, 120), ground()
	lens := &frame.Camera{Size: size, K: frame.Matrix{{focal, 0, 79.5}, {0, focal, 59.5}, {0, 0, 1}}, R: frame.Identity()}
	for name, c := range map[string]struct {
		mount *frame.Mount
		// Which way the image's right and its down lie, forward and right.
		right, down [2]float64
	}{
		"top forward":      {nil, [2]float64{0, 1}, [2]float64{-1, 0}},
		"top to the right": {&frame.Mount{Rotation: fromEuler(0, 0, math.Pi/2).Matrix().Mul(facingDown.Rotation)}, [2]float64{-1, 0}, [2]float64{0, -1}},
	} {
		source := rig.Source{FPS: fps, View: frame.View{Camera: lens, Mount: c.mount}}
		for n := range frames {
			p, seconds := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: size}), float64(n)/fps
			for i := range p.Planes[0] {
				x, y := (float64(i%size.X)-79.5)*height/focal, (float64(i/size.X)-59.5)*height/focal
				p.Planes[0][i] = brightness(ahead*seconds+x*c.right[0]+y*c.down[0], aside*seconds+x*c.right[1]+y*c.down[1])
			}
			source.Pictures = append(source.Pictures, p)
		}
		for _, autopilot := range []Autopilot{ArduPilot, PX4} {
			other, socket := listen(t)
			g := &pipeline.Graph{Backend: pipeline.CPU}
			g.Add("out", MAVLink{To: socket.url("udp"), Autopilot: autopilot, MaxAge: time.Minute}, g.Add("flow", cuda.Flow{}, g.Add("cam", source)))
			rig.Run(t, g)
			for range frames - 1 {
				var rate [2]float32
				var quality uint8
				if autopilot == PX4 {
					var m wire.FlowRad
					other.await(&m)
					seconds := float32(m.IntervalMicros) / 1e6
					rate, quality = [2]float32{m.Angle[0] / seconds, m.Angle[1] / seconds}, m.Quality
				} else {
					var m wire.Flow
					other.await(&m)
					rate, quality = m.Rate, m.Quality
				}
				// Both take y for the speed forward over the height, and x for that to the left.
				forward, right := height*float64(rate[1]), -height*float64(rate[0])
				if !(math.Hypot(forward-ahead, right-aside) < 0.03) || quality < 128 {
					t.Errorf("%s: %v finds %.3f m/s forward and %.3f right, at a quality of %d", name, autopilot, forward, right, quality)
				}
			}
		}
	}
}
