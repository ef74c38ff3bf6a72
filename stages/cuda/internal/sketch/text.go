package sketch

import (
	"image"
	"image/color"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Style is the look of a caption.
type Style struct {
	Size       int // of the font's em, in pixels
	Ink, Plate color.NRGBA
}

// Height is that of a caption. It is even, so that plates can be stacked on whole chroma samples.
func (st Style) Height() int { return (st.Size*4/3 + 1) &^ 1 }

func (st Style) margin() int { return (st.Size + 2) / 3 }

// fit returns how many bytes of a text make a caption of at most a width, and how wide that is.
func (s *Sketch) fit(text []byte, st Style, most int) (length, width int) {
	for width = 2 * st.margin(); length < len(text); {
		r, n := utf8.DecodeRune(text[length:])
		advance := s.font.glyph(r, st.Size).advance
		if width+advance > most {
			break
		}
		length, width = length+n, width+advance
	}
	return length, width
}

// Measure returns the size of a caption, which is cut to the width of the clip.
func (s *Sketch) Measure(text []byte, st Style) image.Point {
	_, width := s.fit(text, st, s.clip.Dx())
	return image.Pt(width, st.Height())
}

// Caption adds one line of text on a plate, whose top-left corner is given. It moves as far as
// it must to lie within the clip.
func (s *Sketch) Caption(text []byte, at image.Point, st Style) {
	length, width := s.fit(text, st, s.clip.Dx())
	if length == 0 {
		return
	}
	at.X = max(min(at.X, s.clip.Max.X-width), s.clip.Min.X)
	at.Y = max(min(at.Y, s.clip.Max.Y-st.Height()), s.clip.Min.Y)
	s.Fill(image.Rect(0, 0, width, st.Height()).Add(at), st.Plate)
	pen := at.Add(image.Pt(st.margin(), st.Size))
	for text = text[:length]; len(text) > 0; {
		r, n := utf8.DecodeRune(text)
		g := s.font.glyph(r, st.Size)
		box := g.box.Add(pen)
		s.add(shape{kind: maskKind, origin: int32(g.offset - box.Min.Y*box.Dx() - box.Min.X), pitch: int32(box.Dx())}, box, st.Ink)
		pen.X, text = pen.X+g.advance, text[n:]
	}
}

// Wrap breaks a text from [Clean] into captions that fit the clip, between words where it can.
func (s *Sketch) Wrap(text string, st Style) (lines [][]byte) {
	for line := range strings.Lines(text) {
		for rest := []byte(strings.TrimSuffix(line, "\n")); len(lines)*st.Height() < s.clip.Dy(); {
			length, _ := s.fit(rest, st, s.clip.Dx())
			if length == len(rest) || length == 0 {
				lines = append(lines, rest)
				break
			}
			next := length
			if space := strings.LastIndexByte(string(rest[:length+1]), ' '); space > 0 {
				length, next = space, space+1
			}
			lines, rest = append(lines, rest[:length]), rest[next:]
		}
	}
	return lines
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")

// Clean gives texts that read alike the same characters, whichever system they were typed on.
func Clean(text string) string { return norm.NFC.String(lineEnds.Replace(text)) }
