package main

import (
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func TestTheConsumerSeesWhatTheProducerWrote(t *testing.T) {
	rig.NeedGPU(t)
	var out strings.Builder
	const want = "(640,480) {0 2 3 255}\n(640,480) {100 2 3 255}\n(640,480) {200 2 3 255}\n"
	if err := run(t.Context(), &out); err != nil || out.String() != want {
		t.Errorf("it printed %q, and gave %v", &out, err)
	}
}
