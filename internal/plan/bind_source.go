package plan

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// from binds a FROM clause, which may be nil.
func (b *binder) from(s sql.Source, outer *context) (*relation, error) {
	switch s := s.(type) {
	case *sql.Table:
		return b.table(s, outer)
	case *sql.Join:
		return b.join(s, outer)
	}
	return &relation{node: oneRow()}, nil
}

// table binds one source with its alias and window.
func (b *binder) table(t *sql.Table, outer *context) (*relation, error) {
	if isUnnest(t) {
		return b.unnestFrom(t, &relation{node: oneRow()}, outer)
	}
	if t.Global {
		return b.globalTable(t)
	}
	if o := b.cubeNamed(t); o != nil {
		return b.cubeTable(t, o)
	}
	domain := b.domain
	if t.Window != nil { // any windows inside refresh by themselves
		b.domain = &Domain{at: t, nested: true}
	}
	lift := b.bar(outer)
	r, name, err := b.source(t, nil)
	lift()
	inner := b.domain
	if b.domain = domain; err != nil {
		return nil, err
	}
	if t.Alias.Name != "" {
		name = t.Alias.Name
	}
	if err := r.rename(name, t.Columns); err != nil || t.Window == nil {
		return r, err
	}
	if err := b.closeDomain(inner, EachRow, false, false); err != nil {
		return nil, err
	}
	return b.window(t.Window, r, name)
}

func isUnnest(s sql.Source) bool {
	t, ok := s.(*sql.Table)
	return ok && t.Call != nil && t.Call.Name == "unnest"
}

// rename gives the relation a table name, and its first columns new names.
func (r *relation) rename(table string, columns []sql.Ident) error {
	if n := len(r.visible()); len(columns) > n {
		return sql.Errorf(columns[n], "there are only %d columns to name", n)
	}
	r.items, r.windows = slices.Clone(r.items), slices.Clone(r.windows)
	for i := range r.items {
		it := &r.items[i]
		if it.table = table; !it.hidden && len(columns) > 0 {
			it.name, columns = columns[0].Name, columns[1:]
		}
	}
	for i := range r.windows {
		r.windows[i].table, r.windows[i].own = table, false
	}
	return nil
}

// source binds what a table reads, and returns the name that it has without an
// alias. declared, unless nil, is the stream or table that is being defined by it.
func (b *binder) source(t *sql.Table, declared *sql.Create) (*relation, string, error) {
	switch {
	case t.Query != nil:
		r, err := b.query(t.Query, nil)
		return r, "", err
	case t.Match != nil:
		r, err := b.match(t.Match)
		return r, "", err
	case t.Path != nil:
		r, err := b.read(t.Path, t.Path.Text, nil, declared)
		return r, stem(t.Path.Text), err
	case t.Call != nil:
		return b.tableFunction(t.Call, declared)
	}
	r, err := b.named(t, declared)
	return r, t.Name.Name, err
}

// stem returns a path's file name up to its first dot.
func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(connect.Mask(path)), ".")
	return name
}

func (b *binder) tableFunction(call *sql.Call, declared *sql.Create) (*relation, string, error) {
	if call.Name == "range" || call.Name == "generate_series" {
		array := &sql.Call{Span: call.Span, Name: "unnest", Args: []sql.Expr{call}}
		r, err := b.unnestFrom(&sql.Table{Call: array, Columns: []sql.Ident{{Name: call.Name}}}, &relation{node: oneRow()}, nil)
		return r, call.Name, err
	}
	if call.Name != "read" {
		return nil, "", sql.Errorf(call.NameSpan, "there is no table function %s", call.Name).
			Hintf("files are read as FROM 'path' or FROM read('path', option => value)")
	}
	if len(call.Args) != 1 {
		return nil, "", sql.Errorf(call, "read takes a path or a URI, and then options").Hintf("as in read('data.txt', format => 'csv')")
	}
	if n, ok := call.Args[0].(*sql.Name); ok && strings.EqualFold(sql.Format(n), "stdin") {
		r, err := b.read(n, "stdin", call.Named, declared)
		return r, "stdin", err
	}
	e, err := b.constant(call.Args[0], "the path")
	if err != nil {
		return nil, "", err
	}
	uri, ok := e.Value.(string)
	if !ok {
		return nil, "", sql.Errorf(call.Args[0], "the path must be text")
	}
	r, err := b.read(call.Args[0], uri, call.Named, declared)
	return r, stem(uri), err
}

