package httpapi

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// bound returns the one statement of a script, with its parameters in place.
func (sc *script) bound() (sql.Statement, error) {
	statements, err := sql.Parse(sc.SQL)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, &sql.Error{Msg: fmt.Sprintf("params go with one statement, not %d", len(statements))}
	}
	args := make([]engine.Arg, len(sc.Params))
	for i, value := range sc.Params {
		args[i] = argOf(value)
	}
	return engine.Bind(statements[0], args)
}

// argOf gives a JSON value its SQL type. What has no other is JSON.
func argOf(value any) engine.Arg {
	switch value := value.(type) {
	case nil:
		return engine.Arg{}
	case string:
		return engine.Arg{Type: batch.Text.Type(), Value: value}
	case bool:
		if value {
			return engine.Arg{Type: batch.Bool.Type(), Value: int64(1)}
		}
		return engine.Arg{Type: batch.Bool.Type(), Value: int64(0)}
	case json.Number:
		if n, err := value.Int64(); err == nil {
			return engine.Arg{Type: batch.Int.Type(), Value: n}
		}
		x, _ := value.Float64() // beyond its range it is infinite
		return engine.Arg{Type: batch.Float.Type(), Value: x}
	case []any:
		if array, ok := arrayOf(value); ok {
			return array
		}
	}
	text, _ := json.Marshal(value) // it came from JSON
	return engine.Arg{Type: batch.JSON.Type(), Value: string(text)}
}

// arrayOf reports false if the values have no one type.
func arrayOf(values []any) (engine.Arg, bool) {
	args := make([]engine.Arg, len(values))
	for i, value := range values {
		args[i] = argOf(value)
	}
	fractions := slices.ContainsFunc(args, func(a engine.Arg) bool { return a.Type.Kind == batch.Float })
	elem, elems := batch.Null.Type(), make([]any, len(args))
	for i, a := range args {
		if fractions && a.Type.Kind == batch.Int {
			a = engine.Arg{Type: batch.Float.Type(), Value: float64(a.Value.(int64))}
		}
		if elems[i] = a.Value; elem.Kind == batch.Null {
			elem = a.Type
		} else if a.Value != nil && !a.Type.Equal(elem) {
			return engine.Arg{}, false
		}
	}
	if elem.Kind == batch.Null {
		elem = batch.Text.Type()
	}
	return engine.Arg{Type: batch.ArrayOf(elem), Value: elems}, true
}
