package sketch

import (
	"image"
	"image/draw"
	"sync"
	"unicode"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

var goMedium = sync.OnceValue(func() *sfnt.Font {
	f, err := opentype.Parse(gomedium.TTF)
	if err != nil {
		panic(err) // the font is part of the program
	}
	return f
})

// typeface renders each glyph when it is first used. The font's few hundred bound its growth.
type typeface struct {
	glyphs map[glyphKey]glyph
	atlas  []byte // their masks, one after another
	buffer sfnt.Buffer
}

type glyphKey struct {
	r    rune
	size int
}

type glyph struct {
	box             image.Rectangle // from the pen, which is on the baseline
	advance, offset int
}

func newTypeface() typeface { return typeface{glyphs: map[glyphKey]glyph{}} }

// shown returns what stands for a character.
func shown(r rune, buffer *sfnt.Buffer) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	if i, _ := goMedium().GlyphIndex(buffer, r); i == 0 || unicode.IsControl(r) {
		return unicode.ReplacementChar
	}
	return r
}

// Lacks returns the first character of a text that the font does not have, if there is one.
func Lacks(text string) (rune, bool) {
	for _, r := range text {
		if shown(r, nil) == unicode.ReplacementChar {
			return r, true
		}
	}
	return 0, false
}

func (t *typeface) glyph(r rune, size int) glyph {
	if g, ok := t.glyphs[glyphKey{r, size}]; ok {
		return g
	}
	if other := shown(r, &t.buffer); other != r {
		return t.glyph(other, size)
	}
	face, _ := opentype.NewFace(goMedium(), &opentype.FaceOptions{Size: float64(size), DPI: 72, Hinting: font.HintingFull}) // it never fails
	box, mask, at, advance, ok := face.Glyph(fixed.Point26_6{}, r)
	g := glyph{box: box, advance: advance.Round(), offset: len(t.atlas)}
	if ok {
		dense := image.NewAlpha(box)
		draw.Draw(dense, box, mask, at, draw.Src)
		t.atlas = append(t.atlas, dense.Pix...)
	}
	t.glyphs[glyphKey{r, size}] = g
	return g
}
