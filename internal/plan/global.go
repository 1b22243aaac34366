package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// Sites is what the plan of a query that reads FROM GLOBAL depends on.
type Sites struct {
	Name string // of this site
	// Shared, unless nil, returns a stand-in for a stream that only other sites share, or nil.
	Shared func(name string) *Object
	// Extent returns that of a shared cube over all the sites.
	Extent func(name string) (Extent, error)
	// Endless says that the query goes on with the rows that are yet to come.
	Endless bool
	// Local asks for the part of the query that each site runs, in place of the whole.
	Local bool
	// RawRows is the setting max_raw_rows. It does not bear on the local part.
	RawRows int
}

// Global is a query cut in two at the aggregation of a shared stream. Each site runs
// Local on its own rows and summarises the result by Keys; the query's own tree
// starts at a Gather, which is given what the sites' summaries come to.
type Global struct {
	Shared *Object
	// Local keeps no state and only appends, so it may start at any row. Time, Keys and
	// the columns of Calls are places among its columns.
	Local *Node
	Time  int // or -1 if there is no window
	Keys  []int
	Calls []GlobalCall
	// Sets says which of Keys each grouping set keeps.
	Sets [][]bool
	// Shape is that of the window. With none there is one pane, and one refresh, at 0.
	Shape    window.Shape
	Lateness int64
	Extent   Extent // of a cube
	Endless  bool
	// Whole says that a revision of any refresh can be shown, and not only of the latest.
	Whole bool

	rawRows int
	at      *sql.Table
	scan    *Scan
	domain  *Domain
	window  *Window // or nil
	missing *expr.Expr
}

// GlobalCall is one aggregate of a Global.
type GlobalCall struct {
	agg.Crossing
	Inputs []int
	Filter int // or -1
}

// Pane returns the pane that holds a time.
func (g *Global) Pane(t int64) window.Pane {
	if g.Time < 0 {
		return window.Pane{From: window.Dawn, To: window.Never, Leave: window.Never}
	}
	return g.Shape.Pane(t)
}

// Show sets what the query reads of a refresh besides its rows. first is the time of the earliest row.
func (g *Global) Show(end, first, revision int64, missing []string) {
	names := make([]any, len(missing))
	for i, name := range missing {
		names[i] = name
	}
	*g.missing.Value.(*batch.Vector), g.domain.Revision = *batch.VectorOf(g.missing.Type, names), revision
	if w := g.window; w != nil {
		if w.Bounds.Start, w.Bounds.End = w.Shape.Start(end), min(end, w.Shape.Until); w.Bounds.Start == window.Dawn {
			w.Bounds.Start = w.Shape.Schedule.Floor(min(first, end-1))
		}
	}
}

// Gather gives, at each refresh of a Global, a row for each group of each site. It has
// the keys as a grouping set leaves them, the number of that set from 1, and a BYTEA,
// which may be NULL, for the Final of each call.
type Gather struct {
	Cols   []Col
	Global func() *Global // a function, so that no other query shares the step
}

// String implements Op.
func (g *Gather) String() string {
	var steps []string
	g.Global().Local.Walk(func(n *Node) {
		if text := n.Op.String(); text != "Compute " {
			steps = append(steps, text)
		}
	})
	slices.Reverse(steps)
	return "Gather summaries from each site of: " + strings.Join(steps, "; ")
}

func (g *Gather) outputs([]*Node) []Col { return g.Cols }

func (*Gather) needs([]*Node, []Col) [][]Col { return nil }

func (g *Gather) arrange(arranger, *Node) (Flow, error) {
	if global := g.Global(); global.window != nil || global.Endless {
		return Flow{Mode: Snapshots, Live: global.Endless}, nil
	}
	return Flow{Once: true}, nil
}

// IsShared reports whether an object was declared WITH (shared => true).
func IsShared(c *sql.Create) bool {
	return slices.ContainsFunc(c.Options, func(o *sql.Option) bool {
		return o.Name.Name == "shared" && strings.EqualFold(strings.Trim(sql.Format(o.Value), "'"), "true")
	})
}

// sharedObject returns the object that FROM GLOBAL names.
func (b *binder) sharedObject(t *sql.Table) (*Object, error) {
	name := t.Name.Name
	if b.Sites == nil {
		return nil, sql.Errorf(t, "GLOBAL reads %s at every site, and this process is not a site", name).
			Hintf("start each with riffle serve --site NAME, and --cluster or --join")
	}
	if b.global != nil {
		return nil, sql.Errorf(t, "a query can read GLOBAL only once").Hintf("tell sites apart with GROUP BY site or FILTER (WHERE site = ...), or join two global views")
	}
	for _, o := range b.catalog.Objects() {
		if strings.EqualFold(o.Name.Name, name) && IsShared(o.Create) {
			return o, nil
		}
	}
	if b.Sites.Shared != nil {
		if o := b.Sites.Shared(name); o != nil {
			return o, nil
		}
	}
	return nil, sql.Errorf(t.Name, "no site shares a stream or cube %s", name).Hintf("create it WITH (shared => true) at each site that has such rows")
}

