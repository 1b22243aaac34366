package riffle

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

// Options are what an engine is opened with. The zero value gives one in memory.
type Options struct {
	// Dir is the data folder, as `riffle serve --data` has it; it is made if need be,
	// and locked. If it is empty, nothing is written to disk.
	Dir string
	// Threads is how many a query may use; 0 is as many as there are cores.
	Threads int
	// Memory is the bytes of state that all views together may hold, and each query; 0 is no limit.
	Memory int64
	// Settings hold for every statement, as if it came after SET name = value.
	Settings map[string]string
	// Functions are the program's own. If a stored view uses one, give it at every Open.
	Functions []Function
	// Log, unless nil, is told of notices, rows set aside and views that fail.
	Log *slog.Logger
}

// Engine holds streams, tables and views, and keeps the materialized views running.
// Any number of goroutines may use it at once.
type Engine struct {
	db       *db.DB
	settings map[string]string
}

// ErrClosed is the error of whatever [Engine.Close] cuts short, or comes after it.
var ErrClosed = db.ErrClosed

// Open starts an engine. On a folder it first recovers all that was stored there.
func Open(options Options) (*Engine, error) {
	functions, err := gather(options.Functions)
	if err != nil {
		return nil, err
	}
	e := &Engine{settings: maps.Clone(options.Settings)}
	if err := engine.NewSession(engine.Config{}).SetAll(e.settings); err != nil {
		return nil, err
	}
	opening := db.Options{Threads: options.Threads, Memory: options.Memory, Functions: functions, Log: options.Log}
	if options.Dir != "" {
		opening.FS = store.OS(options.Dir)
	}
	if e.db, err = db.Open(opening); err != nil {
		return nil, err
	}
	return e, nil
}

// Close stops the views and the subscriptions, and unlocks the folder.
func (e *Engine) Close() error { return e.db.Close() }

func (e *Engine) session() *engine.Session {
	s := e.db.Session(engine.Config{
		Notice: func(text string) { e.db.Log.Info(text) },
		Reject: func(r connect.Reject) { e.db.Log.Warn("a row was set aside", "reason", r.Reason) },
	})
	_ = s.SetAll(e.settings) // Open has tried them
	return s
}

// Exec runs a script, and returns how many rows its last statement stored, changed or
// deleted. args are the values of $1, $2 and so on, or of each ?, in its last statement.
// Each statement takes effect as it runs, and on a folder is then durable. A SET lasts
// to the end of the script.
func (e *Engine) Exec(ctx context.Context, script string, args ...any) (int64, error) {
	return execute(ctx, e.session(), script, args)
}

func execute(ctx context.Context, s *engine.Session, script string, args []any) (changed int64, err error) {
	last, err := prepare(ctx, s, script, args)
	if err == nil {
		changed, err = s.Exec(ctx, last, nil, engine.Encode(io.Discard, "csv"))
	}
	return changed, locate(err, script)
}

// prepare runs all the statements of a script but the last, and returns that with its values.
func prepare(ctx context.Context, s *engine.Session, script string, values []any) (sql.Statement, error) {
	statements, err := sql.Parse(script)
	if err != nil {
		return nil, err
	} else if len(statements) == 0 {
		return nil, errors.New("there is no statement to run")
	}
	args := make([]engine.Arg, len(values))
	for i, x := range values {
		if args[i], err = argOf(x); err != nil {
			return nil, fmt.Errorf("parameter $%d: %w", i+1, err)
		}
	}
	last, err := engine.Bind(statements[len(statements)-1], args)
	for _, st := range statements[:len(statements)-1] {
		if err == nil {
			_, err = s.Exec(ctx, st, nil, engine.Encode(io.Discard, "csv"))
		}
	}
	return last, err
}

func argOf(x any) (_ engine.Arg, err error) {
	if _, ok := x.(driver.Valuer); ok {
		x, err = driver.DefaultParameterConverter.ConvertValue(x) // which knows a nil pointer
	}
	if x == nil || err != nil {
		return engine.Arg{}, err
	}
	t, err := typeOf(reflect.TypeOf(x))
	if err != nil {
		return engine.Arg{}, err
	}
	v := batch.NewVector(t)
	v.Grow(1)
	err = put(v, 0, reflect.ValueOf(x))
	return engine.Arg{Type: t, Value: v.Value(0)}, err
}

// SQLError is a mistake in a script.
type SQLError struct {
	Message, Hint string // what is wrong, and perhaps what to do
	Line, Column  int    // from 1; a column counts characters
}

func (e *SQLError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("line %d, column %d: %s; %s", e.Line, e.Column, e.Message, e.Hint), "; ")
}

// locate makes a mistake in a script a *SQLError.
func locate(err error, script string) error {
	mistake, ok := errors.AsType[*sql.Error](err)
	if !ok {
		return err
	}
	before := script[:min(mistake.Pos, len(script))]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return &SQLError{Message: mistake.Msg, Hint: mistake.Hint, Line: 1 + strings.Count(before, "\n"), Column: column}
}
