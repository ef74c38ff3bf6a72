package usercode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/usertext"
	"github.com/eglpipe/eglpipe/pipeline"
)

// constant is a declaration that a param can give its value.
type constant struct {
	name    string
	scalar  string // float, double, int, unsigned or bool; empty if no param can set it
	count   int    // of its numbers; 0 for any
	preset  bool
	declare func(values []float64) string // the declaration with these values, on one line
}

// language finds constants in a text.
type language struct {
	statement *regexp.Regexp
	parse     func(statement string) constant
}

var (
	cudaParams   = language{regexp.MustCompile(`(?:\bconst\s+)?\b__constant__\b[^;]*;`), parseCUDA}
	ptxParams    = language{regexp.MustCompile(`\B\.const\s+\.align[^;]*;`), parsePTX}
	cudaConstant = regexp.MustCompile(`^(?:const )?__constant__ (?:const )?((float|double|int|unsigned|bool)([234]?)(?: int)? (\w+) ?((?:\[ ?\d{0,5} ?\])*)) ?(?:;|= ?(?:\{.*\}|[^,]*) ?;)$`)
	ptxConstant  = regexp.MustCompile(`^(\.const \.align \d+ \.(\w+) (\w+)(?:\[(\d+)\])?) ?[=;]`)
	dimension    = regexp.MustCompile(`\[ ?(\d*)`)
)

func parseCUDA(statement string) constant {
	k := constant{preset: strings.Contains(statement, "=")}
	m := cudaConstant.FindStringSubmatch(statement)
	if m == nil {
		return k
	}
	k.name, k.scalar = m[4], m[2]
	k.count, _ = strconv.Atoi(m[3])
	k.count = max(k.count, 1)
	for _, d := range dimension.FindAllStringSubmatch(m[5], -1) {
		length, _ := strconv.Atoi(d[1])
		k.count *= length
	}
	k.declare = func(values []float64) string {
		return fmt.Sprintf("__constant__ const %s = {%s};", m[1], list(values, func(v float64) string {
			switch k.scalar {
			case "float":
				return strconv.FormatFloat(float64(float32(v)), 'e', -1, 32) + "f"
			case "double":
				return strconv.FormatFloat(v, 'e', -1, 64)
			}
			return strconv.FormatInt(int64(v), 10)
		}))
	}
	return k
}

// parsePTX takes a vector or an array for floats, because PTX keeps only its length in bytes.
func parsePTX(statement string) constant {
	k := constant{preset: strings.Contains(statement, "="), count: 1}
	m := ptxConstant.FindStringSubmatch(statement)
	if m == nil {
		return k
	}
	k.name = m[3]
	if bytes, _ := strconv.Atoi(m[4]); m[4] == "" {
		k.scalar = map[string]string{"f32": "float", "f64": "double", "u32": "int", "s32": "int", "u8": "bool"}[m[2]]
	} else if m[2] == "b8" && bytes > 0 && bytes%4 == 0 {
		k.scalar, k.count = "float", bytes/4
	}
	k.declare = func(values []float64) string {
		switch v := values[0]; {
		case m[4] != "":
			return fmt.Sprintf("%s = {%s};", m[1], list(values, func(v float64) string {
				b := binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v)))
				return fmt.Sprintf("%d, %d, %d, %d", b[0], b[1], b[2], b[3])
			}))
		case k.scalar == "float":
			return fmt.Sprintf("%s = 0f%08X;", m[1], math.Float32bits(float32(v)))
		case k.scalar == "double":
			return fmt.Sprintf("%s = 0d%016X;", m[1], math.Float64bits(v))
		default:
			return fmt.Sprintf("%s = %d;", m[1], int64(v))
		}
	}
	return k
}

func list(values []float64, spell func(float64) string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = spell(v)
	}
	return strings.Join(texts, ", ")
}

// setParams writes each param into its declaration, where the compiler can fold it.
func (c *Code) setParams(l language, params map[string][]float64) error {
	var faults []error
	var names []string
	var text strings.Builder
	done := 0
	for _, at := range l.statement.FindAllStringIndex(c.bare, -1) {
		statement := c.bare[at[0]:at[1]]
		k := l.parse(strings.Join(strings.Fields(statement), " "))
		if k.scalar != "" {
			names = append(names, k.name)
		}
		switch values, isParam := params[k.name]; {
		case len(faults) == maxFaults:
		case isParam && k.scalar != "":
			if err := k.check(values); err != nil {
				faults = append(faults, pipeline.KeyErrorf("params."+k.name, "params.%s %w", k.name, err))
				continue
			}
			text.WriteString(c.text[done:at[0]] + k.declare(values) + strings.Repeat("\n", strings.Count(statement, "\n")))
			done = at[1]
		case k.preset:
		case k.scalar == "":
			faults = append(faults, c.blame(c.lineAt(at[0]), "no param can set this; declare one name at a time, as float, double, int, unsigned or bool, a vector such as float3, or an array whose length is a number"))
		default:
			faults = append(faults, c.blame(c.lineAt(at[0]), k.name+" has no value; give it one under params"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(names, name) && len(faults) < maxFaults {
			hint := "declare it on its own as __constant__, or remove the param"
			if near := settings.Nearest(name, names); near != "" {
				hint = fmt.Sprintf("did you mean %q?", near)
			}
			faults = append(faults, pipeline.KeyErrorf("params."+name, "the kernel has no constant %s; %s", settings.Quote(name), hint))
		}
	}
	c.text = text.String() + c.text[done:]
	return errors.Join(faults...)
}

// check returns an error that reads on from the param's name.
func (k constant) check(values []float64) error {
	if len(values) == 0 || k.count != 0 && len(values) != k.count {
		return fmt.Errorf("has %d value(s), but its declaration takes %d", len(values), max(k.count, 1))
	}
	return scalars[k.scalar].Check(k.scalar, values)
}

var scalars = map[string]usertext.Scalar{
	"float": usertext.Float, "double": usertext.Double, "bool": usertext.Bool, "int": usertext.Int, "unsigned": usertext.Unsigned,
}
