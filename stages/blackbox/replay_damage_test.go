package blackbox_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

// eachRecord walks sound MCAP records by the specification, and gives the place of each one's content.
func eachRecord(file []byte, from, to int, visit func(op byte, start, end int)) {
	for from < to {
		end := from + 9 + int(binary.LittleEndian.Uint64(file[from+1:]))
		visit(file[from], from+9, end)
		from = end
	}
}

func chunksIn(file []byte) (chunks [][2]int) {
	eachRecord(file, 8, len(file)-8, func(op byte, start, end int) {
		if op == 6 {
			chunks = append(chunks, [2]int{start, end})
		}
	})
	return chunks
}

// frameEnds returns the byte at which each frame of smallGray is whole: the end of its picture, of the
// message after that in a black box, or of its chunk if that is compressed.
func frameEnds(t *testing.T, file []byte, own bool) (ends []int) {
	for _, chunk := range chunksIn(file) {
		name := int(binary.LittleEndian.Uint32(file[chunk[0]+28:]))
		start := chunk[0] + 40 + name
		records, afterPicture := file[start:chunk[1]], false
		if name > 0 {
			var plain bytes.Buffer
			var err error
			if name == len("lz4") {
				_, err = plain.ReadFrom(lz4.NewReader(bytes.NewReader(records)))
			} else {
				decoder, _ := zstd.NewReader(bytes.NewReader(records))
				_, err = plain.ReadFrom(decoder)
				decoder.Close()
			}
			if records = plain.Bytes(); err != nil {
				t.Fatal(err)
			}
		}
		eachRecord(records, 0, len(records), func(op byte, from, to int) {
			picture := op == 5 && bytes.Contains(records[from:to], []byte("mono8"))
			if own && afterPicture || !own && picture {
				ends = append(ends, map[bool]int{true: chunk[1], false: start + to}[name > 0])
			}
			afterPicture = picture
		})
	}
	return ends
}

func TestAFileCutAtAnyByteGivesEveryWholeFrame(t *testing.T) {
	const frames = 5
	bags := []*bag{{}, {Compression: "zstd"}, {Compression: "lz4"}}
	for _, b := range bags {
		b.Messages = grayClip("/cam/image_raw", 0, frames)
	}
	writeBags(t, bags...)
	random := rand.New(rand.NewPCG(1, 2))
	for i, path := range []string{flyOne(t, blackbox.Blackbox{}, flownGray(frames)), bags[0].Path, bags[1].Path, bags[2].Path} {
		file := bytesOf(t, path)
		ends := frameEnds(t, file, i == 0)
		if len(ends) != frames {
			t.Fatalf("%s has frames that end at %v", path, ends)
		}
		for cut := len(file) - 1; cut >= 0; cut-- {
			// Every byte near a frame's end, and a share of the others.
			if !slices.ContainsFunc(ends, func(end int) bool { return cut > end-12 && cut < end+48 }) && random.IntN(16) > 0 {
				continue
			}
			if err := os.Truncate(path, int64(cut)); err != nil {
				t.Fatal(err)
			}
			whole, _ := slices.BinarySearch(ends, cut+1)
			p := playBack(t, blackbox.Replay{Path: path})
			switch got := len(p.frames); {
			case got < whole || got > whole && i < 2: // a compressed block may be whole before its chunk is
				t.Fatalf("%s cut at %d: got %d frames and %v, but frames end at %v", path, cut, got, p.err, ends)
			case got == 0:
				wantWords(t, p.err, path, "cut off")
			case p.err != nil || p.warnings != 1 || p.progress.Done != 1 || p.progress.DriverDropped != 0:
				t.Fatalf("%s cut at %d: got %v, %+v and %q", path, cut, p.err, p.progress, p.log)
			}
			for n, f := range p.frames {
				if !equalPictures(f, rig.Noise(smallGray, byte(n))) {
					t.Fatalf("%s cut at %d: frame %d is wrong", path, cut, n)
				}
			}
		}
	}
}

