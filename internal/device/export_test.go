package device

import "github.com/eglpipe/eglpipe/frame"

// OpenWithJetsonRule opens the GPU as one that lacks concurrent managed access, so that
// the real driver gets the calls that a Jetson would.
func OpenWithJetsonRule(bool) (frame.Device, error) {
	d, err := openGPU()
	if err == nil {
		d.(*gpu).abilities.ConcurrentManaged = false
	}
	return d, err
}
