package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/sql"
)

// Latest gives the latest refresh of a materialized view as a table, once the
// view's input has ended.
type Latest struct {
	through
	View string
}

// String implements Op.
func (l *Latest) String() string { return "Latest refresh of " + l.View }

func (*Latest) arrange(a arranger, n *Node) (Flow, error) {
	a.pace, a.driver = AtEnd, nil
	_, err := a.as(&n.In[0], Snapshots)
	return Flow{Once: true}, err
}

// object binds a use of a declared stream, table or view.
func (b *binder) object(t *sql.Table, o *Object) (r *relation, err error) {
	if slices.Contains(b.viewing, o) {
		return nil, sql.Errorf(t.Name, "%s is defined by itself", o.Name.Name)
	}
	b.viewing, b.objects = append(b.viewing, o), append(b.objects, o)
	defer func() { b.viewing = b.viewing[:len(b.viewing)-1] }()
	materialized := o.Kind == sql.MaterializedViewObject
	switch {
	case o.Global && (b.Standing || t.Window != nil):
		return nil, sql.Errorf(t, "a standing query or a window cannot be built on a global view").
			Hintf("read its latest refresh, SUBSCRIBE %s, or make another global view", sql.QuoteName(o.Name.Name))
	case materialized && b.Standing:
	case o.Source != nil && (!materialized || t.Window == nil):
		if r = b.scan(o.Source); b.Standing {
			r.node.Op.(*Scan).stand()
		}
		return r, b.applyStreamOptions(r, storedOptions(o.Create))
	case o.From != nil:
		r, _, err = b.source(o.From, o.Create)
		return r, err
	case materialized && t.Window == nil:
		return b.latest(t, o)
	}
	return b.view(o)
}

// storedOptions returns the options that apply to an object's stored rows.
func storedOptions(c *sql.Create) streamOptions {
	options, given := readOptions{syntax: map[string]*sql.Option{}}, c.Options
	if c.From != nil && c.From.Call != nil {
		given = slices.Concat(given, c.From.Call.Named)
	}
	for _, option := range given {
		options.syntax[option.Name.Name] = option
	}
	own := takeStreamOptions(options)
	if c.From != nil { // these applied as the rows were read
		if own.rate = nil; c.Kind == sql.TableObject {
			own.diff, own.taken = nil, true
		}
	}
	return own
}

func (b *binder) view(o *Object) (*relation, error) {
	r, err := b.namedQuery(o.Query)
	if err != nil {
		return nil, err
	}
	var names []sql.Ident
	for _, column := range o.Columns {
		names = append(names, column.Name)
	}
	return r, r.rename(o.Name.Name, names)
}

// latest binds a materialized view as a table. Its windows refresh by themselves.
func (b *binder) latest(t *sql.Table, o *Object) (*relation, error) {
	outer, d := b.domain, &Domain{at: t, nested: true}
	b.domain = d
	in, err := b.view(o)
	if b.domain = outer; err != nil {
		return nil, err
	}
	if err := b.closeDomain(d, AtEnd, isLive(in.node), d.scheduled()); err != nil {
		return nil, err
	}
	if anyScan(in.node, func(s *Scan) bool { return s.Endless }) {
		b.notices = append(b.notices, fmt.Sprintf(
			"%s reads a source that never ends, so its latest refresh comes at Ctrl-C; SUBSCRIBE %[1]s prints each refresh", o.Name.Name))
	}
	r := &relation{items: in.visible(), stream: stream{name: o.Name.Name}}
	node, cols := b.computeItems(in.node, r.items)
	for i, col := range cols {
		r.items[i].expr = col
	}
	r.node = newNode(&Latest{View: o.Name.Name}, node)
	return r, nil
}

// declaredOptions returns a declaration's columns and WITH list as options of read.
func declaredOptions(c *sql.Create) []*sql.Option {
	options := slices.DeleteFunc(slices.Clone(c.Options), func(o *sql.Option) bool { return o.Name.Name == "retain" || o.Name.Name == "shared" })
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
