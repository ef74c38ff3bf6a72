package container

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

// memory is a file that remembers its length after each sync.
type memory struct {
	data   []byte
	synced int
}

func (m *memory) WriteAt(b []byte, at int64) (int, error) {
	if at == 0 && len(m.data) > m.synced {
		return 0, errors.New("the header has changed before the rest is on the disk")
	}
	m.data = append(m.data, make([]byte, max(int(at)+len(b)-len(m.data), 0))...)
	return copy(m.data[at:], b), nil
}

func (m *memory) Truncate(size int64) error { m.data = m.data[:size]; return nil }
func (m *memory) Sync() error               { m.synced = len(m.data); return nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, kind Kind, data []byte) string {
	path := filepath.Join(t.TempDir(), "a"+judge.Endings[kind])
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

var started = time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)

// mux writes fragments of up to six packets, and guesses each one's end wrongly. It returns the
// file as a crash would leave it, the finished file, and for each packet the length that holds it.
func mux(t *testing.T, kind Kind, s judge.Stream, assumed frame.Color) (crashed, finished []byte, ends []int) {
	h, file := Header{Kind: kind, Start: started, Mark: "7 rec a b.mp4"}, &memory{}
	_, err := h.Track.Update(s.Codec, s.Packets[0].Data, assumed)
	must(t, err)
	w := NewWriter(file, h)
	for rest := s.Packets; len(rest) > 0; {
		n := 1
		for n < min(6, len(rest)) && (!rest[n].Key || s.Codec == frame.MJPEG) {
			n++
		}
		guess := 3 * judge.Period
		if n == len(rest) {
			guess = judge.Period
		}
		must(t, w.Write(rest[:n], rest[n-1].DTS+guess))
		rest, ends = rest[n:], append(ends, slices.Repeat([]int{len(file.data)}, n)...)
	}
	crashed = bytes.Clone(file.data)
	must(t, errors.Join(w.End(judge.Period), w.Seal()))
	return crashed, file.data, ends
}

func TestEveryCodecComesBackExactlyAndSeeks(t *testing.T) {
	for _, codec := range []frame.Codec{frame.H264, frame.H265, frame.MJPEG} {
		t.Run(codec.String(), func(t *testing.T) {
			t.Parallel()
			s, paths := judge.Encoded(t, codec), []string{}
			for _, kind := range []Kind{MP4, Matroska} {
				_, data, _ := mux(t, kind, s, frame.Color{})
				paths = append(paths, save(t, kind, data))
			}
			whole, sought := judge.Decode(t, "-copyts", paths...), judge.Decode(t, "-ss 2.4", paths...)
			for i, path := range paths {
				if !slices.Equal(whole[i], s.Pictures) {
					t.Errorf("%s holds\n%v, want\n%v", path, whole[i], s.Pictures)
				}
				if !slices.Equal(judge.Hashes(sought[i]), judge.Hashes(s.Pictures[60:])) {
					t.Errorf("%s gives %d pictures from 2.4 s, or wrong ones", path, len(sought[i]))
				}
				facts := judge.Probe(t, path)
				if v := facts.Streams[0]; math.Abs(facts.Format.Duration-3.04) > 0.001 || !facts.Format.Tags.Created.Equal(started) || v.Width != 128 || v.Height != 96 {
					t.Errorf("%s: %+v, %+v", path, facts.Format, v)
				}
			}
		})
	}
}

// inMoof reports whether a cut parts a moof box.
func inMoof(data []byte, cut int) bool {
	at := bytes.LastIndex(data[:min(cut+7, len(data))], []byte("moof")) - 4
	return at >= 0 && cut < at+int(be.Uint32(data[at:]))
}

func TestAFileThatIsCutAtAnyBytePlaysItsWholeFragments(t *testing.T) {
	t.Parallel()
	s, random := judge.Encoded(t, frame.H264), rand.New(rand.NewPCG(6, 21))
	cuts, paths, whole := map[string][]int{}, map[string][]string{}, map[string][]int{}
	for _, kind := range []Kind{MP4, Matroska} {
		crashed, finished, ends := mux(t, kind, s, frame.Color{})
		for trial := range 48 {
			data := [][]byte{crashed, finished}[trial%2]
			cut := ends[0] + random.IntN(len(data)-ends[0])
			if trial%3 == 0 { // within the next fragment's own header, or the index
				cut = min(ends[random.IntN(len(ends))]+random.IntN(120), len(data))
			}
			left, options := data[:cut:cut], ""
			if inMoof(data, cut) { // which no crash does
				options = "-fflags +ignidx"
			} else if trial%4 == 2 { // some file systems store the length before the data
				left = append(left, make([]byte, 4096)...)
			}
			path := save(t, kind, left)
			cuts[options], paths[options], whole[path] = append(cuts[options], cut), append(paths[options], path), ends
		}
	}
	for options, list := range paths {
		played, _ := judge.Salvage(t, options, list...)
		for n, path := range list {
			for i, p := range s.Packets {
				if want, cut := s.Pictures[p.PTS/judge.Period], cuts[options][n]; whole[path][i] <= cut && !slices.Contains(played[n], want) {
					t.Fatalf("%s %s, cut at %d: the picture at %v is lost; %d play", options, path, cut, want.Time, len(played[n]))
				}
			}
		}
	}
}

