package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
)

// The exit statuses.
const (
	complete = iota
	failed
	mistaken // in the call or the SQL
	partial  // finished, but rows were set aside or the input was cut short
)

// ending is an error that knows its exit status. Its text, which may be empty, is
// safe to show on a terminal.
type ending struct {
	status int
	text   string
}

func (e *ending) Error() string { return e.text }

func mistakef(text string, args ...any) error {
	return &ending{mistaken, format.Harmless(fmt.Sprintf(text, args...))}
}

// report tells the user of err, which may be nil, and returns the exit status.
func (a *app) report(err error) int {
	if err == nil || isClosedPipe(err) {
		return complete
	}
	e, ok := errors.AsType[*ending](err)
	if !ok {
		e = &ending{failed, format.Harmless(err.Error())}
	}
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		e.text += "; please report this at https://github.com/riffledb/riffle/issues"
		if os.Getenv("RIFFLE_DEBUG") == "" {
			e.text += ", with what RIFFLE_DEBUG=1 prints"
		} else {
			e.text += "\n" + string(fault.Stack)
		}
	}
	if e.text != "" {
		a.screen.Say("%s %s", a.stderr.Alarm("riffle:"), e.text)
	}
	return e.status
}

// cause strips the operation and the path from an error of package os.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
