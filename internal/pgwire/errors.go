package pgwire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// The SQLSTATEs that are used by name.
const (
	connectionFailure    = "08006"
	protocolViolation    = "08P01"
	notSupported         = "0A000"
	dataException        = "22000"
	notUTF8              = "22021"
	invalidValue         = "22023"
	invalidText          = "22P02"
	invalidBinary        = "22P03"
	badCopy              = "22P04"
	readOnly             = "25006"
	noTransaction        = "25P01"
	failedTransaction    = "25P02"
	noStatement          = "26000"
	invalidAuthorization = "28000"
	invalidPassword      = "28P01"
	noCursor             = "34000"
	noSavepoint          = "3B001"
	mistake              = "42000"
	syntaxError          = "42601"
	duplicateCursor      = "42P03"
	duplicateStatement   = "42P05"
	outOfMemory          = "53200"
	tooManyConnections   = "53300"
	limitExceeded        = "54000"
	queryCanceled        = "57014"
	adminShutdown        = "57P01"
	internalError        = "XX000"
)

// failure is an error as a client is told of it.
type failure struct {
	code, message, hint string
	position            int // in characters from 1, or 0
}

func failf(code, format string, args ...any) *failure {
	return &failure{code: code, message: fmt.Sprintf(format, args...)}
}

func (f *failure) hintf(format string, args ...any) *failure {
	f.hint = fmt.Sprintf(format, args...)
	return f
}

func (f *failure) Error() string { return f.message }

func (f *failure) response(severity string) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: f.code,
		Message: cString(f.message), Hint: cString(f.hint), Position: int32(f.position),
	}
}

// cString makes text fit to be ended by a zero byte.
func cString(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "\ufffd")
}

// classify gives any error its SQLSTATE.
func classify(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if _, ok := errors.AsType[*engine.Fault](err); ok {
		return failf(internalError, "%v", err)
	}
	if errors.Is(err, engine.ErrNoRoom) {
		return failf(outOfMemory, "%v", err)
	}
	if e, ok := errors.AsType[*engine.DataError](err); ok {
		codes := map[engine.Cause]string{engine.Malformed: invalidText, engine.Missing: "23502", engine.Duplicate: "23505", engine.Oversized: limitExceeded}
		return failf(cmp.Or(codes[e.Cause], dataException), "%v", err)
	}
	if e, ok := errors.AsType[*sql.Error](err); ok {
		return &failure{code: codeOf(e.Msg, mistake), message: e.Msg, hint: e.Hint}
	}
	return failf(codeOf(err.Error(), dataException), "%v", err)
}

// codeOf tells apart the errors that programs act on. The engine's errors have no
// codes, so it goes by the phrase that comes first: a user's values come later.
func codeOf(message, otherwise string) string {
	code, first := otherwise, len(message)
	for _, known := range [...][2]string{
		{"there is no function", "42883"}, {"cannot take (", "42883"},
		{"no column", "42703"}, {"there is no setting", "42704"}, {"there is nothing called", "42704"},
		{"there is no table", "42P01"}, {"there is no stream", "42P01"}, {"there is no view", "42P01"}, {"there is no source", "42P01"},
		{"already", "42P07"}, {"has no value", "42P02"}, {"not supported", notSupported}, {"--allow", "42501"},
		{"by zero", "22012"}, {"overflow", "22003"}, {"out of range", "22003"},
		{"cannot convert", invalidText}, {"cannot read", invalidText},
		{"--memory", "53200"}, {"no space left", "53100"}, {"no such file", "58P01"},
	} {
		if at := strings.Index(message, known[0]); at >= 0 && at < first {
			code, first = known[1], at
		}
	}
	return code
}

// locate classifies an error of a statement, and says where in its script a mistake is.
func (st *statement) locate(err error) error {
	if err == nil {
		return nil
	}
	f := *classify(err)
	if e, ok := errors.AsType[*sql.Error](err); ok && e.End > 0 && st.offset+e.Pos <= len(st.script) {
		f.position = 1 + utf8.RuneCountInString(st.script[:st.offset+e.Pos])
	}
	return &f
}
