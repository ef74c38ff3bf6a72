package capture

import (
	"errors"
	"fmt"
	"image"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// bank stands in for a GPU's pinned memory. Its device addresses are not its host ones.
type bank struct {
	mu    sync.Mutex
	limit int // if set, later calls fail
	onGPU bool
	calls int
	live  map[*note]bool
}

type note struct {
	bank *bank
	frame.Block
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func (b *bank) alloc(size int, m frame.Memory) (frame.Block, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls++; m != frame.ZeroCopy || b.limit != 0 && b.calls > b.limit {
		return frame.Block{}, errors.New("the bank is empty")
	}
	block, err := frame.AllocHost(size, frame.Host)
	block.Ptr = uintptr(b.calls) << 32
	n := &note{b, block}
	b.live[n], block.Owner = true, n
	return block, err
}

func (n *note) Free() error {
	n.bank.mu.Lock()
	defer n.bank.mu.Unlock()
	delete(n.bank.live, n)
	return n.Owner.Free()
}

func (b *bank) counts() (calls, live int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls, len(b.live)
}

// holds reports whether a plane lies in one block, at the same place for both processors.
func (b *bank) holds(p frame.Plane) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for n := range b.live {
		if at := address(p.Data) - address(n.Data); at < uintptr(len(n.Data)) {
			return p.Ptr == n.Ptr+at && int(at)+len(p.Data) <= len(n.Data)
		}
	}
	return false
}

// open starts a source, and checks at the test's end that every block has come back.
func (b *bank) open(t *testing.T, s pipeline.Source) pipeline.Reader {
	t.Helper()
	b.live = map[*note]bool{}
	r, err := s.Open(t.Context(), &pipeline.SourceEnv{Holds: 4, Alloc: b.alloc, OnGPU: b.onGPU})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		err := r.Close()
		if _, live := b.counts(); live != 0 || err != nil {
			t.Errorf("closing gave %v, and left %d blocks", err, live)
		}
	})
	return r
}

// each visits and releases the frames of a reader, up to its end or the limit.
func each(t *testing.T, r pipeline.Reader, limit int, visit func(*frame.Frame)) (got showing) {
	t.Helper()
	for range limit {
		f, err := r.Read(t.Context())
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		visit(f)
		got.shots, got.info = append(got.shots, snap(f)), r.Info()
		f.Release()
	}
	return got
}

func (b *bank) pinned(t *testing.T) func(*frame.Frame) {
	return func(f *frame.Frame) {
		for i := range f.Format.Pixel.Planes() {
			if f.Memory != frame.ZeroCopy || !b.holds(f.Planes[i]) {
				t.Fatalf("plane %d at %v is in %s memory, at %#x on the device", i, f.Time, f.Memory, f.Planes[i].Ptr)
			}
		}
	}
}

func TestDecodersWriteIntoPinnedMemory(t *testing.T) {
	const h265 = "-c:v libx265 -x265-params log-level=0"
	for _, c := range []struct {
		size, options string
		copies        int
	}{
		{"320x180", "-c:v libx264", 0},
		{"328x180", "-c:v libx264", 1},
		{"328x180", h265, 0},
		{"322x180", h265, 1},
		{"320x180", "-c:v mpeg2video", 1},
		{"322x180", "-c:v libvpx -speed 8", 1},
		{"322x180", "-c:v libvpx-vp9 -speed 8", 1},
	} {
		t.Run(c.size+c.options, func(t *testing.T) {
			const frames = 90
			path := encode(t, "a.mkv", "testsrc=s="+c.size, fmt.Sprintf("-frames %d -pix_fmt yuv420p %s", frames, c.options))
			var b bank
			r := b.open(t, File{Path: path})
			got := each(t, r, frames+1, func(f *frame.Frame) {
				b.pinned(t)(f)
				if info := r.Info(); info.Copies != c.copies || !info.UsesAlloc {
					t.Fatalf("at %v: %+v, want %d copies", f.Time, info, c.copies)
				}
			})
			wantBytes(t, got.pixels(), decode(t, path, "yuv420p"), 0)
			if calls, _ := b.counts(); calls > frames/2 { // libav holds one for each core, up to 16
				t.Errorf("%d blocks for %d frames", calls, frames)
			}
		})
	}
}

