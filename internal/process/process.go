// Package process says whose process this is. Any goroutine may use it.
package process

import "sync/atomic"

// IsOurs is set by the pipectl command. In anybody else's program, the library must install no
// signal handler.
var IsOurs atomic.Bool
