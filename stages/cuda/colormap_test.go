package cuda

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func colormapRival(m Colormap, in rig.Picture) rival {
	known, low, high, paint := "g", "known.min()", "known.max()", "np.dstack([shade] * 3)"
	if m.Min != nil {
		low = fmt.Sprint(*m.Min)
	}
	if m.Max != nil {
		high = fmt.Sprint(*m.Max)
		low = fmt.Sprintf("min(%s, %s - 1)", low, high)
	}
	shade := fmt.Sprintf("np.floor((g - %s).astype(np.float32) * np.float32(255 / max(%s - %[1]s, 1)) + np.float32(0.5)).clip(0, 255).astype(np.uint8)", low, high)
	if m.Invert {
		shade = "255 - " + shade
	}
	if m.Map != Grays {
		paint = fmt.Sprintf("cv2.applyColorMap(shade, cv2.COLORMAP_%s)", strings.ToUpper(m.Map.String()))
	}
	paint = fmt.Sprintf("cv2.cvtColor(%s, cv2.COLOR_BGR2RGBA)", paint)
	if u := m.Unknown; u != nil {
		known, paint = "g[g > 0] if g.any() else g", fmt.Sprintf("np.where(g == 0, np.uint8([%d, %d, %d, 255]), %s)", u[0], u[1], u[2], paint)
	}
	r := rival{trial: trial{op: m, in: in}}
	r.call = fmt.Sprintf("(lambda g: (lambda known: (lambda shade: %s)(%s))(%s))(%s.astype(int))", paint, shade, known, grayInPython(in.Format))
	if m.Map == Jet {
		r.tolerance = 1 // its values lie halfway between two levels
	}
	return r
}

func TestColormap(t *testing.T) {
	var rivals []rival
	ramp := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(256, 1)})
	for i := range ramp.Planes[0] {
		ramp.Planes[0][i] = byte(i)
	}
	for palette := range Grays + 1 {
		rivals = append(rivals, colormapRival(Colormap{Map: palette}, ramp))
	}
	for i, in := range levelPictures() {
		low, high := 20.0, 140.0
		if in.Format.Pixel == frame.Gray16 {
			low, high = 7100, 8000
		}
		for at := 10; at+2 < len(in.Planes[0]); at += 46 {
			clear(in.Planes[0][at:][:2])
		}
		fixed := []Colormap{{Min: &low, Max: &high}, {Min: &low}, {Max: &high, Invert: true}, {Min: new(0.0), Max: &high, Unknown: []int{0, 0, 0}}}[i%4]
		rivals = append(rivals, colormapRival(fixed, in), colormapRival(Colormap{Map: Inferno, Unknown: [][]int{{1, 2, 3}, {9, 9, 9}, nil, {0, 0, 0}}[i%4]}, in))
	}
	suite(t, 0, rivals)
}
