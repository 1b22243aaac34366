package riffle

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
)

func init() { sql.Register("riffle", sqlDriver{}) }

// DB returns the engine as database/sql has it; closing that leaves the engine open.
// sql.Open("riffle", folder) gives the same for an engine of its own, which is in
// memory if the folder is "".
//
// A value that database/sql has no type for is scanned as its text, which is JSON for
// an array or a ROW. There are no transactions, so Begin fails.
func (e *Engine) DB() *sql.DB { return sql.OpenDB(connector{Engine: e}) }

type sqlDriver struct{}

func (sqlDriver) Open(string) (driver.Conn, error) {
	return nil, errors.New("the connections to an engine must share it; use sql.Open")
}

func (sqlDriver) OpenConnector(dir string) (driver.Connector, error) {
	e, err := Open(Options{Dir: dir})
	return connector{e, true}, err
}

type connector struct {
	*Engine
	owns bool
}

func (connector) Driver() driver.Driver { return sqlDriver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) { return sqlConn{c.session()}, nil }

func (c connector) Close() error {
	if !c.owns {
		return nil
	}
	return c.Engine.Close()
}

type sqlConn struct{ session *engine.Session }

func (sqlConn) Close() error { return nil }

func (sqlConn) Begin() (driver.Tx, error) {
	return nil, errors.New("riffle has no transactions: each statement takes effect as it runs, whole or not at all")
}

func (c sqlConn) Prepare(query string) (driver.Stmt, error) { return sqlStmt{c, query}, nil }

// CheckNamedValue lets through the types that the package knows and database/sql does not.
func (sqlConn) CheckNamedValue(v *driver.NamedValue) error {
	if v.Name != "" {
		return fmt.Errorf("parameters have numbers, not names such as %s; write $1 or ?", v.Name)
	}
	if _, valuer := v.Value.(driver.Valuer); valuer || v.Value == nil {
		return driver.ErrSkip
	}
	_, err := typeOf(reflect.TypeOf(v.Value))
	return err
}

type sqlStmt struct {
	sqlConn
	query string
}

func (sqlStmt) NumInput() int { return -1 }

var errNoContext = errors.New("use the method that takes a context") // as database/sql does

func (sqlStmt) Exec([]driver.Value) (driver.Result, error) { return nil, errNoContext }
func (sqlStmt) Query([]driver.Value) (driver.Rows, error)  { return nil, errNoContext }

func valuesOf(args []driver.NamedValue) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	return values
}

func (s sqlStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	changed, err := execute(ctx, s.session, s.query, valuesOf(args))
	return driver.RowsAffected(changed), err
}

func (s sqlStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	cursor, err := start(ctx, s.session, s.query, valuesOf(args), nil)
	return &sqlRows{ctx: ctx, query: s.query, cursor: cursor}, err
}

type sqlRows struct {
	ctx    context.Context
	query  string
	cursor *engine.Cursor
	rows   *batch.Batch
	next   int
}

func (r *sqlRows) Columns() (names []string) {
	for _, f := range r.cursor.Fields {
		names = append(names, f.Name)
	}
	return names
}

func (r *sqlRows) ColumnTypeDatabaseTypeName(i int) string { return r.cursor.Fields[i].Type.String() }

func (r *sqlRows) Close() error {
	r.cursor.Close()
	return nil
}

func (r *sqlRows) Next(dest []driver.Value) error {
	for r.rows == nil || r.next == r.rows.Len {
		p, err := r.cursor.Next(r.ctx)
		if r.rows, r.next = p.Rows, 0; errors.Is(err, io.EOF) {
			return io.EOF
		} else if err != nil {
			return locate(err, r.query)
		}
	}
	for j, v := range r.rows.Cols {
		if dest[j] = natural(v, r.next, r.cursor.Zone); v.Type.Kind == batch.Decimal && dest[j] != nil || !driver.IsValue(dest[j]) {
			dest[j] = string(format.AppendText(nil, v, r.next, r.cursor.Zone))
		}
	}
	r.next++
	return nil
}
