package blackbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/mcap"
)

// volume is one file of a recording.
type volume struct {
	path string
	size int64
}

// listVolumes returns a file, or a folder's files by their numbers. That needs no metadata.yaml, which
// rosbag2 writes only when it ends well.
func listVolumes(path string) ([]volume, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, inRecording(path, disk.Cause(err))
	case !info.IsDir() && filepath.Base(path) == "metadata.yaml":
		return nil, inRecording(path, errors.New("it only describes a bag; name its folder"))
	case info.Mode().IsRegular():
		return []volume{{path, info.Size()}}, nil
	case !info.IsDir(): // opening a pipe would wait for ever
		return nil, inRecording(path, errors.New("it is not a regular file; save the recording first"))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, inRecording(path, disk.Cause(err))
	}
	var volumes, others []volume
	for _, e := range entries {
		name := filepath.Join(path, e.Name())
		info, err := os.Stat(name)
		switch kind := strings.ToLower(filepath.Ext(name)); {
		case strings.HasPrefix(e.Name(), "."): // such as what macOS leaves beside each file
		case kind == ".mcap" && err != nil:
			return nil, inRecording(name, disk.Cause(err))
		case err != nil || !info.Mode().IsRegular():
		case kind == ".mcap":
			volumes = append(volumes, volume{name, info.Size()})
		case kind == ".db3" || kind == ".zstd" || kind == ".bag":
			others = append(others, volume{name, info.Size()})
		}
	}
	if len(volumes) == 0 && len(others) == 0 {
		return nil, inRecording(path, errors.New("the folder has no .mcap file"))
	}
	if len(volumes) == 0 {
		return others[:1], nil // whose error has the remedy
	}
	slices.SortFunc(volumes, func(a, b volume) int { return cmp.Compare(withEvenNumbers(a.path), withEvenNumbers(b.path)) })
	return volumes, nil
}

var digitRuns = regexp.MustCompile(`[0-9]+`)

// withEvenNumbers makes bag_9 sort before bag_10.
func withEvenNumbers(name string) string {
	return digitRuns.ReplaceAllStringFunc(name, func(n string) string { return fmt.Sprintf("%020s", n) })
}

// survey says what the file holds, or why it cannot be played.
func (r volume) survey(ctx context.Context) (*mcap.Contents, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, inRecording(r.path, disk.Cause(err))
	}
	defer func() { _ = file.Close() }() // nothing was written
	contents, err := mcap.Survey(ctx, file, r.size)
	if errors.Is(err, mcap.ErrNotMCAP) {
		head := make([]byte, 16)
		_, _ = file.ReadAt(head, 0) // a short file matches nothing
		err = strangeFile(head)
	}
	if err == nil {
		err = checkLayout(contents)
	}
	if err != nil {
		return nil, inRecording(r.path, err)
	}
	return contents, nil
}

const ros1Remedy = "convert it with rosbags-convert --dst-storage mcap"

func strangeFile(head []byte) error {
	switch starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }; {
	case starts("SQLite format 3"):
		return errors.New("it is a ROS 2 bag in SQLite; convert it with ros2 bag convert and storage_id: mcap")
	case starts("#ROSBAG"):
		return errors.New("it is a ROS 1 bag; " + ros1Remedy)
	case starts("\x28\xb5\x2f\xfd"):
		return errors.New("the whole file is compressed; unpack it with zstd -d FILE.mcap.zstd -o FILE.mcap")
	}
	return fmt.Errorf("%w; a video or an image needs a source of type file", mcap.ErrNotMCAP)
}

func checkLayout(c *mcap.Contents) error {
	for _, m := range c.Metadata {
		if version := m.Values["version"]; m.Name == "eglpipe" && version != "1" {
			return fmt.Errorf("it is a black box of layout version %.20q, and this eglpipe reads only version 1; replay it with a newer one", version)
		}
	}
	return nil
}