func TestZerosEndAFileOnlyAtItsEnd(t *testing.T) {
	b := &bag{Messages: grayClip("/cam/image_raw", 0, 8)}
	writeBags(t, b)
	file := bytesOf(t, b.Path)
	chunk := chunksIn(file)[2]
	before, _ := slices.BinarySearch(frameEnds(t, file, false), chunk[0])
	blank := slices.Concat(file[:chunk[0]-9], make([]byte, 5000))
	p := playBack(t, blackbox.Replay{Path: saveAs(t, b.Path, blank)})
	if wantWords(t, p.log, "cut off"); p.err != nil || len(p.frames) != before {
		t.Errorf("got %d frames and %v", len(p.frames), p.err)
	}
	p = playBack(t, blackbox.Replay{Path: saveAs(t, b.Path, append(blank, file[chunk[0]:chunk[1]]...))})
	if wantWords(t, p.err, "damaged at byte"); len(p.frames) != before {
		t.Errorf("got %d frames", len(p.frames))
	}
}

func TestADamagedChunkIsAnErrorOrACountedDrop(t *testing.T) {
	const frames = 8
	bags := []*bag{{}, {Compression: "zstd"}, {Compression: "lz4"}}
	for _, b := range bags {
		b.Messages = grayClip("/cam/image_raw", 0, frames)
	}
	writeBags(t, bags...)
	big := flown{Source: rig.Source{Pictures: []rig.Picture{rig.Noise(frame.Format{Pixel: frame.Gray8, Size: image.Pt(1024, 512)}, 1)}, Frames: frames}}
	random := rand.New(rand.NewPCG(3, 4))
	for i, path := range []string{flyOne(t, blackbox.Blackbox{}, big), bags[0].Path, bags[1].Path, bags[2].Path} {
		file, sound := bytesOf(t, path), playClean(t, blackbox.Replay{Path: path}, frames).frames
		chunks, drops := chunksIn(file), 0
		if len(chunks) < 2 {
			t.Fatalf("%s has one chunk", path)
		}
		for trial := range map[bool]int{true: 10, false: 150}[i == 0] {
			chunk := chunks[trial/2%len(chunks)]
			at := chunk[0] + random.IntN(chunk[1]-chunk[0])
			if trial%2 == 0 {
				at = chunk[0] - 9 + random.IntN(60) // its head
			}
			damaged := slices.Clone(file)
			damaged[at] ^= 1 << random.IntN(8)
			p := playBack(t, blackbox.Replay{Path: saveAs(t, path, damaged)})
			for _, f := range p.frames {
				// A bag's own time starts with the first frame that is played.
				same := func(s rig.Picture) bool {
					return s.Origin.Seq == f.Origin.Seq && s.Origin.Captured.Equal(f.Origin.Captured) && equalPictures(s, f)
				}
				if !slices.ContainsFunc(sound, same) {
					t.Fatalf("%s damaged at %d: the frame %+v is wrong", path, at, f.Origin)
				}
			}
			if lost := int(p.progress.DriverDropped); p.err != nil {
				wantWords(t, p.err, path, "damaged at byte")
			} else if drops += lost; len(p.frames)+lost != frames || lost > 0 && p.warnings != 1 {
				t.Fatalf("%s damaged at %d: got %d frames, %d drops and %q", path, at, len(p.frames), lost, p.log)
			}
		}
		if drops == 0 {
			t.Errorf("%s never played on", path)
		}
	}
}