// globalTable binds GLOBAL name as this site's rows of it. Its window refreshes by itself.
func (b *binder) globalTable(t *sql.Table) (r *relation, err error) {
	g := &Global{Time: -1, at: t, domain: &Domain{at: t}}
	if g.Shared, err = b.sharedObject(t); err != nil {
		return nil, err
	}
	g.Endless, g.rawRows, g.Shape.Schedule.From = b.Sites.Endless, b.Sites.RawRows, window.Dawn
	name := cmp.Or(t.Alias.Name, t.Name.Name)
	if g.Shared.Kind == sql.CubeObject {
		r, err = b.globalCube(t, g, name)
	} else {
		r, err = b.globalStream(t, g, name)
	}
	if err == nil {
		err = b.closeDomain(g.domain, AtEnd, false, false)
	}
	if err != nil {
		return nil, err
	}
	if len(r.windows) > 0 {
		g.window = r.windows[0].Window
		g.Shape = g.window.Shape
	}
	g.missing = expr.VarOf("missing_sites", batch.VectorOf(batch.ArrayOf(batch.Text.Type()), []any{}))
	r.items, b.global = append(r.items, item{table: name, name: "missing_sites", expr: g.missing, hidden: true}), g
	return r, nil
}

func (b *binder) globalStream(t *sql.Table, g *Global, name string) (*relation, error) {
	if s := t.Window; s != nil && (s.Kind == sql.Session || s.Size != nil && s.Size.Rows > 0 || s.Every != nil && s.Every.Rows > 0) {
		return nil, sql.Errorf(s, "a global window cannot count ROWS or find sessions, since the rows of different sites have no common order").
			Hintf("use lengths of time, as in [LAST 1 HOUR EVERY 1 MINUTE]")
	} else if s != nil && s.Every == nil && s.Kind != sql.Fixed {
		return nil, sql.Errorf(s, "a global window needs an EVERY, which says how often the sites are asked")
	}
	r, err := b.object(&sql.Table{Span: t.Span, Name: t.Name}, g.Shared)
	if err != nil {
		return nil, err
	}
	g.scan, g.Lateness = scanBelow(r.node), r.lateness
	g.scan.Live, g.scan.Endless = true, true
	b.addSite(r, name)
	if err := r.rename(name, t.Columns); err != nil || t.Window == nil {
		return r, err
	}
	defer func(outer *Domain) { b.domain = outer }(b.domain)
	b.domain = g.domain
	return b.window(t.Window, r, name)
}

// addSite gives a relation the column site. It is no constant, since it differs between the sites.
func (b *binder) addSite(r *relation, table string) {
	site := b.column("site", batch.Text.Type())
	r.node = newNode(&Compute{Defs: []Def{{site, expr.Const(site.Type, b.Sites.Name)}}}, r.node)
	r.items = append(r.items, item{table: table, name: "site", expr: site, hidden: true})
}

// readsGlobal reports whether the rows of n come from the shared stream, with no Gather between.
func (b *binder) readsGlobal(n *Node) bool {
	return b.global != nil && anyScan(n, func(s *Scan) bool { return s == b.global.scan })
}

func (g *Global) shipsRows() *sql.Error {
	return sql.Errorf(g.at, "this query would send the rows of %s to another site, and only summaries may travel", g.at.Name.Name)
}

// CheckGroups reports why a site may not send so many groups for so many rows of a window. No
// plan can tell that a key is unique, so this is known only from the rows.
func (g *Global) CheckGroups(site string, groups, rows int64) error {
	if g.Shared.Cube != nil || groups <= int64(g.rawRows) || 10*groups <= 9*rows {
		return nil
	}
	return fmt.Errorf("site %s has %d groups for %d rows of %s, so the rows themselves would travel; group them by something coarser, "+
		"or allow it with SET max_raw_rows", site, groups, rows, g.Shared.Name.Name)
}

