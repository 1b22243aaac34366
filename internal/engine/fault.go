package engine

import (
	"fmt"
	"runtime/debug"
)

// Fault is a mistake in riffle itself, caught before it could end the process.
type Fault struct {
	Cause any
	Stack []byte
}

// Error implements error.
func (f *Fault) Error() string { return fmt.Sprintf("internal error: %v", f.Cause) }

// Rescue is deferred to turn a panic into a Fault, so that one query or source cannot end the process.
func Rescue(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Fault:
		*err = cause
	default:
		*err = &Fault{Cause: cause, Stack: debug.Stack()}
	}
}
