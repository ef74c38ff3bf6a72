package cuda

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"strconv"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sketch"
)

const minTextSize, maxTextSize = 12, 512

var (
	blackInk = color.NRGBA{A: 255}
	whiteInk = color.NRGBA{R: 255, G: 255, B: 255, A: 255}
)

// textSize takes the same share of any picture, so it reads alike once that fills a screen.
func textSize(picture image.Point) int { return min(picture.X, picture.Y) / 32 }

// plainText can be read on any picture.
func plainText(size int) sketch.Style {
	return sketch.Style{Size: size, Ink: whiteInk, Plate: color.NRGBA{A: 176}}
}

func fontNotes(text string) []string {
	if r, lacks := sketch.Lacks(sketch.Clean(text)); lacks {
		return []string{fmt.Sprintf("the font has Latin, Greek and Cyrillic letters; it draws a placeholder for %q", r)}
	}
	return nil
}

// appendPosition writes hours, minutes and seconds, to the nearest millisecond.
func appendPosition(text []byte, d time.Duration) []byte {
	if d = d.Round(time.Millisecond); d < 0 {
		text, d = append(text, '-'), -d
	}
	if d < 10*time.Hour {
		text = append(text, '0')
	}
	return time.Time{}.Add(d).AppendFormat(strconv.AppendInt(text, int64(d/time.Hour), 10), ":04:05.000")
}

// appendLabel leaves out a score of 0, which a finder without scores gives.
func appendLabel(text []byte, d *frame.Detection) []byte {
	if text = append(text, d.Label...); d.Label == "" {
		text = strconv.AppendInt(append(text, "class "...), int64(d.Class), 10)
	}
	if d.Track != 0 {
		text = strconv.AppendInt(append(text, " #"...), int64(d.Track), 10)
	}
	if d.Score > 0 {
		text = appendPercent(text, d.Score)
	}
	return text
}

func appendPercent(text []byte, share float64) []byte {
	return append(strconv.AppendInt(append(text, ' '), int64(math.Round(min(share, 1)*100)), 10), '%')
}

func appendMetres(text []byte, metres float64) []byte {
	return append(strconv.AppendFloat(append(text, ' '), metres, 'f', 2, 64), " m"...)
}

func appendTag(text []byte, t *frame.Tag) []byte {
	text = strconv.AppendInt(append(text, "tag "...), int64(t.ID), 10)
	if p := t.Pose.Position; t.Pose.Valid {
		text = appendMetres(append(text, ':'), math.Hypot(math.Hypot(p[0], p[1]), p[2]))
	}
	return text
}