// split cuts a block at its aggregation, whose rows are those of in and are not
// repeated for the grouping sets. keys has the column of each of the block's keys, or nil.
// It returns the node that the aggregation reads instead.
func (c context) split(top *Aggregate, in *Node, keys []Col) (*Node, error) {
	g, k := c.global, c.block
	gather := &Gather{Global: func() *Global { return g }, Cols: columnsOf(keys...)}
	if len(top.Calls) == 0 || slices.ContainsFunc(gather.Cols, g.scan.numbersRows) {
		return in, g.shipsRows().Hintf("group them by something coarser, and add an aggregate such as count(*)")
	}
	for _, set := range k.sets {
		kept := make([]bool, len(gather.Cols))
		for i, key := range keys {
			if key != nil && slices.Contains(set, i) {
				kept[slices.Index(gather.Cols, key)] = true
			} else if key == nil && !slices.Contains(set, i) {
				return in, sql.Errorf(k.syntax, "a global query cannot roll up %s, which is the same for all its rows", k.keys[i])
			}
		}
		g.Sets = append(g.Sets, kept)
	}
	local, set := &Aggregate{Keys: slices.Clone(gather.Cols)}, k.set
	if set == nil {
		set = c.column("grouping set", batch.Int.Type())
	}
	gather.Cols = append(gather.Cols, set)
	for _, s := range top.Calls {
		crossing, err := agg.Cross(s.function, s.call, s.Aggregate)
		if err != nil {
			return in, sql.Errorf(s.at, "%v", err).Hintf("use a summary, such as approx_count_distinct, approx_quantile, frequent_items or histogram")
		}
		if size, _ := s.call.PositiveInt("size", 0); s.function.Name == "sample" && size > g.rawRows && !c.Sites.Local { // it has been checked
			return in, g.shipsRows().Hintf("draw a sample of at most %d, or allow more with SET max_raw_rows", g.rawRows)
		}
		own, state := *s, c.column(s.Text, batch.Bytes.Type())
		local.Calls, g.Calls, gather.Cols = append(local.Calls, &own), append(g.Calls, GlobalCall{Crossing: crossing}), append(gather.Cols, state)
		s.Aggregate, s.function, s.call = crossing.Final, agg.Fixed(s.function, crossing.Final), agg.Call{Args: crossing.Final.Args}
		s.Inputs, s.Filter = []Col{state}, nil
	}
	return newNode(gather), c.planLocal(local, in)
}

func (s *Scan) numbersRows(c Col) bool { return c.Name == "row_number" && slices.Contains(s.Cols, c) }

// planLocal finishes the part of the query below an aggregation of the rows of in.
func (b *binder) planLocal(local *Aggregate, in *Node) error {
	g, reads := b.global, slices.Clone(local.Keys)
	for _, s := range local.Calls {
		reads = append(append(reads, s.Inputs...), s.Filter)
	}
	// With a window the clock ends each step. The arranger would take the stream for a table otherwise.
	n, a := b.optimise(in, false), arranger{binder: b, pace: EachStep}
	if g.window != nil {
		if n.Op != g.window {
			return g.needsRows()
		}
		n, a.pace, reads = n.In[0], AtEnd, append(reads, g.window.At)
	}
	flow, err := a.node(&n, Changes)
	if err != nil {
		return err
	}
	if flow.Mode != Appends || !isPiecemeal(n, g.scan) {
		return g.needsRows()
	}
	g.Local = prune(n, columnsOf(reads...))
	if g.Keys = g.Local.Positions(local.Keys); g.window != nil {
		g.Time = g.Local.Position(g.window.At)
	}
	for i, s := range local.Calls {
		g.Calls[i].Inputs, g.Calls[i].Filter = g.Local.Positions(s.Inputs), g.Local.Position(s.Filter)
	}
	return nil
}

func (g *Global) needsRows() error {
	return g.shipsRows().Hintf("before the aggregation a global query can only filter, compute, unnest and join tables, " +
		"with GLOBAL on the left of the join, no retractions, and no use of window_start, window_end or missing_sites")
}

// isPiecemeal reports whether n takes the rows of a scan one by one, with nothing but stored tables beside them.
func isPiecemeal(n *Node, scan *Scan) bool {
	for ; n.Op != scan; n = n.In[0] {
		switch op := n.Op.(type) {
		case *Stamp, *Refresh:
		case rowWise:
			if !op.isRowWise(n) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// finishGlobal checks the tree of a query that reads GLOBAL, and settles how its result is sent.
func (b *binder) finishGlobal(q *sql.Query, root *Node) (*emission, error) {
	g := b.global
	if b.readsGlobal(root) || g.Local == nil {
		return nil, g.shipsRows().Hintf("aggregate them in the SELECT that has GLOBAL, as in SELECT site, count(*) FROM GLOBAL %s GROUP BY site", sql.QuoteName(g.at.Name.Name))
	}
	if b.windows > len(g.domain.Windows) {
		return nil, sql.Errorf(g.at, "a query that reads GLOBAL can have no other window")
	}
	e := &emission{emit: q.Emit, scheduled: g.window != nil}
	if g.Endless || q.Emit != "" {
		e.pace = EachStep
	}
	if g.Whole = e.scheduled && (q.Emit == "" || q.Emit == sql.EmitSnapshot); g.Whole && g.Endless {
		g.domain.Revise = ReviseAll
	}
	return e, nil
}

// localQuery returns the part of the query that each site runs.
func (b *binder) localQuery() *Query {
	q := &Query{Root: b.global.Local, Objects: b.objects, Global: b.global}
	for _, c := range q.Root.Cols {
		q.Fields = append(q.Fields, batch.Field{Name: c.Name, Type: c.Type})
	}
	return q
}

func isGather(n *Node) bool {
	_, gathers := n.Op.(*Gather)
	return gathers
}
