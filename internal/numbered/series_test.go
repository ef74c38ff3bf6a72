package numbered

import (
	"strings"
	"testing"
	"time"
)

func TestASeriesNamesItsFilesAndKnowsThemAgain(t *testing.T) {
	start := time.Date(2031, 5, 6, 9, 8, 7, 0, time.FixedZone("", 7200))
	for path, want := range map[string][2]string{
		"out/{n}.mp4":                   {"00000.mp4", "00012.mp4"},
		"{Time}_{N}.MKV":                {"2031-05-06T07-08-07Z_00000.MKV", "2031-05-06T07-08-07Z_00012.MKV"},
		"a/{time}.mkv":                  {"2031-05-06T07-08-07Z.mkv", "2031-05-06T07-08-07Z.part012.mkv"},
		`my clip (1) ! it's "é" 5%.mp4`: {`my clip (1) ! it's "é" 5%.mp4`, `my clip (1) ! it's "é" 5%.part012.mp4`},
		"{x}/a{1}.mp4":                  {"a{1}.mp4", "a{1}.part012.mp4"},
	} {
		s, err := ParseSeries(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, n := range []uint64{0, 12} {
			name := s.NameAt(n, start)
			if got, ok := s.Number(name); name != want[i] || got != n || !ok || s.Matches("x"+name) || s.Matches(name+"~") {
				t.Errorf("%s: file %d is %q, which reads as %d, %v", path, n, name, got, ok)
			}
		}
	}
}

func TestAWrongSeriesSaysWhatToWrite(t *testing.T) {
	for path, want := range map[string]string{
		"{date}.mp4": "has {date}; it may hold {n} and {time}", "{n:03}.mp4": "has {n:03}", "{n}-{n}.mp4": "once each",
		"{time}/a.mp4": "move it into the file's name", "%05d.mp4": "write {n}", "\xff.mp4": "UTF-8", "a.{n}": "in its ending",
	} {
		if _, err := ParseSeries(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", path, err, want)
		}
	}
}
