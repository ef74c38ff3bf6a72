package usertext

import (
	"fmt"
	"math"
)

// Scalar is the type of the numbers of a program's param.
type Scalar uint8

// The scalars, of 32 bits but for Double.
const (
	Float Scalar = iota
	Double
	Bool
	Int
	Unsigned
)

// Check refuses the first value that the scalar cannot hold. The error reads on from the param's
// name, and gives its type as the program declares it.
func (s Scalar) Check(declared string, values []float64) error {
	for _, v := range values {
		if fits, wanted := s.holds(v); !fits {
			return fmt.Errorf("has the value %v, but its type %s takes %s", v, declared, wanted)
		}
	}
	return nil
}

func (s Scalar) holds(v float64) (fits bool, wanted string) {
	switch whole := v == math.Trunc(v); s {
	case Double:
		return math.Abs(v) <= math.MaxFloat64, "a finite number"
	case Bool:
		return v == 0 || v == 1, "true or false"
	case Int:
		return whole && v >= math.MinInt32 && v <= math.MaxInt32, "a whole number of 32 bits"
	case Unsigned:
		return whole && v >= 0 && v <= math.MaxUint32, "a whole number of 32 bits, from 0"
	case Float:
	}
	return math.Abs(v) <= math.MaxFloat32, "a 32-bit number"
}
