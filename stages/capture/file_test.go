package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/png"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

const awkward = `my clip (1) ! it's "é" 50%#`

func TestPublicVideosGiveEveryFrame(t *testing.T) {
	for name, want := range map[string]int{"bottle-detection.mp4": 1189, "car-detection.mp4": 377} {
		r := start(t, File{Path: testkit.Shared(t, "video/"+name)})
		for n := 0; ; n++ {
			f, err := r.Read(t.Context())
			if err != nil {
				if !errors.Is(err, io.EOF) || n != want {
					t.Errorf("%s: %v after %d frames, want %d", name, err, n, want)
				}
				break
			}
			if f.Format.Color != (frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}) || f.Memory != frame.Host {
				t.Fatalf("%s: got %s in %s memory", name, f.Format, f.Memory)
			}
			f.Release()
			if off := r.Progress().Done - float64(n)/float64(want); max(off, -off) > 0.02 {
				t.Fatalf("%s: the progress at frame %d is %v", name, n, r.Progress().Done)
			}
		}
	}
}

func TestAPathIsOnlyAPath(t *testing.T) {
	for _, ext := range []string{".mp4", ".jpg"} {
		data := load(t, encode(t, "plain"+ext, "testsrc=s=64x48", "-frames 1"))
		for _, name := range []string{awkward, "%s%n%05d", "\xff\\"} {
			if got := play(t, File{Path: save(t, filepath.Join(t.TempDir(), name, name+ext), data)}); len(got.shots) != 1 {
				t.Errorf("%q gave %d frames", name+ext, len(got.shots))
			}
		}
	}
}

func greyPNG(t testing.TB, size image.Point, value int) []byte {
	picture := image.NewGray(image.Rectangle{Max: size})
	copy(picture.Pix, bytes.Repeat([]byte{byte(value)}, len(picture.Pix)))
	var out bytes.Buffer
	if err := png.Encode(&out, picture); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestNumberedImages(t *testing.T) {
	for _, c := range []struct {
		name, pattern string
		numbers, want []int
		log           string
	}{
		{"from 0", "%05d.png", []int{0, 1, 2}, []int{0, 1, 2}, ""},
		{"from the lowest", "img_%03d.png", []int{98, 99, 100}, []int{98, 99, 100}, ""},
		{"by value", "%d.png", []int{9, 10, 11}, []int{9, 10, 11}, ""},
		{"wider than the pattern", "%02d.png", []int{99, 100}, []int{99, 100}, ""},
		{"just one", "%d.png", []int{7}, []int{7}, ""},
		{"up to a gap", "%d.png", []int{1, 2, 4, 5}, []int{1, 2}, "3.png is missing, so the 2 files after it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			prefix := filepath.Join(t.TempDir(), awkward+" %d%s", "5%s ")
			for _, n := range c.numbers {
				save(t, prefix+fmt.Sprintf(c.pattern, n), greyPNG(t, image.Pt(3+n%2, 2), n))
			}
			save(t, prefix+"notes.png", nil)
			got := play(t, File{Path: prefix + c.pattern, FPS: 10})
			if len(got.shots) != len(c.want) {
				t.Fatalf("got %d frames, want %d", len(got.shots), len(c.want))
			}
			for i, n := range c.want {
				wantBytes(t, got.shots[i].pixels, bytes.Repeat([]byte{byte(n)}, (3+n%2)*2), 0)
				if want := time.Duration(i) * 100 * time.Millisecond; got.shots[i].time != want {
					t.Errorf("frame %d is at %v, want %v", i, got.shots[i].time, want)
				}
			}
			wantText(t, got.log, c.log)
		})
	}
}

func TestADamagedImageIsNamed(t *testing.T) {
	for _, ext := range []string{".png", ".jpg"} {
		whole := load(t, encode(t, "whole"+ext, "testsrc=s=64x48", "-frames 1"))
		for name, damaged := range map[string][]byte{"cut": whole[:len(whole)/2], "empty": nil, "text": []byte("no picture at all")} {
			t.Run(name+ext, func(t *testing.T) {
				dir := t.TempDir()
				for i, data := range [][]byte{whole, whole, damaged, whole, whole} {
					save(t, filepath.Join(dir, fmt.Sprint(i, ext)), data)
				}
				got, err := try(t, File{Path: filepath.Join(dir, "%d"+ext)})
				wantError(t, err, filepath.Join(dir, "2"+ext))
				if len(got.shots) != 2 {
					t.Errorf("got %d frames, want the 2 before it", len(got.shots))
				}
			})
		}
	}
}

