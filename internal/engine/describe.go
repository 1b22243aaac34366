package engine

import (
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Describe returns the columns of a statement's result, or nil if it has none. It changes nothing.
func (s *Session) Describe(statement sql.Statement) (fields []batch.Field, err error) {
	errKnown := errors.New("the columns are known")
	out := func(r Result) (Sink, error) {
		fields = r.Fields
		return nil, errKnown
	}
	_, err = s.script(context.Background(), out, func(r *script) error {
		if c, ok := statement.(*sql.Copy); ok && c.Path == nil {
			statement = c.Rows
		}
		switch st := statement.(type) {
		case *sql.Explain:
			fields = textFields(explained(st))
		case *sql.Query, *sql.Subscribe, *sql.Show, *sql.Describe:
			if err := r.exec(st); err != nil {
				return err
			}
			if q := r.waiting[0]; q.hold == nil {
				fields, r.waiting = q.result().Fields, nil
			}
		}
		return nil
	})
	if errors.Is(err, errKnown) {
		err = nil
	}
	return fields, err
}

func (r *script) describe(st *sql.Describe) error {
	if o := r.describedCube(st); o != nil {
		return r.describeCube(o)
	}
	q := r.newQuery(st.Query, r.catalog.objects)
	if err := q.check(); err != nil {
		return err
	}
	var rows [][]any
	for _, f := range q.planned.Fields {
		rows = append(rows, []any{f.Name, f.Type.String()})
	}
	r.answer([]string{"column_name", "column_type"}, rows)
	return nil
}

// Description tells a client of a declared object or a system table.
type Description struct {
	*plan.Object
	Fields     []batch.Field // nil for a sink, and for a view whose source cannot be opened
	Definition string
}

// Objects describes all the objects.
func (s *Session) Objects() (all []Description) {
	_, _ = s.script(context.Background(), nil, func(r *script) error { // it reports nothing
		for _, o := range r.catalog.objects {
			d := Description{Object: o, Definition: Definition(o.Create)}
			if o.Source != nil {
				d.Fields = o.Source.Info().Fields
			} else if o.Cube != nil {
				d.Fields = r.cubeFields(o)
			} else if q := r.newQuery(sql.SelectFrom(o.Name), r.catalog.objects); q.check() == nil {
				d.Fields = q.planned.Fields
			}
			all = append(all, d)
		}
		return nil
	})
	return all
}

// Definition returns a declaration as SQL, without its secrets.
func Definition(c *sql.Create) string { return sql.Format(connect.MaskSQL(c)) }
