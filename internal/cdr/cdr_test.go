package cdr

import (
	"testing"
	"time"
)

// The same fields in each byte order, laid out by the rules of CDR.
const (
	little = "\x00\x01\x00\x00" + "\x01...\x03\x00\x00\x00hi\x00....." + "\x00\x00\x00\x00\x00\x00\x00\x40" + "\x05\x00\x00\x80\x07\x00\x00\x00" + "\x00\x00\x80\x3f"
	big    = "\x00\x00\x00\x00" + "\x01...\x00\x00\x00\x03hi\x00....." + "\x40\x00\x00\x00\x00\x00\x00\x00" + "\x80\x00\x00\x05\x00\x00\x00\x07" + "\x3f\x80\x00\x00"
)

var in2038 = time.Unix(1<<31+5, 7)

func read(message string) (right bool, err error) {
	r := NewReader([]byte(message))
	right = r.Bool() && string(r.Text()) == "hi" && r.Float64() == 2 && r.Time().Equal(in2038) && r.Float32() == 1
	return right, r.Err()
}

func TestEitherByteOrderIsRead(t *testing.T) {
	for _, message := range []string{little, big} {
		if right, err := read(message); !right || err != nil {
			t.Errorf("%q is misread: %v", message, err)
		}
		for n := range len(message) {
			if _, err := read(message[:n]); err == nil {
				t.Errorf("%d bytes pass for a whole message", n)
			}
		}
	}
}

func TestAlignmentCountsFromTheBody(t *testing.T) {
	w := NewWriter([]byte("odd"))
	w.Bool(true)
	w.Text("hi")
	w.Float64(2)
	w.Time(in2038)
	w.Float32(1)
	want := []byte("odd" + little)
	for i := range want {
		if want[i] == '.' {
			want[i] = 0
		}
	}
	if string(w.B) != string(want) {
		t.Errorf("got %q", w.B)
	}
}

func TestALengthBeyondTheMessageIsRefused(t *testing.T) {
	r := NewReader([]byte("\x00\x01\x00\x00\xff\xff\xff\xffabc"))
	if got := r.Bytes(); len(got) != 0 || r.Err() == nil {
		t.Errorf("got %q, %v", got, r.Err())
	}
}
