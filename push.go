package riffle

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/sql"
)

// Column is the values of one column, for [Engine.PushColumns].
type Column struct {
	name string
	rows int
	of   reflect.Type
	fill func(v *batch.Vector, from, to int) error
}

// Col returns a column of values. Slices of int64 and float64 are read where they
// are; those of string and time.Time are the next fastest.
func Col[T any](name string, values []T) Column {
	return Column{name, len(values), reflect.TypeFor[T](), func(v *batch.Vector, from, to int) error { return putSlice(v, values[from:to]) }}
}

// Push is [Engine.PushColumns] for structs, each field of which is a column.
func Push[T any](ctx context.Context, e *Engine, name string, rows []T) error {
	t, all := reflect.TypeFor[T](), reflect.ValueOf(rows)
	if !isRecord(t) {
		return fmt.Errorf("Push takes structs, and %s is not one; use PushColumns", t)
	}
	var columns []Column
	for _, f := range fieldsOf(t) {
		columns = append(columns, Column{f.name, len(rows), f.Type, func(v *batch.Vector, from, to int) error {
			return putAll(v, to-from, func(i int) reflect.Value { return all.Index(from + i).FieldByIndex(f.Index) })
		}})
	}
	return e.PushColumns(ctx, name, columns...)
}

// PushColumns adds rows to a stream or a table: all of them or, with an error, none.
// The columns are equally long, and those that are left out are NULL. Once it has
// returned, the rows are durable if the engine has a folder, and the slices are the
// caller's again. A push has a cost of its own, so push thousands of rows at a time.
func (e *Engine) PushColumns(ctx context.Context, name string, columns ...Column) error {
	if len(columns) == 0 {
		return fmt.Errorf("a push to %s needs at least one column", name)
	}
	_, err := e.session().Load(ctx, sql.Ident{Name: name}, nil, func(wanted []batch.Field) (connect.Source, error) {
		p := &pushed{Stored: connect.Stored{Name: name, Fields: make([]batch.Field, len(wanted))}, columns: make([]*Column, len(wanted)), rows: columns[0].rows}
		for _, c := range columns {
			at := named(c.name, len(wanted), func(i int) string { return wanted[i].Name })
			t, err := typeOf(c.of)
			switch {
			case at < 0:
				return nil, fmt.Errorf("%s has no column %s", name, c.name)
			case p.columns[at] != nil:
				return nil, fmt.Errorf("the column %s is given twice", wanted[at].Name)
			case c.rows != p.rows:
				return nil, fmt.Errorf("the column %s has %d values, and %s has %d", c.name, c.rows, columns[0].name, p.rows)
			case err != nil:
				return nil, fmt.Errorf("column %s: %w", c.name, err)
			}
			p.columns[at], p.Fields[at] = &c, batch.Field{Name: wanted[at].Name, Type: t}
		}
		return p, nil
	})
	return err
}

// pushed is a source of the caller's columns, which are converted a chunk at a time on any thread.
type pushed struct {
	connect.Stored           // for the fields alone
	columns        []*Column // by field; nil for one that is NULL
	rows, claimed  int
	scanned        []int
}

func (p *pushed) Scan(_ context.Context, columns []int) (connect.Scan, error) {
	p.scanned = columns
	return p, nil
}

func (p *pushed) Reader() connect.Reader {
	r := &pushedChunk{pushed: p}
	for _, i := range p.scanned {
		r.batch.Cols = append(r.batch.Cols, batch.NewVector(p.Fields[i].Type))
	}
	return r
}

func (*pushed) Progress() (done, total int64) { return 0, 0 }
func (*pushed) Close() error                  { return nil }

type pushedChunk struct {
	*pushed
	from  int
	batch batch.Batch
	err   error
}

func (c *pushedChunk) Claim() error {
	if c.claimed == c.rows {
		return io.EOF
	}
	c.from, c.batch.Len = c.claimed, min(batch.Size, c.rows-c.claimed)
	c.claimed += c.batch.Len
	return nil
}

func (c *pushedChunk) Decode() *batch.Batch {
	for j, v := range c.batch.Cols {
		if column := c.columns[c.scanned[j]]; column == nil {
			_ = putAll(v, c.batch.Len, func(int) reflect.Value { return reflect.Value{} }) // any vector takes NULL
		} else if err := column.fill(v, c.from, c.from+c.batch.Len); err != nil {
			c.err = fmt.Errorf("column %s: %w", column.name, err)
		}
	}
	return &c.batch
}

func (c *pushedChunk) Settle() (connect.Settled, error) { return connect.Settled{}, c.err }
