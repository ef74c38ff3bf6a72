package usercode

import (
	"embed"
	"fmt"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// RowsPerThread is how many pixels, one below the other, a GPU's thread gives a function of a pixel.
const RowsPerThread = 4

const eachPixel, eachPixelFile = "eglpipe_each_pixel", "each_pixel.h"

//go:embed include
var headers embed.FS

// unit is all that a compiler is given. The formats are the output's, and then each input's.
func (c *Code) unit(platform string, formats []frame.Pixel) string {
	var unit strings.Builder
	add := func(name, text string) { fmt.Fprintf(&unit, "#line 1 %q\n%s\n\n", name, text) }
	addHeader := func(name string) {
		text, _ := headers.ReadFile("include/" + name) // it is embedded
		add(name, string(text))
	}
	fmt.Fprintf(&unit, "#define INPUTS %d\n", len(formats)-1)
	addHeader(platform)
	addHeader("eglpipe.h")
	add(userFile, c.text)
	if c.Form == OfPixel {
		fmt.Fprintf(&unit, "#define EGLPIPE_ROWS %d\n#define EGLPIPE_FORMATS ", RowsPerThread)
		for _, p := range formats {
			fmt.Fprintf(&unit, "Format::%s, ", p)
		}
		unit.WriteString("\n")
		addHeader(eachPixelFile)
	}
	return unit.String()
}