// libav's own log says when it copies a picture into a buffer of ours.
func TestLibavCopiesOnlyWhenThePlanSaysSo(t *testing.T) {
	for name, copies := range map[string]bool{"320x180": false, "328x180": true} {
		child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=TestDecodersWriteIntoPinnedMemory/"+name+"-c:v_libx264")
		child.Env = append(child.Environ(), "GST_DEBUG=libav:6")
		log, err := child.CombinedOutput()
		if err != nil {
			t.Fatal(err)
		}
		copied, pools := strings.Count(string(log), "get output buffer"), strings.Count(string(log), "Updating internal pool")
		if copied == 0 || copies && copied != 90 || !copies && copied > 25 || pools != 1 {
			t.Errorf("%s: libav copied %d of 90 pictures, and made %d pools", name, copied, pools)
		}
	}
}

func TestACropThatTheWidthHidesIsFoundOut(t *testing.T) {
	path := encode(t, "a.mkv", "testsrc=s=336x180", "-frames 90 -pix_fmt yuv420p -x264-params crop-rect=0,0,16,0")
	var b bank
	got := each(t, b.open(t, File{Path: path}), 91, b.pinned(t))
	wantBytes(t, got.pixels(), decode(t, path, "yuv420p"), 0)
	if got.info.Copies != 1 {
		t.Errorf("got %+v", got.info)
	}
}

func TestDrawingOnADecodedPictureSparesTheDecodersReferences(t *testing.T) {
	path := encode(t, "a.mkv", "testsrc=s=320x180", "-frames 60 -pix_fmt yuv420p")
	var b bank
	// videobalance works in place.
	r := b.open(t, GStreamer{Launch: "filesrc location=" + path + " ! matroskademux ! h264parse ! avdec_h264 ! videobalance brightness=0.2"})
	got := each(t, r, 61, b.pinned(t))
	want := play(t, GStreamer{Launch: "filesrc location=" + path + " ! matroskademux ! h264parse ! avdec_h264 direct-rendering=false ! videobalance brightness=0.2"})
	wantBytes(t, got.pixels(), want.pixels(), 0)
	wantText(t, fmt.Sprint(got.info.Notes), "decoded by avdec_h264")
}

func TestOtherWritersGetAlignedPinnedRows(t *testing.T) {
	size := image.Pt(322, 242)
	const drawn = "videotestsrc num-buffers=40 pattern=ball ! video/x-raw,width=322,height=242"
	for name, s := range map[string]pipeline.Source{
		"test":      Test{Size: size, Pattern: Ball, Live: notLive, Frames: 40},
		"test rgb":  Test{Size: size, Pattern: Ball, Format: frame.RGB, Live: notLive, Frames: 40},
		"still":     Test{Size: size, Pattern: Bars, Live: notLive, Frames: 40},
		"fragment":  GStreamer{Launch: drawn + ",format=I420"},
		"jpegdec":   GStreamer{Launch: "filesrc location=" + encode(t, "a.avi", "testsrc=s=322x242", "-frames 40 -c:v mjpeg") + " ! avidemux ! jpegdec"},
		"converted": GStreamer{Launch: drawn + ",format=YV12"},
		"turned":    GStreamer{Launch: drawn + ",format=I420 ! taginject tags=image-orientation=rotate-90"},
		"looped":    File{Path: encode(t, "a.avi", "testsrc=s=322x242", "-frames 2 -c:v mjpeg"), Loop: true},
	} {
		t.Run(name, func(t *testing.T) {
			var b bank
			got := each(t, b.open(t, s), 40, func(f *frame.Frame) {
				b.pinned(t)(f)
				for _, p := range f.Planes {
					if p.Pitch%128 != 0 || p.Ptr%128 != 0 {
						t.Fatalf("a plane at %#x has the pitch %d", p.Ptr, p.Pitch)
					}
				}
			})
			plain := each(t, start(t, s), 40, func(f *frame.Frame) {
				if f.Memory != frame.Host || f.Planes[0].Ptr != 0 {
					t.Fatalf("without Alloc, a frame is in %s memory", f.Memory)
				}
			})
			wantBytes(t, got.pixels(), plain.pixels(), 0)
			if calls, _ := b.counts(); calls > 8 || len(got.shots) != 40 || !got.info.UsesAlloc || !plain.info.UsesAlloc {
				t.Errorf("%d blocks for %d frames; %+v and without Alloc %+v", calls, len(got.shots), got.info, plain.info)
			}
		})
	}
}

