package display

import (
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func TestEachDriversLogGivesTheLine(t *testing.T) {
	for log, want := range map[string]string{
		"0:14(18): error: `x' undeclared\n0:14(2): warning: odd\n0:14(30): error: `x' undeclared\n":       "f.frag:12: `x' undeclared",
		"0:3(1): preprocessor error: #error no\n":                                                         "f.frag:1: #error no",
		"0(9) : warning C7050: odd\n0(14) : error C1503: undefined variable \"x\"\n0(20) : error C0: y\n": "f.frag:12: undefined variable \"x\"\nf.frag:18: y",
		"ERROR: 0:5: 'x' : undeclared identifier\nERROR: 1 compilation errors.\n":                         "f.frag:3: 'x' : undeclared identifier",
		"Fragment info\n-----\nout of registers":                                                          "f.frag: GL refuses the shader: Fragment info ----- out of registers",
	} {
		if got := (Shader{File: "f.frag"}).explain(log).Error(); got != want {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}

// Mesa has no EGLStream, but it compiles what a shader becomes for one.
func TestAShaderCompilesForStreamsUnlessItIsKnownNotTo(t *testing.T) {
	s, err := openOffscreen()
	if err != nil {
		t.Fatal(err)
	}
	const old = "#extension GL_OES_standard_derivatives : enable\nuniform sampler2D t; varying vec2 p;\n#define c gl_FragColor\n"
	const es3 = "#version 300 es\nuniform sampler2D t; in vec2 p; out vec4 c;\n"
	for source, want := range map[string]string{
		old + "void main() { c = texture2D(t, vec2(p.y, -dFdy(p.x)) + gl_FragCoord.xy); }": "",
		old + "void main() { c = texture2D(t, vec2(p.y, p.x), 1.0); }":                     "texture2D with a bias",
		es3 + "void main() { c = texelFetch(t, textureSize(t, 0) / 2, 0); }":               "",
		es3 + "void main() { c = textureOffset (t, p, ivec2(1)); }":                        "textureOffset",
		es3 + "void main() { c = textureLod(t, p, 0.0); }":                                 "textureLod",
	} {
		shader := Shader{Source: source}
		text, err := shader.load()
		if err != nil {
			t.Fatal(err)
		}
		if got := text.beyondExternal(); got != want {
			t.Errorf("%s\nis kept from streams by %q, want %q", source, got, want)
		}
		for _, in := range []frame.Via{frame.GLUpload, frame.EGLStream} {
			err := s.with(func() error {
				p, err := shader.compile(setting{from: image.Pt(2, 2), to: image.Pt(2, 2), in: in, out: frame.EGLStream})
				if err == nil {
					p.close()
				}
				return err
			})
			if err != nil && (want == "" || in == frame.GLUpload) {
				t.Errorf("%s\nby %s: %v", source, in, err)
			}
		}
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}