func TestLoopKeepsTimeRising(t *testing.T) {
	for name, frames := range map[string]int{"a.mp4": 5, "a.h264": 5, "a.png": 1, "%d.png": 3} {
		t.Run(strings.Trim(name, "%"), func(t *testing.T) {
			path := encode(t, name, "testsrc=s=64x48:r=30", fmt.Sprint("-frames ", frames))
			once := play(t, File{Path: path}).shots
			r := start(t, File{Path: path, Loop: true})
			for i := range 3*frames + 1 {
				got := next(t, r)
				wantBytes(t, got.pixels, once[i%frames].pixels, 0)
				if want := time.Duration(i) * time.Second / 30; (got.time - want).Abs() > time.Millisecond {
					t.Errorf("frame %d is at %v, want %v", i, got.time, want)
				}
			}
		})
	}
}

func TestAFileKeepsItsOwnTimes(t *testing.T) {
	path := encode(t, "uneven.mkv", "testsrc=s=64x48:r=10,setpts=N*N", "-frames 6 -vsync passthrough")
	for i, s := range play(t, File{Path: path, Common: Common{TimeOffset: time.Second}}).shots {
		if want := time.Second + time.Duration(i*i)*100*time.Millisecond; s.time != want {
			t.Errorf("frame %d is at %v, want %v", i, s.time, want)
		}
	}
}

func TestRealtimeIsPacedAndLive(t *testing.T) {
	path := encode(t, "a.mp4", "testsrc=s=64x48:r=50", "-frames 16")
	began := time.Now()
	got := play(t, File{Path: path, Realtime: true})
	if took := time.Since(began); took < 300*time.Millisecond || !got.info.Live {
		t.Errorf("15 intervals of 20 ms took %v, and live is %v", took, got.info.Live)
	}
}

func TestFramesBeforeACutAreDelivered(t *testing.T) {
	for name, options := range map[string]string{
		"first.mp4": "-movflags faststart", "fragments.mp4": "-g 10 -movflags frag_keyframe+empty_moov", "a.mkv": "", "a.avi": "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := encode(t, name, "testsrc2=s=160x120", "-frames 60 -bf 0 -c:v libx264 -pix_fmt yuv420p "+options)
			data, want := load(t, path), decode(t, path, "yuv420p")
			save(t, path, data[:len(data)*2/3])
			salvaged := ffmpeg(t, "-i", path, "-vsync", "passthrough", "-f", "rawvideo", "-")
			got, err := try(t, File{Path: path, Loop: true})
			wantError(t, err, path, "cut off")
			const size = 160 * 120 * 3 / 2 // ffmpeg may also patch up the frame at the cut
			if len(got.shots) < len(salvaged)/size-1 {
				t.Errorf("got %d frames, and ffmpeg gets %d", len(got.shots), len(salvaged)/size)
			}
			wantBytes(t, got.pixels(), want[:len(got.shots)*size], 0)
		})
	}
}

// The demuxer's error races with decodebin, which now and then loses it.
func TestAnEarlyErrorIsNeverLost(t *testing.T) {
	video := load(t, encode(t, "a.mp4", "testsrc=s=64x48", "-frames 30"))
	path := save(t, filepath.Join(t.TempDir(), "no-index.mp4"), video[:len(video)/2])
	for range 300 {
		if _, err := try(t, File{Path: path}); err == nil {
			t.Fatal("no error")
		}
	}
}

func TestBadFilesAreNamedWithTheCause(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	video := load(t, encode(t, "a.mp4", "testsrc=s=64x48", "-frames 30"))
	small := greyPNG(t, image.Pt(8, 8), 1)
	huge := bytes.Clone(small)
	binary.BigEndian.PutUint64(huge[16:], 100000<<32|100000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	if err := syscall.Mkfifo(in("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, cause := range map[string]string{
		in("missing.mp4"):             "no such file",
		in("missing/%05d.png"):        "no such file",
		in("%05d.png"):                "like 00001.png",
		dir:                           "folder",
		in("pipe"):                    "not a regular file",
		save(t, in("empty.mp4"), nil): "is empty",
		save(t, in("no-index.mp4"), video[:len(video)/2]):                    "cut off",
		save(t, in("cut.png"), small[:len(small)/2]):                         "damaged or cut off",
		save(t, in("text.mp4"), bytes.Repeat([]byte("only words\n"), 99)):    "not a video",
		save(t, in("noise.mp4"), bytes.Repeat([]byte{7, 0, 9}, 999)):         "not a video",
		save(t, in("huge.png"), huge):                                        "100000x100000",
		encode(t, "wide.mkv", "color=s=16400x16", "-frames 1 -c:v ffv1"):     "16400x16",
		encode(t, "sound.mp4", "sine=d=1", ""):                               "no video",
		save(t, in("a.gif"), []byte("GIF89a")):                               "convert it",
		encode(t, "sound.wav", "sine=d=1", ""):                               "no video",
		encode(t, "sound.mp3", "sine=d=1", ""):                               "no video",
		encode(t, "odd-codec.avi", "color=s=16x16", "-frames 1 -c:v jpegls"): "no decoder",
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			_, err := try(t, File{Path: path})
			wantError(t, err, path, cause)
		})
	}
}
