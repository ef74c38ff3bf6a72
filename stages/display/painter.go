package display

import (
	"fmt"
	"image"

	"github.com/go-gl/gl/v3.1/gles2"
)

// textureExternal is GL_TEXTURE_EXTERNAL_OES, the kind of texture that a stream fills.
const textureExternal = 0x8D65

// One triangle covers the viewport, with row 0 of the texture at the top.
const vertexShader = `
attribute vec2 eglpipe_corner;
varying highp vec2 at;
void main() {
	at = vec2(0.5, -0.5) * eglpipe_corner + 0.5;
	gl_Position = vec4(eglpipe_corner, 0.0, 1.0);
}`

const fragmentShader = `%s
uniform highp %s picture;
varying highp vec2 at;
void main() { gl_FragColor = vec4(texture2D(picture, at).rgb, 1.0); }`

// painter draws textures of one kind and size. Its calls need the context.
type painter struct {
	*program
	target  uint32
	picture image.Point
}

func newPainter(target uint32, picture image.Point) (*painter, error) {
	fragment := fmt.Sprintf(fragmentShader, "", "sampler2D")
	if target == textureExternal {
		fragment = fmt.Sprintf(fragmentShader, "#extension GL_OES_EGL_image_external : require", "samplerExternalOES")
	}
	p, log := newProgram(vertexShader, fragment)
	if p == nil {
		return nil, fmt.Errorf("GL cannot compile the display's shader: %s", log)
	}
	return &painter{p, target, picture}, nil
}

// paint draws a texture as large as fits, between black bars.
func (p *painter) paint(texture uint32, area image.Point) {
	box := letterbox(p.picture, area)
	if box.Size() != area {
		gles2.Clear(gles2.COLOR_BUFFER_BIT)
	}
	// The nearest pixel is exact, whatever the precision of the interpolator.
	sample(p.target, texture, box.Size() == p.picture)
	p.cover(box)
}

// letterbox is the largest centred rectangle of the picture's shape within an area.
func letterbox(picture, area image.Point) image.Rectangle {
	size := image.Pt(area.X, max((area.X*picture.Y+picture.X/2)/picture.X, 1))
	if size.Y > area.Y {
		size = image.Pt(max((area.Y*picture.X+picture.Y/2)/picture.Y, 1), area.Y)
	}
	return image.Rectangle{Max: size}.Add(area.Sub(size).Div(2))
}
