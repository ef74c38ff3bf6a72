package main

import (
	"strings"
	"testing"
)

func TestEveryFrameComesBackSmaller(t *testing.T) {
	const want = `0 0s (160,120) {0 100 200 255}
1 40ms (160,120) {50 100 150 255}
2 80ms (160,120) {100 100 100 255}
3 120ms (160,120) {150 100 50 255}
4 160ms (160,120) {200 100 0 255}
`
	var out strings.Builder
	if err := run(t.Context(), "pipeline.yaml", &out); err != nil || out.String() != want {
		t.Errorf("%v\n%s", err, &out)
	}
}
