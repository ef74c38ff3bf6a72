package container

import (
	"bytes"
	"io"
)

// A mark stands in padding near the start of a file, ended by a zero byte. Padding is what no
// other program copies into a file of its own, as it would a comment.
const (
	markPrefix = "eglpipe-record/1 "
	markReach  = 4096
)

// markOpenings has, for each kind, the bytes in front of a mark. A dot stands for a byte of a size.
var markOpenings = [...]string{
	MP4:      mp4Brands + "....free" + markPrefix,
	Matroska: ebmlHeader + "\x18\x53\x80\x67\x01.......\xec\x01......." + markPrefix,
}

func appendMark(b []byte, mark string) []byte {
	return append(append(append(b, markPrefix...), mark...), 0)
}

// ReadMark returns the [Header.Mark] of a file that a [Writer] has written.
func ReadMark(file io.ReaderAt) (mark string, ok bool) {
	head := make([]byte, markReach)
	n, _ := file.ReadAt(head, 0) // what cannot be read is not ours
	for _, opening := range markOpenings {
		if opens(head[:n], opening) {
			text, _, ended := bytes.Cut(head[len(opening):n], []byte{0})
			return string(text), ended
		}
	}
	return "", false
}

func opens(head []byte, opening string) bool {
	for i := range len(opening) {
		if i == len(head) || opening[i] != '.' && opening[i] != head[i] {
			return false
		}
	}
	return true
}
