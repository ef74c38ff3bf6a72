package bench

import (
	"math"
	"slices"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
)

// scenes keeps the picture of each format, since making one takes longer than timing it.
var scenes sync.Map

// Pictures returns the case's input: one picture, or a short film for motion. They are read-only.
func (c Case) Pictures() [][]byte {
	if c.Keys.Type == "debayer" {
		return [][]byte{mosaic(c.From)}
	}
	kept, ok := scenes.Load(c.From)
	if !ok {
		kept, _ = scenes.LoadOrStore(c.From, grainy(c.From))
	}
	still := kept.([]byte)
	if c.Keys.Type != "motion" {
		return [][]byte{still}
	}
	// Four still frames, and four in which a block of a twentieth of the frame crosses it.
	film, size := slices.Repeat([][]byte{still}, 4), c.From.Size
	for i := range 4 {
		moved := slices.Clone(still)
		for y := size.Y / 4; y < size.Y/2; y++ {
			for x := range size.X / 5 {
				moved[y*size.X+i*size.X/4+x] ^= 128
			}
		}
		film = append(film, moved)
	}
	return film
}

// grainy is slow waves with noise of 24 levels either way, so that each filter leaves its own mark.
func grainy(f frame.Format) []byte {
	pixels, noise := Smooth(f), Random(f, 2)
	for i := range pixels {
		pixels[i] += noise[i]%49 - 24
	}
	return pixels
}

// mosaic is smooth colours behind an RGGB filter, on which all ways of interpolating agree.
func mosaic(f frame.Format) []byte {
	rowBytes, rows := f.Plane(0)
	depth, across := rowBytes/f.Size.X, make([][3]float64, f.Size.X)
	for x := range across {
		for channel := range 3 {
			across[x][channel] = math.Sin(11*float64(x)/float64(f.Size.X) + float64(channel))
		}
	}
	pixels := make([]byte, 0, f.Bytes())
	for y := range rows {
		down := math.Cos(7 * float64(y) / float64(rows))
		for x := range across {
			for range depth {
				pixels = append(pixels, byte(128+100*down*across[x][x%2+y%2]))
			}
		}
	}
	return pixels
}
