package riffle

import (
	"context"
	"errors"
	"io"
	"iter"
	"reflect"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Query gives the rows of a query, whose parameters are args. It sees all that was
// pushed before the loop over it began, and runs only as fast as that loop. An error
// comes last. The query may be the end of a script, as in [Engine.Exec].
//
// T is a struct with a field for every column, a pointer to one, a []any, a
// map[string]any, or the type of the only column.
func Query[T any](ctx context.Context, e *Engine, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := read(ctx, e, query, args, nil, func(_ engine.Result, _ engine.Piece, rows []T) bool {
			for _, row := range rows {
				if !yield(row, nil) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}

// Subscribe is [Query] for a result that goes on: it gives the rows retained, and then
// more as they come, until ctx ends or the loop does. query is a query, or the name of a
// materialized view or a stream.
//
// Rows come a refresh at a time: the whole of each window with EVERY, the rows added to
// a result that only grows, and otherwise the changes, with a first column diff of 1 or -1.
// A result that late rows may revise has a last column revision, which T may leave out.
// A slow loop holds up neither pushes nor views.
func Subscribe[T any](ctx context.Context, e *Engine, query string, args ...any) iter.Seq2[[]T, error] {
	if tokens, _ := sql.Tokens(query); len(tokens) == 1 {
		query = "SUBSCRIBE " + query
	}
	follow := func(st sql.Statement) sql.Statement {
		if q, ok := st.(*sql.Query); ok {
			return &sql.Subscribe{Span: q.Span, Query: q}
		}
		return st
	}
	return func(yield func([]T, error) bool) {
		var refresh []T
		err := read(ctx, e, query, args, follow, func(r engine.Result, p engine.Piece, rows []T) bool {
			refresh = append(refresh, rows...)
			if due := p.Refresh || r.Mode == plan.Appends; !due || len(refresh) == 0 && r.Mode != plan.Snapshots {
				return true
			}
			rows, refresh = refresh, nil
			return yield(rows, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// read runs a script, whose last statement adapt may change, and hands each piece of
// the result to take for as long as that returns true. The slice of rows is used again.
func read[T any](ctx context.Context, e *Engine, script string, args []any, adapt func(sql.Statement) sql.Statement,
	take func(engine.Result, engine.Piece, []T) bool,
) error {
	cursor, err := start(ctx, e.session(), script, args, adapt)
	if err != nil {
		return err
	}
	defer cursor.Close()
	if len(cursor.Fields) == 0 {
		return nil
	}
	readRow, err := reader(reflect.TypeFor[T](), cursor.Fields, cursor.Zone)
	if err != nil && cursor.Revision {
		readRow, err = reader(reflect.TypeFor[T](), cursor.Fields[:len(cursor.Fields)-1], cursor.Zone)
	}
	var rows []T
	for err == nil {
		var p engine.Piece
		if p, err = cursor.Next(ctx); errors.Is(err, io.EOF) {
			return nil
		}
		if rows = rows[:0]; p.Rows != nil {
			rows = batch.Sized(rows, p.Rows.Len)
		}
		for i, all := 0, reflect.ValueOf(rows); i < len(rows) && err == nil; i++ {
			err = readRow(all.Index(i), p.Rows.Cols, i)
		}
		if err == nil && !take(cursor.Result, p, rows) {
			break
		}
	}
	return locate(err, script)
}

func start(ctx context.Context, s *engine.Session, script string, args []any, adapt func(sql.Statement) sql.Statement) (*engine.Cursor, error) {
	st, err := prepare(ctx, s, script, args)
	if err != nil {
		return nil, locate(err, script)
	} else if _, ok := st.(*sql.Set); ok {
		return nil, locate(sql.Errorf(st, "SET gives no rows").Hintf("use Exec"), script)
	}
	if adapt != nil {
		st = adapt(st)
	}
	cursor, err := s.Start(ctx, st, nil)
	return cursor, locate(err, script)
}
