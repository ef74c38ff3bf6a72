package cuda

import (
	"bytes"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// motionGrid cuts a frame into square cells. The last of a row or column covers what is left over.
type motionGrid struct {
	size, cells image.Point
	shift       int // a cell's side is 1 << shift
}

func motionGridOf(size image.Point) motionGrid {
	g := motionGrid{size: size, shift: 2}
	for g.shift < 4 && max(size.X, size.Y)>>g.shift > 320 {
		g.shift++
	}
	g.cells = image.Pt(max(size.X>>g.shift, 1), max(size.Y>>g.shift, 1))
	return g
}

func (g motionGrid) pixels(cells image.Rectangle) image.Rectangle {
	r := image.Rectangle{cells.Min.Mul(1 << g.shift), cells.Max.Mul(1 << g.shift)}
	if cells.Max.X == g.cells.X {
		r.Max.X = g.size.X
	}
	if cells.Max.Y == g.cells.Y {
		r.Max.Y = g.size.Y
	}
	return r
}

// motionGap is how many still cells may lie between two parts of one thing.
const motionGap = 2

// motionBlobs joins moving cells into boxes.
type motionBlobs struct {
	motionGrid
	view    *frame.View
	minArea float64
	runs    []motionRun
}

// motionRun is a stretch of moving cells in a row. The first of a blob gathers the rest.
type motionRun struct {
	left, right, y int
	parent         int // an earlier run of the blob, or itself
	box            image.Rectangle
	area           int // like box, in the frame's pixels
}

func newMotionBlobs(g motionGrid, view *frame.View, minArea float64) *motionBlobs {
	return &motionBlobs{motionGrid: g, view: view, minArea: minArea}
}

// find appends a detection for each blob that is large enough, in the order of their first cells.
func (b *motionBlobs) find(moved []byte, found []frame.Detection) []frame.Detection {
	b.findRuns(moved)
	b.joinRuns()
	for i, r := range b.runs {
		if r.parent != i {
			continue
		}
		box := frame.Box{float64(r.box.Min.X) - 0.5, float64(r.box.Min.Y) - 0.5, float64(r.box.Max.X) - 0.5, float64(r.box.Max.Y) - 0.5}
		if float64(r.area)*b.sourcePixels((box[0]+box[2])/2, (box[1]+box[3])/2)*(1+1e-9) >= b.minArea {
			filled := float64(r.area) / float64(r.box.Dx()*r.box.Dy())
			found = append(found, frame.Detection{Label: "motion", Score: filled, Box: b.view.BoxToSource(box)})
		}
	}
	return found
}

func (b *motionBlobs) findRuns(moved []byte) {
	b.runs = b.runs[:0]
	for y := range b.cells.Y {
		row := moved[y*b.cells.X:][:b.cells.X]
		for right := 0; ; {
			still := bytes.IndexByte(row[right:], 255)
			if still < 0 {
				break
			}
			left := right + still
			right = len(row)
			if length := bytes.IndexByte(row[left:], 0); length >= 0 {
				right = left + length
			}
			box := b.pixels(image.Rect(left, y, right, y+1))
			b.runs = append(b.runs, motionRun{left, right, y, len(b.runs), box, box.Dx() * box.Dy()})
		}
	}
}

func (b *motionBlobs) joinRuns() {
	var next [motionGap + 2]int // for this row and each above it, the first run that may still be near
	for i := range b.runs {
		r := &b.runs[i]
		for up := range next {
			y, k := r.y-up, next[up]
			for k < i && (b.runs[k].y < y || b.runs[k].y == y && b.runs[k].right+motionGap < r.left) {
				k++
			}
			for next[up] = k; k < i && b.runs[k].y == y && b.runs[k].left <= r.right+motionGap; k++ {
				b.join(b.root(i), b.root(k))
			}
		}
	}
}

func (b *motionBlobs) root(i int) int {
	for b.runs[i].parent != i {
		b.runs[i].parent = b.runs[b.runs[i].parent].parent
		i = b.runs[i].parent
	}
	return i
}

func (b *motionBlobs) join(i, k int) {
	if first, later := &b.runs[min(i, k)], &b.runs[max(i, k)]; i != k {
		later.parent, first.box, first.area = min(i, k), first.box.Union(later.box), first.area+later.area
	}
}

// sourcePixels is the area in the source of the pixel at a point.
func (b *motionBlobs) sourcePixels(x, y float64) float64 {
	x0, y0 := b.view.ToSource(x, y)
	x1, y1 := b.view.ToSource(x+1, y)
	x2, y2 := b.view.ToSource(x, y+1)
	return math.Abs((x1-x0)*(y2-y0) - (x2-x0)*(y1-y0))
}
