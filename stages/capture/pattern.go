package capture

import "github.com/eglpipe/eglpipe/internal/enum"

// Pattern is the picture of a [Test] source.
type Pattern uint8

// The patterns. From Black on, they stand still.
const (
	Moving Pattern = iota // SMPTE colour bars that scroll
	SMPTE                 // colour bars, with noise in one corner
	Ball
	Snow
	Black
	White
	Red
	Green
	Blue
	Bars
	Checkers
	Gradient
)

// Choices lists the names that a file may use, indexed by value.
func (Pattern) Choices() []string {
	return []string{"moving", "smpte", "ball", "snow", "black", "white", "red", "green", "blue", "bars", "checkers", "gradient"}
}

func (p Pattern) String() string { return enum.Name(p) }

func (p Pattern) still() bool { return p >= Black }

// properties sets videotestsrc to this pattern.
func (p Pattern) properties() map[string]string {
	switch p {
	case Moving:
		return map[string]string{"pattern": "smpte", "horizontal-speed": "4"}
	case Bars:
		return map[string]string{"pattern": "smpte100"}
	case Checkers:
		return map[string]string{"pattern": "checkers-8"}
	default:
		return map[string]string{"pattern": p.String()}
	}
}
