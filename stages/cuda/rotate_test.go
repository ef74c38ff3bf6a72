package cuda

import (
	"fmt"
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func TestQuarterTurnsAndFlips(t *testing.T) {
	turns := []string{"p", "cv2.rotate(p, cv2.ROTATE_90_CLOCKWISE)", "cv2.rotate(p, cv2.ROTATE_180)", "cv2.rotate(p, cv2.ROTATE_90_COUNTERCLOCKWISE)"}
	flips := []string{NoFlip: "%s", FlipHorizontal: "cv2.flip(%s, 1)", FlipVertical: "cv2.flip(%s, 0)", FlipBoth: "cv2.flip(%s, -1)"}
	var rivals []rival
	for n, p := range movable {
		for i := range 16 {
			size := awkward[(i+n)%len(awkward)]
			if i%2 == n%2 {
				size = image.Pt(64+i/4*3, 48+i/4)
			}
			if p.IsYUV() {
				size = size.Add(image.Pt(size.X%2, size.Y%2))
			}
			r := Rotate{Degrees: float64(i%4*90 + (i%3-1)*360), Flip: Flip(i / 4)}
			call := fmt.Sprintf("["+flips[r.Flip]+" for p in planes]", turns[i%4])
			rivals = append(rivals, rival{trial{op: r, in: noise(p, size, i)}, call, 0})
		}
	}
	suite(t, 0, rivals)
}

func TestRotateByAnyAngle(t *testing.T) {
	var rivals []rival
	for i, p := range []frame.Pixel{frame.Gray8, frame.RGB, frame.RGBA} {
		for _, size := range awkward {
			degrees := float64(size.X%7*50+i) - 149.5
			matrix := fmt.Sprintf("cv2.getRotationMatrix2D((%d / 2, %d / 2), %g, 1)", size.X-1, size.Y-1, -degrees)
			rivals = append(rivals, warpRival(Rotate{Degrees: degrees}, waves(p, size), matrix, size))
		}
	}
	// 64 cos 30 + 48 sin 30 is 79.4, and 64 sin 30 + 48 cos 30 is 73.6.
	grown := warpRival(Rotate{Degrees: 30, Expand: true, Flip: FlipVertical}, waves(frame.Gray8, image.Pt(64, 48)),
		"cv2.getRotationMatrix2D((31.5, 23.5), -30, 1) + [[0, 0, 8], [0, 0, 13]]", image.Pt(80, 74))
	grown.call = "cv2.flip(" + grown.call + ", 0)"
	suite(t, 1, append(rivals, grown))
}
