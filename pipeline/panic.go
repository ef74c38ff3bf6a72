package pipeline

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// catch, when deferred, turns a stage's panic into an error that says where it happened.
func catch(err *error) {
	value := recover()
	if value == nil {
		return
	}
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	at, more := frames.Next()
	for more && strings.HasPrefix(at.Function, "runtime.") {
		at, more = frames.Next()
	}
	*err = fmt.Errorf("panic at %s:%d: %v", filepath.Base(at.File), at.Line, value)
}

func safely(call func() error) (err error) {
	defer catch(&err)
	return call()
}
