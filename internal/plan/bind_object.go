package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/sql"
)

// object binds a use of a declared stream, table or view.
func (b *binder) object(t *sql.Table, o *Object) (r *relation, err error) {
	if slices.Contains(b.viewing, o) {
		return nil, sql.Errorf(t.Name, "%s is defined by itself", o.Name.Name)
	}
	b.viewing = append(b.viewing, o)
	defer func() { b.viewing = b.viewing[:len(b.viewing)-1] }()
	switch {
	case o.Source != nil && (o.Kind != sql.MaterializedViewObject || t.Window == nil):
		options := readOptions{syntax: map[string]*sql.Option{}}
		for _, option := range o.Options {
			options.syntax[option.Name.Name] = option
		}
		r = b.scan(o.Source)
		return r, b.applyStreamOptions(r, takeStreamOptions(options))
	case o.From != nil:
		r, _, err = b.source(o.From, o.Create)
		return r, err
	}
	if r, err = b.query(o.Query, nil); err != nil {
		return nil, err
	}
	var names []sql.Ident
	for _, column := range o.Columns {
		names = append(names, column.Name)
	}
	return r, r.rename(o.Name.Name, names)
}

// declaredOptions returns a declaration's columns and WITH list as options of read.
func declaredOptions(c *sql.Create) []*sql.Option {
	options := slices.DeleteFunc(slices.Clone(c.Options), func(o *sql.Option) bool { return o.Name.Name == "retain" })
	if len(c.Columns) == 0 {
		return options
	}
	var columns []string
	for _, column := range c.Columns {
		columns = append(columns, sql.QuoteName(column.Name.Name)+" "+sql.Format(column.Type))
	}
	at := sql.Span{Pos: c.Columns[0].Pos, End: c.Columns[len(c.Columns)-1].End}
	value := &sql.Literal{Span: at, Kind: sql.String, Text: strings.Join(columns, ", ")}
	return append(options, &sql.Option{Span: at, Name: sql.Ident{Span: at, Name: "columns"}, Value: value})
}
