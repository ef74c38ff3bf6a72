package cuda

import (
	"image"
	"math"
	"math/cmplx"

	"github.com/eglpipe/eglpipe/frame"
)

// flowPlane takes points to the plane on which their motion is fitted, as x + iy. With a
// calibration that is z = 1 of the physical camera. Without, it is the source's frame, from its
// centre and in units of its longer side. Either way a turn about the optical axis leaves 0 in place.
type flowPlane struct {
	view   *frame.View
	span   float64      // of the source's longer side
	nodes  []complex128 // NaN where there is none; undoing a lens for each point would take longer than all the rest
	across int          // nodes in a row
	pixel  float64      // the length of one of the finest level's, in the middle of the frame
	usable []bool       // for each point of the grid
	count  int          // of those that are
}

const flowNodeStep = 8 // pixels of the finest level

func newFlowPlane(g flowGrid, view *frame.View) *flowPlane {
	p := &flowPlane{view: view, span: float64(max(view.SourceSize.X, view.SourceSize.Y)), across: g.finest.X/flowNodeStep + 2}
	scale := float64(int(1) << g.skipped)
	inFrame := func(x, y float64) (float64, float64) { return (x+0.5)*scale - 0.5, (y+0.5)*scale - 0.5 }
	for i := range p.across * (g.finest.Y/flowNodeStep + 2) {
		p.nodes = append(p.nodes, p.exact(inFrame(float64(i%p.across*flowNodeStep), float64(i/p.across*flowNodeStep))))
	}
	x, y := float64(g.size.X)/2, float64(g.size.Y)/2
	p.pixel = max(cmplx.Abs(p.exact(x+scale, y)-p.exact(x, y)), cmplx.Abs(p.exact(x, y+scale)-p.exact(x, y)))

	// The rim of a letterbox or an undistorted frame stands still, whatever the scene does.
	const reach = flowWindow + 4 // of a window of the second level, and its smoothing
	for i := range g.points.X * g.points.Y {
		at := image.Pt((2*(i%g.points.X)+1)*g.finest.X/g.points.X, (2*(i/g.points.X)+1)*g.finest.Y/g.points.Y).Div(2)
		usable := !cmplx.IsNaN(p.at(float64(at.X), float64(at.Y)))
		for k := range 9 {
			near := at.Add(image.Pt(k%3-1, k/3-1).Mul(reach))
			x, y := view.ToSource(inFrame(float64(min(max(near.X, 0), g.finest.X-1)), float64(min(max(near.Y, 0), g.finest.Y-1))))
			usable = usable && x >= -1 && y >= -1 && x <= float64(view.SourceSize.X) && y <= float64(view.SourceSize.Y)
		}
		if p.usable = append(p.usable, usable); usable {
			p.count++
		}
	}
	return p
}

// exact takes a pixel of the frame.
func (p *flowPlane) exact(x, y float64) complex128 {
	if p.view.Camera == nil {
		x, y = p.view.ToSource(x, y)
		return complex((x-float64(p.view.SourceSize.X-1)/2)/p.span, (y-float64(p.view.SourceSize.Y-1)/2)/p.span)
	}
	const leastZ = 0.5 // beyond 60 degrees from the axis the plane magnifies errors too much
	if ray, ok := p.view.Camera.Ray(x, y); ok && ray[2] > leastZ {
		return complex(ray[0]/ray[2], ray[1]/ray[2])
	}
	return cmplx.NaN()
}

// at takes a pixel of the finest level.
func (p *flowPlane) at(x, y float64) complex128 {
	x, y = x/flowNodeStep, y/flowNodeStep
	if !(x >= 0 && y >= 0 && x < float64(p.across-1) && y < float64(len(p.nodes)/p.across-1)) {
		return cmplx.NaN()
	}
	n, right, down := p.nodes[int(y)*p.across+int(x):], complex(x-math.Floor(x), 0), complex(y-math.Floor(y), 0)
	upper, lower := n[0]+(n[1]-n[0])*right, n[p.across]+(n[p.across+1]-n[p.across])*right
	return upper + (lower-upper)*down
}

func (p *flowPlane) pairs(into []flowPair, tracks []flowTrack) []flowPair {
	const leastDoubt = 0.05 // keeps a few sharp corners from outweighing the rest
	for i, t := range tracks {
		if t.doubt == 0 || !p.usable[i] {
			continue
		}
		x, y := float64(t.x), float64(t.y)
		if from, to := p.at(x, y), p.at(x+float64(t.dx), y+float64(t.dy)); !cmplx.IsNaN(from + to) {
			into = append(into, flowPair{from: from, to: to, trust: 1 / (float64(t.doubt) + leastDoubt)})
		}
	}
	return into
}

// flow describes a move of the plane's 0, for which so many points vouch.
func (p *flowPlane) flow(move complex128, support float64) frame.Flow {
	camera := p.view.Camera
	f := frame.Flow{Valid: true, Calibrated: camera != nil}
	if !(support > 0) {
		return f
	}
	f.Quality, f.Shift = support/float64(p.count), [2]float64{real(move) * p.span, imag(move) * p.span}
	if camera != nil {
		x0, y0 := p.view.ToSource(camera.Project(camera.R.Apply([3]float64{0, 0, 1})))
		x1, y1 := p.view.ToSource(camera.Project(camera.R.Apply([3]float64{real(move), imag(move), 1})))
		f.Shift, f.Angle = [2]float64{x1 - x0, y1 - y0}, [2]float64{math.Atan(real(move)), math.Atan(imag(move))}
	}
	return f
}
