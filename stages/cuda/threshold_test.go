package cuda

import (
	"fmt"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func TestThreshold(t *testing.T) {
	var rivals []rival
	for i, size := range awkward {
		call := fmt.Sprintf("cv2.threshold(picture, %d, 255, cv2.THRESH_BINARY)[1]", 40*i)
		rivals = append(rivals, rival{trial{op: Threshold{Value: 40 * i}, in: noise(frame.Gray8, size, i)}, call, 0})
	}
	suite(t, 0, rivals)
}
