package archive

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func config(t *testing.T, folder, name string) Config {
	series, err := numbered.ParseSeries(filepath.Join(folder, name))
	must(t, err)
	kind := container.Kind(slices.Index(judge.Endings, filepath.Ext(name)))
	return Config{Series: series, Kind: kind, Owner: "rec", Log: slog.New(slog.DiscardHandler)}
}

var taken = time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)

// feed opens an archive and writes a stream, with a cut at each keyframe that is a multiple of every.
func feed(t *testing.T, c Config, s judge.Stream, every time.Duration) *Archive {
	t.Helper()
	a, err := Open(c)
	must(t, err)
	for _, p := range s.Packets {
		must(t, a.Write(t.Context(), Picture{Packet: p, Codec: s.Codec, Period: judge.Period, Taken: taken, Cut: p.Key && p.PTS%every == 0}))
	}
	return a
}

func names(t *testing.T, folder string) (list []string) {
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, e := range entries {
		list = append(list, e.Name())
	}
	return list
}

func expectNames(t *testing.T, folder, want string) {
	t.Helper()
	if got := strings.Join(names(t, folder), " "); got != want {
		t.Fatalf("the folder holds\n%s, want\n%s", got, want)
	}
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// stills is a stream of JPEGs of 10 kB each, as far as a container can tell.
func stills(count int) judge.Stream {
	data := append([]byte("\xff\xd8\xff\xc0\x00\x11\x08\x00\x10\x00\x10"), make([]byte, 9989)...)
	s := judge.Stream{Codec: frame.MJPEG}
	for i := range count {
		at := time.Duration(i) * judge.Period
		s.Packets = append(s.Packets, frame.Packet{Data: data, PTS: at, DTS: at, Key: true})
	}
	return s
}

func TestSegmentsOfACopyLoseNoFrameEvenWhereBFramesCrossKeyframes(t *testing.T) {
	for _, codec := range []frame.Codec{frame.H264, frame.H265} {
		s := judge.Encoded(t, codec)
		var paths []string
		for _, ending := range judge.Endings {
			folder := t.TempDir()
			must(t, feed(t, config(t, folder, "{n}"+ending), s, time.Second).Close())
			expectNames(t, folder, strings.ReplaceAll("00000. 00001. 00002. 00003.", ".", ending))
			for _, name := range names(t, folder) {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
		for files := range slices.Chunk(judge.Decode(t, "", paths...), 4) {
			got := judge.Hashes(slices.Concat(files...))
			if codec == frame.H265 {
				got = slices.Compact(got) // a keyframe may end one file and start the next
			}
			if !slices.Equal(got, judge.Hashes(s.Pictures)) {
				t.Errorf("%s: %d pictures come back, or wrong ones", codec, len(got))
			}
		}
	}
}

func TestAStreamThatFallsSilentIsOnTheDiskToItsLastPicture(t *testing.T) {
	t.Parallel()
	s, folder := stills(3), t.TempDir()
	a := feed(t, config(t, folder, "a.mp4"), s, time.Hour)
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if data, _ := os.ReadFile(filepath.Join(folder, "a.mp4")); bytes.Count(data, s.Packets[0].Data) == 3 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the file has %d bytes", len(data))
		}
	}
	must(t, a.Close())
}

func TestTheBudgetRemovesOnlyItsOwnOldestFiles(t *testing.T) {
	for _, ending := range judge.Endings {
		folder := t.TempDir()
		c, path := config(t, folder, "{n}"+ending), func(n int) string { return filepath.Join(folder, fmt.Sprintf("%05d", n)+ending) }
		expect := func(want string) { t.Helper(); expectNames(t, folder, strings.ReplaceAll(want, ".", ending)) }
		run := func(c Config, files int) { must(t, feed(t, c, stills(files), judge.Period).Close()) }
		other := c
		other.Owner = "other"
		run(other, 1)
		run(c, 5)
		// A stranger has replaced 1, the user has kept 2 as 6, and the board's clock has made 5 look oldest.
		must(t, os.WriteFile(path(1), make([]byte, 50_000), 0o600), os.WriteFile(path(6), read(t, path(2)), 0o600),
			os.Symlink(path(3), path(7)), os.Chtimes(path(5), time.Unix(1, 0), time.Unix(1, 0)))
		c.Budget = 35_000 // three files
		run(c, 2)
		expect("00000. 00001. 00005. 00006. 00007. 00008. 00009.")

		held, err := os.Open(path(5))
		must(t, err)
		disk.Lock(held) // as another process does while it records
		run(c, 3)
		expect("00000. 00001. 00005. 00006. 00007. 00011. 00012.")
		must(t, held.Close())

		c.Budget = 1000
		run(c, 0)
		run(c, 1)
		expect("00000. 00001. 00006. 00007. 00013.")
	}
}

func TestFilesThatTheUserTakesAwayMakeRoom(t *testing.T) {
	folder := t.TempDir()
	c := config(t, folder, "{n}.mkv")
	c.Budget = 35_000
	must(t, feed(t, c, stills(3), judge.Period).Close())
	a := feed(t, c, stills(0), time.Hour)
	must(t, os.Remove(filepath.Join(folder, "00001.mkv")), a.Write(t.Context(), Picture{Packet: stills(1).Packets[0], Codec: frame.MJPEG}), a.Close())
	expectNames(t, folder, "00000.mkv 00002.mkv 00003.mkv")
}

func TestTheBudgetHoldsWithoutSegments(t *testing.T) {
	folder := t.TempDir()
	c := config(t, folder, "a.mp4")
	c.Budget = 500_000
	must(t, feed(t, c, stills(300), time.Hour).Close())
	total := 0
	for _, name := range names(t, folder) {
		total += len(read(t, filepath.Join(folder, name)))
	}
	if total > 500_000 || total < 200_000 {
		t.Errorf("%v take %d bytes", names(t, folder), total)
	}
}

// The folder is measured at each line of the log, one of which follows each file's first write.
func TestTheBudgetCountsTheContainersOwnBytes(t *testing.T) {
	for _, ending := range judge.Endings {
		for budget := int64(150_100); budget < 156_000; budget += 800 {
			folder, most := t.TempDir(), int64(0)
			c := config(t, folder, "{n}"+ending)
			c.Budget, c.Log = budget, slog.New(slog.NewTextHandler(onWrite(func() {
				total := int64(0)
				for _, name := range names(t, folder) {
					total += int64(len(read(t, filepath.Join(folder, name))))
				}
				most = max(most, total)
			}), nil))
			if must(t, feed(t, c, stills(20), 3*judge.Period).Close()); most > budget || most < budget/2 {
				t.Errorf("%s: %d bytes of %d", ending, most, budget)
			}
		}
	}
}

type onWrite func()

func (f onWrite) Write(line []byte) (int, error) {
	f()
	return len(line), nil
}

func TestNoFileIsReplacedUnlessThatIsAskedFor(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new", "folder")
	c, path := config(t, folder, "a.mp4"), filepath.Join(folder, "a.mp4")
	must(t, feed(t, c, stills(3), time.Hour).Close())
	first := read(t, path)
	if _, err := Open(c); err == nil || !strings.Contains(err.Error(), "a.mp4 exists") {
		t.Fatal(err)
	}
	c.Overwrite = true
	must(t, feed(t, c, stills(0), time.Hour).Close())
	c.Resume = true
	must(t, feed(t, c, stills(1), time.Hour).Close())
	if expectNames(t, folder, "a.mp4 a.part001.mp4"); !bytes.Equal(read(t, path), first) {
		t.Fatal("the first file has changed")
	}
	c.Resume = false
	must(t, feed(t, c, stills(2), judge.Period).Close())
	if expectNames(t, folder, "a.mp4 a.part001.mp4 a.part002.mp4"); len(read(t, path)) > 12_000 {
		t.Error("the first file has not been replaced")
	}
}

func TestANameThatIsTakenAfterTheStartIsLeftAlone(t *testing.T) {
	for name, want := range map[string][2]string{
		"a.mkv":      {"a.mkv", "a.part001.mkv"},
		"{n}.mkv":    {"00000.mkv", "00001.mkv"},
		"{time}.mkv": {"2031-05-06T07-08-09Z.mkv", "2031-05-06T07-08-09Z.part001.mkv"},
	} {
		folder := t.TempDir()
		a := feed(t, config(t, folder, name), stills(0), time.Hour)
		must(t, os.WriteFile(filepath.Join(folder, want[0]), []byte("mine"), 0o600),
			a.Write(t.Context(), Picture{Packet: stills(1).Packets[0], Codec: frame.MJPEG, Taken: taken}), a.Close())
		if expectNames(t, folder, want[0]+" "+want[1]); string(read(t, filepath.Join(folder, want[0]))) != "mine" {
			t.Errorf("%s is replaced", want[0])
		}
	}
}

func TestOnlyADamagedFirstKeyframeIsAnError(t *testing.T) {
	s := stills(3)
	s.Packets[1].Data = []byte("noise")
	must(t, feed(t, config(t, t.TempDir(), "a.mp4"), s, judge.Period).Close())
	a := feed(t, config(t, t.TempDir(), "a.mp4"), stills(0), time.Hour)
	if err := errors.Join(a.Write(t.Context(), Picture{Packet: s.Packets[1], Codec: frame.MJPEG}), a.Close()); err == nil || strings.Count(err.Error(), "cannot be read") != 1 {
		t.Error(err)
	}
}

func TestWritingAllocatesNothingForAPicture(t *testing.T) {
	s := judge.Encoded(t, frame.H264)
	for _, ending := range judge.Endings {
		a, shift := feed(t, config(t, t.TempDir(), "a"+ending), stills(0), time.Hour), time.Duration(0)
		allocs := testing.AllocsPerRun(1, func() {
			for range 40 {
				for _, p := range s.Packets {
					p.PTS, p.DTS = p.PTS+shift, p.DTS+shift
					_ = a.Write(t.Context(), Picture{Packet: p, Codec: s.Codec}) // the count is what matters here
				}
				shift += judge.Frames * judge.Period
			}
		})
		if must(t, a.Close()); allocs > 50 { // the index grows, and the runtime starts threads
			t.Errorf("%s: %v allocations for 3040 pictures", ending, allocs)
		}
	}
}