func TestABlackBoxOutlivesItsFirstChunk(t *testing.T) {
	const frames = 4
	fillsAChunk := rig.Noise(frame.Format{Pixel: frame.Gray8, Size: image.Pt(1024, 1024)}, 1)
	path := flyOne(t, blackbox.Blackbox{}, flown{Source: rig.Source{Pictures: []rig.Picture{fillsAChunk}, Frames: frames}})
	file := bytesOf(t, path)
	file[chunksIn(file)[0][1]-1000]++
	p := playBack(t, blackbox.Replay{Path: saveAs(t, path, file)})
	if wantWords(t, p.log, "checksum"); p.err != nil || len(p.frames) != frames-1 || p.progress.DriverDropped != 1 {
		t.Errorf("got %d frames, %+v and %v", len(p.frames), p.progress, p.err)
	}
}

// forge makes MCAP records by the specification. Strings get their lengths, and byte slices none.
func forge(op byte, fields ...any) []byte {
	var content []byte
	for _, field := range fields {
		if text, ok := field.(string); ok {
			content = append(binary.LittleEndian.AppendUint32(content, uint32(len(text))), text...)
		} else {
			content, _ = binary.Append(content, binary.LittleEndian, field)
		}
	}
	return append(binary.LittleEndian.AppendUint64([]byte{op}, uint64(len(content))), content...)
}

// forgeBag has one channel of a type, and is never closed.
func forgeBag(kind string, records ...[]byte) []byte {
	return slices.Concat([]byte("\x89MCAP0\r\n"), forge(1, "ros2", ""), forge(3, uint16(1), "sensor_msgs/msg/"+kind, "ros2msg", ""),
		forge(4, uint16(1), uint16(1), "/image", "cdr", ""), slices.Concat(records...))
}

// forgeMessage takes the fields after the header, which the caller must align.
func forgeMessage(fields ...any) []byte {
	return forge(5, append([]any{uint16(1), uint32(0), uint64(1), uint64(1), []byte{0, 1, 0, 0}, uint64(0), "eye\x00"}, fields...)...)
}

func forgeChunk(compression string, size uint64, packed []byte) []byte {
	return forge(6, uint64(0), uint64(0), size, uint32(0), compression, uint64(len(packed)), packed)
}

var forgedImage = forgeMessage(uint32(2), uint32(2), "mono8\x00", uint16(0), uint32(2), "abcd")

func forgeCompressed(data []byte) []byte { return forgeMessage("any\x00", string(data)) }

