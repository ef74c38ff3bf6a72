package nats

import (
	"bytes"
	"hash/crc32"
	"image"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

// body is that of a message which claims a format, whatever its picture is.
func body(t testing.TB, format frame.Format, picture []byte) []byte {
	description, err := framemsg.Stream{Format: format, View: frame.View{SourceSize: format.Size}}.MarshalJSON()
	must(t, err)
	f := &frame.Frame{Meta: frame.Meta{Source: "cam", Seq: 7, Captured: time.Unix(1e9, 0)}}
	f.Results.Tags = []frame.Tag{{Family: "tag36h11", ID: 3}}
	return append(appendStamps(nil, description, f, true)[headSize:], picture...)
}

// wrap writes a head as docs/nats.md describes it.
func wrap(kind Content, body []byte) []byte {
	b := append([]byte{'E', 'G', 'L', 'N', 1, byte(kind), 0, 0}, make([]byte, 32)...)
	b = little.AppendUint32(b, uint32(len(body)))
	b = little.AppendUint32(b, crc32.Checksum(slices.Concat(body, b), crc32.MakeTable(crc32.Castagnoli)))
	return append(b, body...)
}

func compressed(t testing.TB, f frame.Format) []byte {
	b, err := new(compressor).appendJPEG(nil, rig.Noise(f, 1).Frame(), 50)
	must(t, err)
	return b
}

func decode(message []byte) (*frame.Frame, error) {
	l, err := readLetter(message)
	if err != nil {
		return nil, err
	}
	f, _, err := new(decoder).decode(&l, true)
	return f, err
}

func badMessages(t testing.TB) map[string][]byte {
	good := wrap(Raw, body(t, tiny, make([]byte, tiny.Bytes())))
	huge := frame.Format{Pixel: frame.Gray8, Size: image.Pt(8192, 8192)}
	small := compressed(t, tiny)
	boastful := bytes.Replace(small, []byte{8, 0, 17, 0, 33}, []byte{8, 32, 0, 32, 0}, 1)
	// The decoder of these would take several times the memory of the picture that they claim.
	roomy := frame.Format{Pixel: frame.Gray8, Size: image.Pt(2048, 2048)}
	stretch := func(jpeg, from []byte) []byte {
		return append(bytes.Replace(jpeg, from, []byte{8, 8, 0, 8, 0}, 1), make([]byte, 16<<10)...)
	}
	progressive := bytes.Replace(stretch(small, []byte{8, 0, 17, 0, 33}), []byte{0xff, 0xc0}, []byte{0xff, 0xc2}, 1)
	progressive = bytes.Replace(progressive, []byte{0, 0x3f, 0}, []byte{0, 0, 0}, 1) // a scan of the blocks' means
	return map[string][]byte{
		"empty": nil, "foreign": []byte(`{"temperature": 21}`), "cut in the head": good[:20], "cut in the body": good[:len(good)-1],
		"a later version":         slices.Concat(good[:4], []byte{2}, good[5:]),
		"a flipped bit":           slices.Concat(good[:len(good)-1], []byte{1}),
		"4 GB of pieces":          slices.Concat(good[:6], []byte{1}, good[7:40], []byte{255, 255, 255, 255, 0, 0, 0, 0}),
		"pieces that never come":  slices.Concat(good[:6], []byte{1}, good[7:40], []byte{0, 0, 0, 7, 0, 0, 0, 0}),
		"a long part":             wrap(Raw, []byte{255, 255, 255, 255}),
		"too few pixels":          wrap(Raw, body(t, huge, make([]byte, 100))),
		"a JPEG of another size":  wrap(JPEG, body(t, tiny, boastful)),
		"a JPEG that is too thin": wrap(JPEG, body(t, huge, boastful)),
		"a JPEG in colour":        wrap(JPEG, body(t, roomy, stretch(compressed(t, large), []byte{8, 0, 121, 0, 161}))),
		"a progressive JPEG":      wrap(JPEG, body(t, roomy, progressive)),
	}
}

func TestABadMessageIsRefusedBeforeMemoryIsSpentOnIt(t *testing.T) {
	for name, message := range badMessages(t) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decode(message)
		if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%s: %v, after %d bytes", name, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestBadMessagesAreCountedAndTheNextFrameComes(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	var got album
	r := start(t, row(In{Server: s, Subject: "frames"}, got.sink()))
	c, good, bad := client(t, s.URL), wrap(Raw, body(t, tiny, make([]byte, tiny.Bytes()))), badMessages(t)
	js, err := jetstream.New(c)
	must(t, err)
	await(t, "the receiver", func() bool {
		stream, err := js.Stream(t.Context(), framesStream)
		return err == nil && stream.CachedInfo().State.Consumers == 1
	})
	for i, subject := range []string{framesPrefix + "frames", "frames"} {
		for _, message := range bad {
			must(t, c.Publish(subject, message))
		}
		await(t, "drops", func() bool { return *r.Stats().Stages["a"].DriverDropped == uint64((i+1)*len(bad)) })
		must(t, c.Publish(subject, good))
		await(t, "the frame", func() bool { return len(got.all()) == i+1 })
		if p := got.all()[i]; p.Origin.Seq != 7 || p.Results.Tags[0].ID != 3 {
			t.Errorf("%+v", p)
		}
	}
}

func TestCaptureTimesNeedNoCommonClock(t *testing.T) {
	known, over, now := senders{}, new(session), time.Now()
	for i, c := range []struct{ number, delay, age, missed int }{{0, 5, 20, 0}, {1, 105, 120, 0}, {5, 2, 20, 3}, {6, 12, 30, 0}} {
		sent := time.Duration(c.number) * 100 * time.Millisecond
		d := &delivery{letter: letter{head: head{number: uint64(c.number), sent: 99*time.Hour + sent, captured: 99*time.Hour + sent - 20*time.Millisecond}}}
		arrived := now.Add(sent + time.Duration(c.delay)*time.Millisecond)
		_, missed := known.hear(over, d, arrived)
		if age := arrived.Sub(d.captured); age.Round(time.Millisecond) != time.Duration(c.age)*time.Millisecond || missed != uint64(c.missed) {
			t.Errorf("message %d is %v old, after %d missed", i, age, missed)
		}
	}
}

// The checksum would stop nearly every mutation, so each input is also tried as a body.
func FuzzMessage(f *testing.F) {
	for _, message := range badMessages(f) {
		f.Add(message, uint8(0))
	}
	f.Add(body(f, tiny, make([]byte, tiny.Bytes())), uint8(Raw))
	f.Add(body(f, tiny, compressed(f, tiny)), uint8(JPEG))
	f.Add(body(f, large, nil), uint8(ResultsOnly))
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		for _, message := range [][]byte{data, wrap(Content(kind), data)} {
			if got, err := decode(message); err == nil {
				if p := rig.Snapshot(got); p.Format.Bytes() > 400*len(message) {
					t.Errorf("%d bytes have made %s", len(message), p.Format)
				}
			}
		}
	})
}