func TestAssumeKnowsWhoUsesAlloc(t *testing.T) {
	for _, c := range []struct {
		source pipeline.Assumer
		want   bool
	}{{Test{}, true}, {Camera{Format: MJPEG}, true}, {Camera{}, false}} {
		if _, info, err := c.source.Assume(&pipeline.Machine{}); err != nil || info.UsesAlloc != c.want {
			t.Errorf("%+v: got %v, %v", c.source, info.UsesAlloc, err)
		}
	}
}

func TestASourcesOwnBuffersStayOrdinary(t *testing.T) {
	var b bank
	r := b.open(t, GStreamer{Launch: "fakesrc num-buffers=3 sizetype=fixed sizemax=3072 filltype=zero ! rawvideoparse width=64 height=48 format=gray8"})
	got := each(t, r, 4, func(f *frame.Frame) {
		if f.Memory != frame.Host {
			t.Errorf("a frame is in %s memory", f.Memory)
		}
	})
	if got.info.UsesAlloc || got.info.Copies != 0 || len(got.shots) != 3 {
		t.Errorf("%d frames: %+v", len(got.shots), got.info)
	}
	wantText(t, fmt.Sprint(got.info.Notes), "buffers of the source's own")
}

func TestAFailedAllocEndsInOrdinaryMemoryForGood(t *testing.T) {
	b := bank{limit: 3}
	source := Test{Size: tiny, Pattern: Ball, Live: notLive, Frames: 40}
	r := b.open(t, source)
	var held []*frame.Frame
	var kinds string
	got := each(t, r, 40, func(f *frame.Frame) {
		kinds += f.Memory.String()[:1]
		if held = append(held, f.Retain()); len(held) == 5 { // so the pinned blocks come round again
			for _, f := range held {
				f.Release()
			}
			held = nil
		}
	})
	if calls, _ := b.counts(); kinds != "zzz"+strings.Repeat("h", 37) || calls != 4 {
		t.Errorf("after %d calls, the frames were %s", calls, kinds)
	}
	wantText(t, fmt.Sprint(got.info.Notes), "the bank is empty")
	wantBytes(t, got.pixels(), play(t, source).pixels(), 0)
}

func TestPinnedFramesOutliveTheReader(t *testing.T) {
	path := encode(t, "a.mp4", "testsrc=s=64x48", "-frames 40 -pix_fmt yuv420p")
	var b bank
	r := b.open(t, File{Path: path})
	var held []*frame.Frame
	each(t, r, 30, func(f *frame.Frame) { held = append(held, f.Retain()) })
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if _, live := b.counts(); live != len(held) {
		t.Errorf("%d blocks are left for %d frames", live, len(held))
	}
	var got showing
	for _, f := range held {
		got.shots = append(got.shots, snap(f))
		f.Release()
	}
	wantBytes(t, got.pixels(), decode(t, path, "yuv420p")[:30*64*48*3/2], 0)
}

func TestBlocksOfAnOldSizeAreFreed(t *testing.T) {
	launch := "concat name=all"
	for i := range 6 {
		launch = fmt.Sprintf("videotestsrc num-buffers=40 ! video/x-raw,format=GRAY8,width=128,height=%d ! all. %s", 64*(i+1), launch)
	}
	var b bank
	got := each(t, b.open(t, GStreamer{Launch: launch}), 239, b.pinned(t))
	if calls, live := b.counts(); len(got.shots) != 239 || calls < 6 || live > 4 {
		t.Errorf("after %d frames, %d of %d blocks are left", len(got.shots), live, calls)
	}
}

func TestTakingOneFrameDrawsOnlyOne(t *testing.T) {
	for _, live := range []bool{true, false} {
		var b bank
		r := b.open(t, Test{Size: tiny, FPS: 1000, Live: &live})
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond) // a source that reads ahead has time to
		if calls, _ := b.counts(); calls != 1 {
			t.Errorf("with live %v, %d blocks were taken", live, calls)
		}
		f.Release()
	}
}