func TestClaimsAndBombsTakeLittleMemory(t *testing.T) {
	// Frames of either format may follow one another: these are a GiB of zeros.
	zeros := make([]byte, 4<<20)
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	zstdBomb := bytes.Repeat(encoder.EncodeAll(zeros, nil), 256)
	var small bytes.Buffer
	packer := lz4.NewWriter(&small)
	if _, err := packer.Write(zeros); err != nil || packer.Close() != nil {
		t.Fatal(err)
	}
	lz4Bomb := bytes.Repeat(small.Bytes(), 256)

	small.Reset()
	if err := png.Encode(&small, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	vast := small.Bytes()
	copy(vast[16:], "\x00\x00\x40\x00\x00\x00\x40\x00")
	binary.BigEndian.PutUint32(vast[29:], crc32.ChecksumIEEE(vast[12:29]))

	path := filepath.Join(t.TempDir(), "bomb.mcap")
	around := func(record []byte) []byte { return forgeBag("Image", forgedImage, record, forgedImage) }
	for _, c := range []struct {
		file   []byte
		frames int
		words  string
	}{
		{around(forgeChunk("zstd", 1000, zstdBomb)), 2, "cannot be read"},
		{around(forgeChunk("lz4", 1000, lz4Bomb)), 2, "cannot be read"},
		{around(forgeChunk("zstd", 1<<30, zstdBomb)), 2, "larger than 256 MiB"},
		{around(forgeChunk("lz4", 1<<63, lz4Bomb)), 2, "larger than 256 MiB"},
		{around(forgeChunk("zstd", 200<<20, []byte("short"))), 2, "cannot be read"},
		{around(forgeChunk("bz2", 5, []byte("short"))), 2, "neither zstd nor lz4"},
		{around([]byte("\x05\xff\xff\xff\xff\xff\xff\xff\xff")), 1, "damaged at byte"},
		{around(forgeMessage(uint32(2), uint32(2), uint32(1<<32-1))), 2, "ends before its last field"},
		{forgeBag("CompressedImage", forgeCompressed(vast)), 0, "16384x16384, and the limit"},
	} {
		saveAs(t, path, c.file)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p := playBack(t, blackbox.Replay{Path: path})
		runtime.ReadMemStats(&after)
		if wantWords(t, []any{p.err, p.log}, c.words); len(p.frames) != c.frames || after.TotalAlloc-before.TotalAlloc > 100<<20 {
			t.Errorf("%s: got %d frames for %d bytes", c.words, len(p.frames), after.TotalAlloc-before.TotalAlloc)
		}
	}
}

// withoutChecksums lets a mutation reach what lies in a chunk.
func withoutChecksums(file []byte) []byte {
	for _, chunk := range chunksIn(file) {
		clear(file[chunk[0]+24:][:4])
	}
	return file
}

func FuzzReplay(f *testing.F) {
	tiny := image.NewYCbCr(image.Rect(0, 0, 9, 5), image.YCbCrSubsampleRatio420)
	var asJPEG, asPNG bytes.Buffer
	if jpeg.Encode(&asJPEG, tiny, nil) != nil || png.Encode(&asPNG, image.NewGray16(tiny.Rect)) != nil {
		f.Fatal("cannot encode")
	}
	f.Add(forgeBag("CompressedImage", forgeCompressed(asJPEG.Bytes()), forgeCompressed(asPNG.Bytes())))
	f.Add(forgeBag("CompressedImage", forgeMessage("32FC1; compressedDepth \x00", "\x00\x00\x00\x00abcdefgh"+asPNG.String())))
	f.Add(forgeBag("Image", forgedImage, forgeMessage(uint32(3), uint32(3), "nv12\x00", [3]byte{}, uint32(4), "abcdefghijklmnopqrst")))
	f.Add(forgeBag("Image",
		forge(3, uint16(2), "sensor_msgs/msg/CameraInfo", "", ""), forge(4, uint16(2), uint16(2), "/camera_info", "cdr", ""), forgedImage,
		forge(5, uint16(2), [20]byte{}, []byte{0, 1, 0, 0}, uint64(0), "eye\x00", uint32(2), uint32(2), "plumb_bob\x00", uint16(0), uint32(5), uint32(0),
			[5]float64{0.1}, [9]float64{9, 0, 1, 0, 9, 1, 0, 0, 1}, [21]float64{}, [7]uint32{}),
	))
	colored := frame.Format{Pixel: frame.I420, Size: image.Pt(5, 3), Color: frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}}
	source := flown{Source: rig.Source{Pictures: []rig.Picture{rig.Noise(colored, 1)}, Frames: 2}}
	for _, box := range []blackbox.Blackbox{{}, {Compression: blackbox.LZ4}, {Compression: blackbox.Zstd}, {Codec: blackbox.JPEG}} {
		f.Add(withoutChecksums(bytesOf(f, flyOne(f, box, source))))
	}
	path := filepath.Join(f.TempDir(), "fuzzed.mcap")
	f.Fuzz(func(t *testing.T, file []byte) {
		p := playBack(t, blackbox.Replay{Path: saveAs(t, path, file)})
		if len(p.frames) == 0 && p.err == nil {
			t.Error("no frame and no error")
		}
		last := time.Duration(-1 << 63)
		for _, f := range p.frames {
			if f.Time <= last {
				t.Errorf("%v comes after %v", f.Time, last)
			}
			last = f.Time
		}
		for _, info := range p.infos {
			if _, _, err := info.View(p.frames[0].Format); err != nil {
				t.Error(err)
			}
		}
	})
}
