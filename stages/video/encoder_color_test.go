package video

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

// Hardware writes parameter sets with parts that the software encoders' own settings leave out.
func TestTaggingKeepsThePicturesOfOtherKindsOfStream(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		codec   Codec
		options string
	}{
		{H264, "-c:v libx264 -x264-params interlaced=1:overscan=show:nal-hrd=vbr:vbv-maxrate=500:vbv-bufsize=500:sar=7/5:colormatrix=bt470bg"},
		{H265, "-c:v libx265 -x265-params log-level=none:temporal-layers=1:scaling-list=default:sar=7\\:5:overscan=show:chromaloc=1"},
	} {
		stream := testkit.Tool(t, "ffmpeg", slices.Concat(strings.Fields("-v error -f lavfi -i testsrc2=s=100x68:d=0.2"), strings.Fields(c.options),
			[]string{"-f", map[Codec]string{H264: "h264", H265: "hevc"}[c.codec], "-"})...)
		w := unitWriter{codec: c.codec.made(), color: full709}
		tagged, err := w.write(stream)
		check(t, err)
		look := func(data []byte) (hashes, tags string) {
			path := savePackets(t, c.codec, []frame.Packet{{Data: data}})
			return string(testkit.Tool(t, "ffmpeg", "-v", "error", "-xerror", "-i", path, "-f", "framemd5", "-")),
				string(testkit.Tool(t, "ffprobe", "-v", "error", "-show_entries", "stream=color_range,color_space", "-of", "csv=p=0", path))
		}
		want, _ := look(stream)
		if got, tags := look(tagged.Data); got != want || tags != "pc,bt709\n" {
			t.Errorf("%s: the tags are %q, and the pictures\n%s\nwant pc,bt709 and\n%s", c.codec, tags, got, want)
		}
	}
}

func TestTaggingAnyBytesEndsAndLeavesNoStartCode(t *testing.T) {
	random, tagged := rand.New(rand.NewPCG(3, 4)), 0
	for i := range 2000 {
		sps := make([]byte, random.IntN(80))
		for at := range sps {
			sps[at] = byte(random.IntN(256) * min(random.IntN(4), 1))
		}
		if out, err := tagColor(Codec(i%2).made(), sps, full709); err == nil {
			if tagged++; bytes.Contains(out, startCode[1:]) {
				t.Fatalf("%x gives %x", sps, out)
			}
		}
	}
	if tagged < 100 {
		t.Errorf("only %d were tagged", tagged)
	}
}
