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
attribute vec2 corner;
varying highp vec2 at;
void main() {
	at = vec2(0.5, -0.5) * corner + 0.5;
	gl_Position = vec4(corner, 0.0, 1.0);
}`

const fragmentShader = `%s
uniform highp %s picture;
varying highp vec2 at;
void main() { gl_FragColor = vec4(texture2D(picture, at).rgb, 1.0); }`

// painter draws textures of one kind and size. Its calls need the context.
type painter struct {
	program, corners uint32
	target           uint32
	picture          image.Point
}

func newPainter(target uint32, picture image.Point) (*painter, error) {
	fragment := fmt.Sprintf(fragmentShader, "", "sampler2D")
	if target == textureExternal {
		fragment = fmt.Sprintf(fragmentShader, "#extension GL_OES_EGL_image_external : require", "samplerExternalOES")
	}
	p := &painter{program: gles2.CreateProgram(), target: target, picture: picture}
	for kind, source := range map[uint32]string{gles2.VERTEX_SHADER: vertexShader, gles2.FRAGMENT_SHADER: fragment} {
		shader := gles2.CreateShader(kind)
		text, free := gles2.Strs(source + "\x00")
		gles2.ShaderSource(shader, 1, text, nil)
		free()
		gles2.CompileShader(shader)
		gles2.AttachShader(p.program, shader)
		gles2.DeleteShader(shader)
	}
	gles2.BindAttribLocation(p.program, 0, gles2.Str("corner\x00"))
	gles2.LinkProgram(p.program)
	var linked int32
	if gles2.GetProgramiv(p.program, gles2.LINK_STATUS, &linked); linked == 0 {
		var log [1024]byte
		gles2.GetProgramInfoLog(p.program, int32(len(log)), nil, &log[0])
		p.close()
		return nil, fmt.Errorf("GL cannot compile the display's shader: %s", gles2.GoStr(&log[0]))
	}
	corners := []float32{-1, -1, 3, -1, -1, 3}
	gles2.GenBuffers(1, &p.corners)
	gles2.BindBuffer(gles2.ARRAY_BUFFER, p.corners)
	gles2.BufferData(gles2.ARRAY_BUFFER, 4*len(corners), gles2.Ptr(corners), gles2.STATIC_DRAW)
	gles2.VertexAttribPointerWithOffset(0, 2, gles2.FLOAT, false, 0, 0)
	gles2.EnableVertexAttribArray(0)
	gles2.UseProgram(p.program)
	gles2.Disable(gles2.DITHER)
	gles2.ClearColor(0, 0, 0, 1)
	return p, nil
}

// paint draws a texture as large as fits, between black bars.
func (p *painter) paint(texture uint32, area image.Point) {
	box := letterbox(p.picture, area)
	if box.Size() != area {
		gles2.Clear(gles2.COLOR_BUFFER_BIT)
	}
	filter := int32(gles2.LINEAR)
	if box.Size() == p.picture {
		filter = gles2.NEAREST // exact, whatever the precision of the interpolator
	}
	gles2.BindTexture(p.target, texture)
	gles2.TexParameteri(p.target, gles2.TEXTURE_MIN_FILTER, filter)
	gles2.TexParameteri(p.target, gles2.TEXTURE_MAG_FILTER, filter)
	gles2.TexParameteri(p.target, gles2.TEXTURE_WRAP_S, gles2.CLAMP_TO_EDGE)
	gles2.TexParameteri(p.target, gles2.TEXTURE_WRAP_T, gles2.CLAMP_TO_EDGE)
	gles2.Viewport(int32(box.Min.X), int32(box.Min.Y), int32(box.Dx()), int32(box.Dy()))
	gles2.DrawArrays(gles2.TRIANGLES, 0, 3)
}

func (p *painter) close() {
	gles2.DeleteProgram(p.program)
	gles2.DeleteBuffers(1, &p.corners)
}

// letterbox is the largest centred rectangle of the picture's shape within an area.
func letterbox(picture, area image.Point) image.Rectangle {
	size := image.Pt(area.X, max((area.X*picture.Y+picture.X/2)/picture.X, 1))
	if size.Y > area.Y {
		size = image.Pt(max((area.Y*picture.X+picture.Y/2)/picture.Y, 1), area.Y)
	}
	return image.Rectangle{Max: size}.Add(area.Sub(size).Div(2))
}
