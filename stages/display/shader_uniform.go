package display

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/usertext"
	"github.com/eglpipe/eglpipe/pipeline"
)

// samplerExternal is GL_SAMPLER_EXTERNAL_OES.
const samplerExternal = 0x8D66

// uniformType is a GLSL type that a param can set.
type uniformType struct {
	name  string
	count int // of its numbers
}

var uniformTypes = map[uint32]uniformType{
	gles2.FLOAT: {"float", 1}, gles2.FLOAT_VEC2: {"vec2", 2}, gles2.FLOAT_VEC3: {"vec3", 3}, gles2.FLOAT_VEC4: {"vec4", 4},
	gles2.INT: {"int", 1}, gles2.INT_VEC2: {"ivec2", 2}, gles2.INT_VEC3: {"ivec3", 3}, gles2.INT_VEC4: {"ivec4", 4},
	gles2.BOOL: {"bool", 1}, gles2.BOOL_VEC2: {"bvec2", 2}, gles2.BOOL_VEC3: {"bvec3", 3}, gles2.BOOL_VEC4: {"bvec4", 4},
	gles2.UNSIGNED_INT: {"uint", 1}, gles2.UNSIGNED_INT_VEC2: {"uvec2", 2}, gles2.UNSIGNED_INT_VEC3: {"uvec3", 3}, gles2.UNSIGNED_INT_VEC4: {"uvec4", 4},
	gles2.FLOAT_MAT2: {"mat2", 4}, gles2.FLOAT_MAT3: {"mat3", 9}, gles2.FLOAT_MAT4: {"mat4", 16},
}

// uniform is one that the compiler has kept. Its calls need its program to be in use.
type uniform struct {
	uniformType
	location int32
	length   int // 1 unless it is an array
}

// setUniforms gives every uniform its value, and reports each that has none.
func (s Shader) setUniforms(p *pass, text *glsl, in setting) error {
	given := map[string][]float64{
		"size": {float64(in.to.X), float64(in.to.Y)}, "input_size": {float64(in.from.X), float64(in.from.Y)},
		"time": {0}, "frame": {0},
	}
	declared, set := text.uniforms(), map[string]bool{}
	var faults []error
	var count int32
	gles2.GetProgramiv(p.name, gles2.ACTIVE_UNIFORMS, &count)
	for i, sampler := uint32(0), ""; i < uint32(count); i++ {
		name, kind, u := activeUniform(p.name, i)
		u.length = max(u.length, declared[name].length) // GL leaves out the unused end of an array
		values, isParam := s.Params[name]
		fault := func(format string, args ...any) {
			faults = append(faults, s.blame(declared[name].line, fmt.Sprintf(format, args...)))
		}
		switch set[name] = true; {
		case kind == gles2.SAMPLER_2D || kind == samplerExternal:
			if isParam {
				faults = append(faults, pipeline.KeyErrorf("params."+name, "%s is the sampler of the input, and takes no value", name))
			} else if sampler != "" || u.length > 1 {
				fault("%s would be a second sampler, but a shader has one input", name)
			}
			sampler = name
			gles2.Uniform1i(u.location, 0) // whatever binding it names
		case u.count == 0 || u.location < 0:
			fault("the uniform %s cannot be set; use float, int, uint, bool, their vectors or square matrices, outside a block", name)
		case isParam:
			if err := u.check(values); err != nil {
				faults = append(faults, pipeline.KeyErrorf("params."+name, "params.%s %w", name, err))
			} else {
				u.set(values)
			}
		case given[name] == nil:
			fault("the uniform %s %s has no value; give it one under params", u, name)
		case len(given[name]) != u.count*u.length:
			fault("the uniform %s is given as %d number(s), which do not fit %s; change its type, or give it a value under params", name, len(given[name]), u)
		case name == "time":
			p.time = u
		case name == "frame":
			p.frame = u
		default:
			u.set(given[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Params)) {
		if _, unused := declared[name]; !set[name] && !unused {
			hint := "declare it, or remove the param"
			if near := settings.Nearest(name, slices.Sorted(maps.Keys(declared))); near != "" {
				hint = fmt.Sprintf("did you mean %q?", near)
			}
			faults = append(faults, pipeline.KeyErrorf("params."+name, "the shader has no uniform %s; %s", settings.Quote(name), hint))
		}
	}
	return errors.Join(faults...)
}

func activeUniform(program, index uint32) (name string, kind uint32, _ *uniform) {
	var text [1024 + 1]byte // the longest name that GLSL ES allows
	var length int32
	gles2.GetActiveUniform(program, index, int32(len(text)), nil, &length, &kind, &text[0])
	u := &uniform{uniformTypes[kind], gles2.GetUniformLocation(program, &text[0]), int(length)}
	return strings.TrimSuffix(gles2.GoStr(&text[0]), "[0]"), kind, u
}

func (u *uniform) String() string {
	if u.length > 1 {
		return fmt.Sprintf("%s[%d]", u.name, u.length)
	}
	return u.name
}

// check returns an error that reads on from the param's name.
func (u *uniform) check(values []float64) error {
	if want := u.count * u.length; len(values) != want {
		return fmt.Errorf("has %d value(s), but its type %s takes %d", len(values), u, want)
	}
	return scalars[u.name[0]].Check(u.String(), values)
}

// scalars goes by a type's first letter. Those that are missing are floats.
var scalars = map[byte]usertext.Scalar{'b': usertext.Bool, 'i': usertext.Int, 'u': usertext.Unsigned}

// set takes a matrix row by row.
func (u *uniform) set(values []float64) {
	switch length := int32(u.length); u.name[0] {
	case 'm':
		call := map[int]func(int32, int32, bool, *float32){4: gles2.UniformMatrix2fv, 9: gles2.UniformMatrix3fv, 16: gles2.UniformMatrix4fv}
		call[u.count](u.location, length, true, narrow[float32](values))
	case 'b', 'i':
		[]func(int32, int32, *int32){gles2.Uniform1iv, gles2.Uniform2iv, gles2.Uniform3iv, gles2.Uniform4iv}[u.count-1](u.location, length, narrow[int32](values))
	case 'u':
		[]func(int32, int32, *uint32){gles2.Uniform1uiv, gles2.Uniform2uiv, gles2.Uniform3uiv, gles2.Uniform4uiv}[u.count-1](u.location, length, narrow[uint32](values))
	default:
		[]func(int32, int32, *float32){gles2.Uniform1fv, gles2.Uniform2fv, gles2.Uniform3fv, gles2.Uniform4fv}[u.count-1](u.location, length, narrow[float32](values))
	}
}

func narrow[T float32 | int32 | uint32](values []float64) *T {
	out := make([]T, len(values))
	for i, v := range values {
		out[i] = T(v)
	}
	return &out[0]
}

// setOne sets a scalar, if there is one, without allocating.
func (u *uniform) setOne(v float64) {
	switch {
	case u == nil:
	case u.name == "int":
		gles2.Uniform1i(u.location, int32(int64(v)))
	case u.name == "uint":
		gles2.Uniform1ui(u.location, uint32(int64(v)))
	default:
		gles2.Uniform1f(u.location, float32(v))
	}
}