// named binds a WITH query, a declared object or stdin.
func (b *binder) named(t *sql.Table, declared *sql.Create) (*relation, error) {
	name, ctes := t.Name.Name, b.ctes
	defer func() { b.ctes = ctes }()
	names := []string{"stdin"}
	for c := ctes; c != nil; c = c.outer {
		if names = append(names, c.Name.Name); strings.EqualFold(c.Name.Name, name) {
			b.ctes = c.outer
			r, err := b.namedQuery(c.Query)
			if err != nil {
				return nil, err
			}
			return r, r.rename(name, c.Columns)
		}
	}
	for _, o := range b.catalog.Objects() {
		if names = append(names, o.Name.Name); strings.EqualFold(o.Name.Name, name) {
			b.ctes = nil
			return b.object(t, o)
		}
	}
	if strings.EqualFold(name, "stdin") {
		return b.read(t.Name, "stdin", nil, declared)
	}
	return nil, sql.Errorf(t.Name, "there is no stream, table or view %s", name).
		Hintf("a file's name goes in single quotes").Suggest(name, names)
}

// readOptions are the options of a source that the plan acts on itself.
type readOptions struct {
	connect.Options
	syntax map[string]*sql.Option
}

// take removes an option, and returns its syntax or nil.
func (o readOptions) take(name string) *sql.Option {
	option := o.syntax[name]
	delete(o.syntax, name)
	return option
}