func TestNoMoofCrossesASector(t *testing.T) {
	random, file := rand.New(rand.NewPCG(3, 4)), &memory{}
	w, count := NewWriter(file, Header{Track: Track{shape: shape{codec: frame.MJPEG}}}), 0
	for range 1000 {
		var packets []frame.Packet
		for range 1 + random.IntN(60) {
			at := time.Duration(count) * judge.Period
			packets, count = append(packets, frame.Packet{Data: zeros[:random.IntN(9)], PTS: at, DTS: at}), count+1
		}
		must(t, w.Write(packets, 0))
	}
	for cut := 512; cut < len(file.data); cut += 512 {
		if inMoof(file.data, cut) {
			t.Fatalf("one crosses byte %d", cut)
		}
	}
	for _, run := range bytes.Split(file.data, []byte("trun"))[1:] {
		count -= int(be.Uint32(run[4:]))
	}
	if count != 0 {
		t.Errorf("%d samples are missing", count)
	}
}

func TestTimesSurviveLongGapsAndRepeats(t *testing.T) {
	t.Parallel()
	s := judge.Encoded(t, frame.MJPEG)
	s.Packets = s.Packets[:8]
	times := []time.Duration{0, 7 * time.Millisecond, 40 * time.Second, 40 * time.Second, 41 * time.Second, time.Hour, 2 * time.Hour, 2*time.Hour + time.Second}
	for i, at := range times {
		s.Packets[i].PTS, s.Packets[i].DTS = at+900*time.Hour, at+900*time.Hour
	}
	for _, kind := range []Kind{MP4, Matroska} {
		_, data, _ := mux(t, kind, s, frame.Color{})
		got := judge.Probe(t, save(t, kind, data)).Packets
		for i, want := range times {
			if len(got) != len(times) || (judge.Seconds(got[i].PTS)-want).Abs() > 20*time.Microsecond {
				t.Fatalf("%s has %v, want %v", judge.Endings[kind], got, times)
			}
		}
	}
}

func TestTheContainerRepeatsTheBitstreamsColoursOrElseTheAssumed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stream       judge.Stream
		matrix, span string
	}{{judge.Encoded(t, frame.H264), "bt709", "pc"}, {judge.Encoded(t, frame.H265), "smpte170m", "tv"}} {
		for _, kind := range []Kind{MP4, Matroska} {
			_, data, _ := mux(t, kind, c.stream, frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange})
			// Without a look at the stream, ffmpeg can only tell what the container says.
			if v := judge.Probe(t, save(t, kind, data), "-nofind_stream_info").Streams[0]; v.Matrix != c.matrix || v.Range != c.span {
				t.Errorf("%s says %+v, want %s and %s", judge.Endings[kind], v, c.matrix, c.span)
			}
		}
	}
}

func TestTheMarkIsReadBackButNotFromACopyByFFmpeg(t *testing.T) {
	t.Parallel()
	s := judge.Encoded(t, frame.H264)
	for _, kind := range []Kind{MP4, Matroska} {
		crashed, finished, _ := mux(t, kind, s, frame.Color{})
		for _, data := range [][]byte{crashed, finished} {
			if mark, ok := ReadMark(bytes.NewReader(data)); !ok || mark != "7 rec a b.mp4" {
				t.Errorf("the mark is %q", mark)
			}
		}
		for n := range bytes.Index(finished, []byte("b.mp4")) + 6 {
			if mark, ok := ReadMark(bytes.NewReader(finished[:n])); ok {
				t.Errorf("%d bytes have the mark %q", n, mark)
			}
		}
		path := save(t, kind, finished)
		other := filepath.Join(t.TempDir(), filepath.Base(path))
		testkit.Tool(t, "ffmpeg", "-v", "error", "-i", path, "-c", "copy", other)
		data, err := os.ReadFile(other)
		if _, ok := ReadMark(bytes.NewReader(data)); ok || err != nil {
			t.Errorf("%s is marked: %v", other, err)
		}
	}
}

func TestDamagedKeyframesAreRefusedWithoutAPanic(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, codec := range []frame.Codec{frame.H264, frame.H265, frame.MJPEG} {
		key, refused := judge.Encoded(t, codec).Packets[0].Data, 0
		for range 2000 {
			data := bytes.Clone(key[:cmp.Or(random.IntN(2)*random.IntN(100), len(key))])
			data[random.IntN(min(len(data), 100))] = byte(random.Uint32())
			if _, err := new(Track).Update(codec, data, frame.Color{}); err != nil {
				refused++
			}
		}
		if refused == 0 || refused == 2000 {
			t.Errorf("%s: %d were refused", codec, refused)
		}
	}
}
