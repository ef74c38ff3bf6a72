package blackbox_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

// bag is a file for testdata/write_bags.js to write.
type bag struct {
	Path        string
	Compression string
	BigEndian   bool
	EachMessage bool           // is compressed by itself
	Options     map[string]any // of McapWriter
	Messages    []bagMessage
}

type bagMessage struct {
	Topic, Type string
	Stamp       int64 `json:",string"`
	Logged      int64 `json:",string"`
	Fields      map[string]any
}

var bagStart = time.Unix(1_700_000_000, 0)

// bagged is a message that was stamped some time after bagStart, and logged a second later.
func bagged(topic, kind string, after time.Duration, fields map[string]any) bagMessage {
	at := bagStart.Add(after)
	return bagMessage{topic, kind, at.UnixNano(), at.Add(time.Second).UnixNano(), fields}
}

func imageFields(encoding string, width, height, step int, data []byte) map[string]any {
	return map[string]any{"encoding": encoding, "width": width, "height": height, "step": step, "data": data}
}

var smallGray = frame.Format{Pixel: frame.Gray8, Size: image.Pt(32, 24)}

// grayImage has the pixels of rig.Noise(smallGray, seed).
func grayImage(topic string, after time.Duration, seed int) bagMessage {
	return bagged(topic, "Image", after, imageFields("mono8", 32, 24, 32, rig.Noise(smallGray, byte(seed)).Planes[0]))
}

// grayClip has 20 images a second, each seeded by its number, among other messages.
func grayClip(topic string, from, to int) (messages []bagMessage) {
	for i := from; i < to; i++ {
		at := time.Duration(i) * 50 * time.Millisecond
		messages = append(messages, grayImage(topic, at, i), bagged("/heat", "Temperature", at, nil))
	}
	return messages
}

// writeBags gives each bag a path if it has none.
func writeBags(t testing.TB, bags ...*bag) {
	t.Helper()
	modules := os.Getenv("EGLPIPE_NODE_MCAP")
	if modules == "" {
		testkit.Skip(t, "tool", "EGLPIPE_NODE_MCAP is not set; scripts/test sets it")
	}
	dir := t.TempDir()
	for i, b := range bags {
		if b.Path == "" {
			b.Path = filepath.Join(dir, fmt.Sprint("bag_", i, ".mcap"))
		}
	}
	text, err := json.Marshal(bags)
	if err != nil {
		t.Fatal(err)
	}
	node := exec.CommandContext(t.Context(), "node", "testdata/write_bags.js", saveAs(t, filepath.Join(dir, "bags.json"), text))
	node.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(modules, "node_modules"))
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func saveAs(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// playback is all that a replay gave.
type playback struct {
	frames   []rig.Picture
	infos    []pipeline.SourceInfo // of the first frame, and after each ErrNewInfo
	progress pipeline.Progress
	warnings int
	log      string
	err      error // nil for the end of the file
}

func playBack(t testing.TB, r blackbox.Replay) (p playback) {
	t.Helper()
	var log bytes.Buffer
	reader, err := r.Open(t.Context(), &pipeline.SourceEnv{Name: "cam", Log: slog.New(slog.NewTextHandler(&log, nil))})
	if err != nil {
		return playback{err: err}
	}
	for changed := true; err == nil; {
		var f *frame.Frame
		if f, err = reader.Read(t.Context()); errors.Is(err, pipeline.ErrNewInfo) {
			changed, err = true, nil
		} else if err == nil {
			if changed {
				p.infos, changed = append(p.infos, reader.Info()), false
			}
			p.frames = append(p.frames, rig.Snapshot(f))
			f.Release()
		}
	}
	if !errors.Is(err, io.EOF) {
		p.err = err
	}
	if err := reader.Close(); err != nil {
		t.Error(err)
	}
	p.progress, p.log, p.warnings = reader.Progress(), log.String(), strings.Count(log.String(), "level=WARN")
	return p
}

// playClean fails the test on any error, warning or drop.
func playClean(t testing.TB, r blackbox.Replay, frames int) playback {
	t.Helper()
	p := playBack(t, r)
	if p.err != nil || p.log != "" || len(p.frames) != frames || p.progress != (pipeline.Progress{Done: 1}) {
		t.Fatalf("%s: got %d frames of %d, %+v, the error %v and the log %q", r.Path, len(p.frames), frames, p.progress, p.err, p.log)
	}
	return p
}

func (p playback) view(t testing.TB, info int, f frame.Format) frame.View {
	t.Helper()
	view, _, err := p.infos[info].View(f)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func equalPictures(a, b rig.Picture) bool {
	return a.Format == b.Format && slices.EqualFunc(a.Planes, b.Planes, bytes.Equal)
}

func wantWords(t testing.TB, got any, words ...string) {
	t.Helper()
	for _, word := range words {
		if text := fmt.Sprint(got); !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}
func bytesOf(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