// read binds a scan of a URI.
func (b *binder) read(at sql.Node, uri string, options []*sql.Option, declared *sql.Create) (*relation, error) {
	o := readOptions{Options: connect.Options{}, syntax: map[string]*sql.Option{}}
	if declared != nil {
		options = slices.Concat(declaredOptions(declared), options)
	}
	for _, option := range options {
		o.syntax[option.Name.Name] = option
	}
	own := takeStreamOptions(o)
	for _, name := range slices.Sorted(maps.Keys(o.syntax)) {
		e, err := b.constant(o.syntax[name].Value, name)
		if err != nil {
			return nil, err
		}
		o.Options[name] = optionValue(e.Type, e.Value)
	}
	source, err := b.catalog.Open(uri, o.Options)
	if bad, ok := errors.AsType[*connect.OptionError](err); ok {
		if option := o.syntax[bad.Name]; option != nil {
			at = option
		}
		return nil, sql.Errorf(at, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	r := b.scan(source)
	r.skips = r.skips || o.Options["on_error"] == "skip"
	return r, b.applyStreamOptions(r, own)
}

// optionValue returns a constant as connect.Options holds it.
func optionValue(t batch.Type, value any) any {
	switch x := value.(type) {
	case int64:
		switch t.Kind {
		case batch.Bool:
			return x != 0
		case batch.Decimal:
			return float64(x) / float64(batch.Pow10(int(t.Scale)))
		}
	case []any:
		values := make([]any, len(x))
		for i := range x {
			if t.Elem != nil {
				values[i] = optionValue(*t.Elem, x[i])
			}
		}
		return values
	}
	return value
}

func (b *binder) scan(source connect.Source) *relation {
	info := source.Info()
	s := &Scan{Source: source, Name: info.Name, Live: info.Live, Endless: info.Endless}
	r := &relation{stream: stream{name: info.Name, lateness: b.Lateness, skips: info.Live}}
	add := func(name string, t batch.Type, field int) Col {
		col := b.column(name, t)
		if s.Cols, s.Fields = append(s.Cols, col), append(s.Fields, field); field != Record {
			r.items = append(r.items, item{name: name, expr: col, hidden: field < 0, among: s})
		}
		return col
	}
	for i, f := range info.Fields {
		if col := add(f.Name, f.Type, i); f.Name == info.Time {
			r.time = col
		}
	}
	for _, name := range b.absent[source] {
		add(name, batch.Null.Type(), Absent)
		r.items[len(r.items)-1].hidden = false
	}
	if info.Blank {
		r.time = expr.Const(batch.Timestamp.Type(), nil)
	}
	add("row_number", batch.Int.Type(), RowNumber)
	r.arrival, r.record = add("arrival_time", batch.Timestamp.Type(), ArrivalTime), add("record", batch.Text.Type(), Record)
	r.node, b.sources = newNode(s), append(b.sources, source)
	return r
}

// streamOptions say how to read a source's rows as a stream; any may be nil.
type streamOptions struct {
	time, lateness, rate, diff *sql.Option
	samplingOptions
}

func takeStreamOptions(o readOptions) streamOptions {
	return streamOptions{o.take("time"), o.take("lateness"), o.take("rate"), o.take("diff"),
		samplingOptions{sample: o.take("sample"), sampledAt: o.take("sampled_at")}}
}

func (b *binder) applyStreamOptions(r *relation, o streamOptions) (err error) {
	scan := r.node.Op.(*Scan)
	if o.time != nil {
		if r.time, err = b.columnOption(r, o.time); err != nil {
			return err
		}
		orderBy(scan, r.time)
	}
	if o.lateness != nil {
		if r.lateness, err = b.duration(o.lateness); err != nil {
			return err
		}
	}
	if o.rate != nil {
		p, err := b.param(o.rate)
		if err != nil {
			return err
		}
		if p.Exact == nil || p.Exact.Sign() <= 0 {
			return sql.Errorf(o.rate.Value, "rate must be a positive number of rows a second")
		}
		scan.Rate, _ = p.Exact.Float64()
		scan.Live, r.skips = true, true
	}
	if err := b.noteSampling(r, o.samplingOptions); err != nil || o.diff == nil {
		return err
	}
	diff, err := b.columnOption(r, o.diff)
	if err != nil {
		return err
	}
	by, err := expr.Coerce(b.Env, diff, batch.Int.Type())
	if err != nil {
		return sql.Errorf(o.diff.Value, "diff must be a column of whole numbers, and this is %s", diff.Type)
	}
	signs := append(columnsOf(diff), diff) // a row and the one that takes it back differ in these
	for i, it := range r.items {
		r.items[i].hidden = it.hidden || slices.Contains(signs, it.expr)
	}
	node, cols := b.compute(r.node, by)
	r.node = newNode(&Sign{By: cols[0]}, node)
	return nil
}

// columnOption binds an option that is an expression, or a column's name as text.
func (b *binder) columnOption(r *relation, option *sql.Option) (*expr.Expr, error) {
	value := option.Value
	if l, ok := value.(*sql.Literal); ok && l.Kind == sql.String {
		value = &sql.Name{Span: l.Span, Parts: []sql.Ident{{Span: l.Span, Name: l.Text}}}
	}
	return context{binder: b, from: r, clause: option.Name.Name}.expr(value)
}

// duration binds an option that is a fixed length of time, in microseconds.
func (b *binder) duration(option *sql.Option) (int64, error) {
	e, err := b.constant(option.Value, option.Name.Name)
	if err != nil {
		return 0, err
	}
	if e.Type.Kind == batch.Int && e.Value == int64(0) {
		return 0, nil
	}
	if e, err = expr.Coerce(b.Env, e, batch.Interval.Type()); err == nil {
		if p, ok := e.Value.(batch.Period); ok && p.Length() >= 0 {
			return p.Length(), nil
		}
	}
	return 0, sql.Errorf(option.Value, "%s must be a length of time, such as '5 seconds'", option.Name.Name)
}
