package display

import (
	"image"

	"github.com/go-gl/gl/v3.1/gles2"
)

// cornerName is the input of every vertex shader. No name of a user's must meet it.
const cornerName = "eglpipe_corner"

// program draws one triangle that covers the viewport. A context has one at a time, and its
// calls need that context.
type program struct{ name, corners uint32 }

// newProgram returns nil and the driver's log if the shaders are wrong.
func newProgram(vertex, fragment string) (_ *program, log string) {
	p := &program{name: gles2.CreateProgram()}
	var text [16 << 10]byte
	var ok int32
	for kind, source := range map[uint32]string{gles2.VERTEX_SHADER: vertex, gles2.FRAGMENT_SHADER: fragment} {
		shader := gles2.CreateShader(kind)
		sources, free := gles2.Strs(source + "\x00")
		gles2.ShaderSource(shader, 1, sources, nil)
		free()
		gles2.CompileShader(shader)
		if gles2.GetShaderiv(shader, gles2.COMPILE_STATUS, &ok); ok == 0 && (log == "" || kind == gles2.FRAGMENT_SHADER) {
			gles2.GetShaderInfoLog(shader, int32(len(text)), nil, &text[0])
			log = gles2.GoStr(&text[0])
		}
		gles2.AttachShader(p.name, shader)
		gles2.DeleteShader(shader)
	}
	gles2.BindAttribLocation(p.name, 0, gles2.Str(cornerName+"\x00"))
	gles2.LinkProgram(p.name)
	if gles2.GetProgramiv(p.name, gles2.LINK_STATUS, &ok); ok == 0 {
		if log == "" {
			gles2.GetProgramInfoLog(p.name, int32(len(text)), nil, &text[0])
			log = gles2.GoStr(&text[0])
		}
		p.close()
		return nil, log
	}
	corners := []float32{-1, -1, 3, -1, -1, 3}
	gles2.GenBuffers(1, &p.corners)
	gles2.BindBuffer(gles2.ARRAY_BUFFER, p.corners)
	gles2.BufferData(gles2.ARRAY_BUFFER, 4*len(corners), gles2.Ptr(corners), gles2.STATIC_DRAW)
	gles2.VertexAttribPointerWithOffset(0, 2, gles2.FLOAT, false, 0, 0)
	gles2.EnableVertexAttribArray(0)
	gles2.UseProgram(p.name)
	gles2.Disable(gles2.DITHER)
	gles2.ClearColor(0, 0, 0, 1)
	return p, ""
}

func (*program) cover(box image.Rectangle) {
	gles2.Viewport(int32(box.Min.X), int32(box.Min.Y), int32(box.Dx()), int32(box.Dy()))
	gles2.DrawArrays(gles2.TRIANGLES, 0, 3)
}

func (p *program) close() {
	gles2.UseProgram(0)
	gles2.DeleteProgram(p.name)
	gles2.DeleteBuffers(1, &p.corners)
}

// sample gives a texture to the program's sampler.
func sample(target, texture uint32, nearest bool) {
	filter := int32(gles2.LINEAR)
	if nearest {
		filter = gles2.NEAREST
	}
	gles2.BindTexture(target, texture)
	gles2.TexParameteri(target, gles2.TEXTURE_MIN_FILTER, filter)
	gles2.TexParameteri(target, gles2.TEXTURE_MAG_FILTER, filter)
	gles2.TexParameteri(target, gles2.TEXTURE_WRAP_S, gles2.CLAMP_TO_EDGE)
	gles2.TexParameteri(target, gles2.TEXTURE_WRAP_T, gles2.CLAMP_TO_EDGE)
}
