package display_test

import (
	"errors"
	"image"
	"os"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/display"
)

// On a GPU, these are the faults that NVIDIA's compiler finds.
func TestAShadersFaultsHaveTheUsersLine(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("bad.frag", "\ufeff#version 300 es\r\n/* two\r\nlines */\r\n#line 70\r\nout vec4 c;\r\nvoid main() { c = nope; }\r\n")
	write("big.frag", strings.Repeat(" ", 600<<10))
	write("spirv.frag", "\x03\x02\x23\x07\x00\x00")
	const uniforms = "source: |\n  uniform vec3 tint;\n  uniform int n; uniform bool on;\n  void main() { gl_FragColor = vec4(tint, on ? n : 0); }\n"
	types := []pipeline.Stage{rig.Source{Pictures: noise(frame.RGBA, image.Pt(8, 8), 1)}, display.Shader{}}
	for _, c := range []struct{ keys, at, want string }{ // the keys start on line 6
		{"source: |\n  // one\n\n  void main() {\n    gl_FragColor = nope;\n  }", "10:7", "line 4 of source: "},
		{"source: |- # a comment\n  #version 300 es\n  out vec4 c;\n  void main() { c = vec4(1) }", "9:7", "line 3 of source: "},
		{"source: |\n  #error stop here\n  void main() {}", "7:7", "stop here"},
		{`source: "void main() {\n\n nope; }"`, "6:13", "line 3 of source: "},
		{"source: |\n  #version 330 core\n  void main() {}", "7:7", "#version 330 core is not GLSL ES"},
		{"source: |\n  #version 300 es\n  void main() {}", "6:13", "one output"},
		{"source: |\n  #version 300 es\n  layout(location = 1) out vec4 c;\n  void main() { c = vec4(1); }", "6:13", "at location 0"},
		{"source: |\n  in vec2 uv;\n  out vec4 c;\n  void main() { c = uv.xyxy; }", "8:7", "begin the shader with #version 300 es"},
		{"source: |\n  void main() {\n  gl_FragColor = vec4(1.0 \u2212 0.5); }", "8:7", "U+2212 '\u2212' is not ASCII"},
		{"source: 'varying vec2 a, b; void main() { gl_FragColor = vec4(a, b); }'", "6:13", "nothing sets b"},
		{"source: 'void mainImage() {}'", "6:13", "no void main()"},
		{"source: 'varying vec3 v; void main() { gl_FragColor = v.xyzz; }'", "6:13", "line 1 of source: nothing sets v"},
		{"source: 'vec4 bodiless(); void main() { gl_FragColor = bodiless(); }'", "6:13", "bodiless"},
		{"source: bad.frag", "6:13", "goes under file"},
		{"file: bad.frag", "6:11", "bad.frag:6: "},
		{"file: none.frag", "6:11", "no such file"},
		{"file: .", "6:11", "not a regular file"},
		{"file: big.frag", "6:11", "larger than 512 KiB"},
		{"file: spirv.frag", "6:11", "not text"},
		{"file: bad.frag\nsource: '{}'", "6:11", "remove one"},
		{"size: 8x8", "3:3", "needs its text"},
		{uniforms + "params: {tint: [1, 2, 3], on: true}", "8:7", "the uniform int n has no value"},
		{uniforms + "params: {tint: [1, 2], n: 1, on: no}", "10:20", "has 2 value(s), but its type vec3 takes 3"},
		{uniforms + "params: {n: 1.5, tint: [1, 2, 3], on: no}", "10:17", "takes a whole number"},
		{uniforms + "params: {on: 2, n: 1, tint: [1, 2, 3]}", "10:18", "takes true or false"},
		{uniforms + "params: {tnt: 1, on: 1, n: 1, tint: [1, 2, 3]}", "10:19", `no uniform "tnt"; did you mean "tint"?`},
		{"source: 'uniform vec4 size; void main() { gl_FragColor = size; }'", "6:13", "do not fit vec4"},
		{"source: 'uniform sampler2D a, b; void main() { gl_FragColor = texture2D(a, texture2D(b, vec2(0)).xy); }'", "6:13", "second sampler"},
	} {
		write("p.yaml", "stages:\n  cam: {type: pictures}\n  fx:\n    type: shader\n    from: cam\n    "+strings.ReplaceAll(c.keys, "\n", "\n    ")+"\n")
		g, err := pipeline.Load("p.yaml", types)
		if err == nil {
			err = g.Run(t.Context())
		}
		// Problems says that no frame has moved.
		if p, ok := errors.AsType[pipeline.Problems](err); !ok || !strings.HasPrefix(p[0].Error(), "p.yaml:"+c.at+": fx: ") || !strings.Contains(p[0].Error(), c.want) {
			t.Errorf("%s\ngives %v\nwant %q at %s", c.keys, err, c.want, c.at)
		}
	}
}
