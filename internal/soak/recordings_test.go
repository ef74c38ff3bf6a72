package soak

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// maxDisk holds about a minute, so each segment is played before it is removed.
const maxDisk = 2_000_000

// recordings is ffprobe's verdict on the segments so far.
type recordings struct {
	seen                            map[string]bool
	played, cut, unplayable, frames int
	most                            int64 // bytes at one time
}

// check plays each new segment. Until the end, the newest is still being written.
func (r *recordings) check(b *testing.B, ended bool) {
	paths, err := filepath.Glob(filepath.Join(*disk, "*.mp4"))
	must(b, err)
	var files []os.FileInfo
	var total int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			files, total = append(files, info), total+info.Size()
		}
	}
	r.most = max(r.most, total)
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	if !ended && len(files) > 0 {
		files = files[:len(files)-1]
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	for _, info := range files {
		if !r.seen[info.Name()] {
			r.seen[info.Name()] = true
			r.play(b, filepath.Join(*disk, info.Name()))
		}
	}
}

func (r *recordings) play(b *testing.B, path string) {
	var complaints strings.Builder
	cmd := exec.CommandContext(b.Context(), "ffprobe", "-v", "error", "-threads", "1", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "default=nw=1:nk=1", path)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	frames, _ := strconv.Atoi(strings.TrimSpace(string(out)))
	if err != nil || frames == 0 {
		r.unplayable++
		fmt.Printf("%s does not play: %v %s\n", path, err, &complaints)
		return
	}
	if r.played, r.frames = r.played+1, r.frames+frames; complaints.Len() > 0 {
		r.cut++
		fmt.Printf("%s: %s", path, &complaints)
	}
}
