package cuda

import (
	"fmt"
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func TestThreshold(t *testing.T) {
	var rivals []rival
	for i, in := range levelPictures() {
		value, invert := 11*i, i%2
		if in.Format.Pixel == frame.Gray16 {
			value += 7200
		}
		const call = "cv2.threshold(%s, %d, 255, %d | %s)[1].astype(np.uint8)"
		rivals = append(rivals,
			rival{trial{op: Threshold{Value: &value, Invert: invert == 1}, in: in}, fmt.Sprintf(call, grayInPython(in.Format), value, invert, "0"), 0},
			rival{trial{op: Threshold{Method: ThresholdOtsu, Invert: invert == 1}, in: in}, fmt.Sprintf(call, grayInPython(in.Format), 0, invert, "cv2.THRESH_OTSU"), 0})
	}
	limited := noise(frame.NV12, image.Pt(128, 32), 0)
	for _, value := range []int{0, 1, 254, 255} {
		rivals = append(rivals, rival{trial{op: Threshold{Value: &value}, in: limited}, fmt.Sprintf("cv2.compare(%s, %d, cv2.CMP_GT)", grayInPython(limited.Format), value), 0})
	}
	suite(t, 0, append(rivals, rival{trial{op: Threshold{}, in: noise(frame.Gray8, image.Pt(64, 48), 0)}, "cv2.compare(picture, 127, cv2.CMP_GT)", 0}))
}

func TestAdaptiveThreshold(t *testing.T) {
	var rivals []rival
	for i, in := range levelPictures() {
		op := Threshold{Method: ThresholdAdaptive, Radius: []int{1, 5, 127, 15, 16, 2, 40}[i%7], Offset: i%5*3 - 6, Invert: i%2 == 1}
		call := fmt.Sprintf("cv2.adaptiveThreshold(%s, 255, cv2.ADAPTIVE_THRESH_MEAN_C, %d, %d, %d)", grayInPython(in.Format), i%2, 2*op.Radius+1, op.Offset)
		if in.Format.Pixel == frame.Gray16 { // which that call does not take
			mean := fmt.Sprintf("np.rint(cv2.blur(picture * 1.0, (%d, %[1]d), borderType=cv2.BORDER_REPLICATE))", 2*op.Radius+1)
			call = fmt.Sprintf("((picture[..., 0] > %s - %d) != %d).astype(np.uint8) * 255", mean, op.Offset, i%2)
		}
		rivals = append(rivals, rival{trial{op: op, in: in}, call, 0})
	}
	suite(t, 0, rivals)
}
