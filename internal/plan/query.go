package plan

import (
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// Catalog is what a query can name.
type Catalog interface {
	// Open returns a source; the same call gives the same one again.
	Open(uri string, opts connect.Options) (connect.Source, error)
	// Objects returns the streams, tables and views.
	Objects() []*Object
}

// Object is a declared stream, table or view. Its rows are those of Source if
// that is set, and otherwise those of From or Query.
type Object struct {
	*sql.Create
	Source connect.Source // its stored rows
	Cube   *StoredCube    // of a cube
	System bool           // riffle made it, and keeps it
	Global bool           // it is a view whose refreshes come from the coordinator of the sites
}

// Settings are what a plan depends on besides the query and the catalog.
type Settings struct {
	Env      expr.Env
	Lateness int64 // of a live source that gives none
	// Watched says that a person sees the result as it changes, and that it can be redrawn.
	Watched bool
	// Delivered says that the result goes to a sink.
	Delivered bool
	// Standing says that the query runs for ever: stored tables may change under it,
	// and the materialized views that it reads refresh along with it.
	Standing bool
	Sites    *Sites // nil unless this process is a site
	Shedding Shedding
	// Evaluate, unless nil, runs a query whose result the plan depends on.
	Evaluate func(*sql.Query) (*Rows, error)
	// Functions are the program's own.
	Functions Functions `print:"-"`
}

// Query is a planned query.
type Query struct {
	Root   *Node
	Fields []batch.Field // of Root's columns
	// Revision says that the last field is the revision, which was not asked for.
	Revision bool
	// Redraw says that each refresh replaces the one before on the screen.
	Redraw bool
	// Mode says what the rows mean. Changes have their signs in the first column.
	Mode Mode
	// Notices are for the user to see when the query starts.
	Notices []string
	// Objects are those that the query reads, directly or through others.
	Objects []*Object
	Cube    *Cube   // nil unless it is a query of CubeRows
	Global  *Global // nil unless it reads GLOBAL
}

// binder holds what is shared while one query is planned.
type binder struct {
	Settings
	catalog Catalog
	*memory
	shedding

	columns int     // how many have been made
	work    int     // how many expressions have been bound
	domain  *Domain // of the windows being bound
	windows int     // how many have been bound
	global  *Global
	cubes   cubeBinding
	ctes    *cte
	barred  []*context // those whose columns the source being bound cannot use
	used    map[namedUse]bool
	widened bool      // a commonUse has wanted a column that the others did not
	viewing []*Object // the views being bound, outermost first
	objects []*Object // all that have been
	sources []connect.Source
	notices []string
}

// memory is what binding has learnt that makes it start again.
type memory struct {
	absent    map[connect.Source][]string // the names used of each blank source
	reused    map[*sql.Query]bool         // see namedQuery
	scheduled map[sql.Node]bool           // the domains in which the window of a cube takes the EVERY of another
	byRows    map[sql.Node]bool           // the axis of each domain whose windows disagreed
	streamed  map[sql.Source]bool         // the right sides of ASOF joins that are read as refreshes
	wanted    map[*sql.Query][]bool       // see commonUse
	unshed    map[*sql.Select]string      // why each block that could have had a sample must not
}

// errAgain says that binding has learnt something, and must start again.
var errAgain = errors.New("bind again")

// Plan plans a query. Mistakes in it are *sql.Errors.
func Plan(q *sql.Query, catalog Catalog, settings Settings) (*Query, error) {
	learnt := &memory{absent: map[connect.Source][]string{}, byRows: map[sql.Node]bool{}, reused: map[*sql.Query]bool{},
		scheduled: map[sql.Node]bool{}, streamed: map[sql.Source]bool{}, wanted: map[*sql.Query][]bool{},
		unshed: map[*sql.Select]string{}}
	for {
		b := &binder{Settings: settings, catalog: catalog, memory: learnt, domain: &Domain{at: q}, used: map[namedUse]bool{}}
		if planned, err := b.plan(q); !errors.Is(err, errAgain) {
			return planned, err
		}
	}
}

func (b *binder) plan(q *sql.Query) (*Query, error) {
	r, err := b.query(q, nil)
	if err != nil {
		return nil, err
	}
	d := b.domain
	live := isLive(r.node)
	e := b.emission(q, r.node, live)
	if err := b.closeDomain(d, e.windowPace, live, e.scheduled && (q.Emit == "" || q.Emit == sql.EmitSnapshot)); err != nil {
		return nil, err
	}
	planned := &Query{Cube: b.cubes.planned, Global: b.global}
	if b.global != nil {
		if e, err = b.finishGlobal(q, r.node); err != nil {
			return nil, err
		}
		if err := b.unsampled("a global query", q, b.global.at, b.global.Local, r.node); err != nil {
			return nil, err
		}
		if d = b.global.domain; b.Sites.Local {
			return b.localQuery(), nil
		}
	}
	items := r.visible()
	takeWhole(items)
	if r.node, items, err = b.markSampled(r.node, items); err != nil {
		return nil, err
	}
	if d.Revise == ReviseAll && !slices.ContainsFunc(items, func(it item) bool { return it.expr.Var == &d.Revision }) {
		items, planned.Revision = append(items, item{name: "revision", expr: d.revision()}), true
	}
	root, cols := b.computeItems(r.node, items)
	root = b.optimise(root, e.exact || readsBoundsBelow(root))
	if root, planned.Redraw, err = e.arrange(b, root, cols); err != nil {
		return nil, err
	}
	if b.widened {
		return nil, errAgain
	}
	if planned.Mode = root.Flow.Mode; q.Emit == sql.EmitChanges || e.changes {
		planned.Mode = Changes
		items = slices.Insert(items, 0, item{name: "diff", expr: root.Cols[0]})
	}
	for _, it := range items {
		planned.Fields = append(planned.Fields, batch.Field{Name: it.name, Type: it.expr.Type})
	}
	planned.Root, planned.Notices, planned.Objects = root, b.notices, b.objects
	return planned, nil
}

// column makes a new column.
func (b *binder) column(name string, t batch.Type) Col {
	b.columns++
	return expr.Column(b.columns, name, t)
}

// compute returns n with a column for each expression, and those columns. A nil
// expression gives a nil column.
func (b *binder) compute(n *Node, exprs ...*expr.Expr) (*Node, []Col) {
	items := make([]item, len(exprs))
	for i, e := range exprs {
		items[i].expr = e
	}
	return b.computeItems(n, items)
}

func (b *binder) computeItems(n *Node, items []item) (*Node, []Col) {
	cols, c := make([]Col, len(items)), &Compute{}
	for i, it := range items {
		if cols[i] = it.expr; it.expr == nil || it.expr.Op == expr.OpColumn {
			continue
		}
		if at := slices.IndexFunc(c.Defs, func(d Def) bool { return expr.Equal(d.Expr, it.expr) }); at >= 0 {
			cols[i] = c.Defs[at].Col
			continue
		}
		if it.name == "" {
			it.name = it.expr.String()
		}
		cols[i] = b.column(it.name, it.expr.Type)
		c.Defs = append(c.Defs, Def{cols[i], it.expr})
	}
	if len(c.Defs) == 0 {
		return n, cols
	}
	return newNode(c, n), cols
}

// filter returns the rows of n for which cond, which may be nil, is true.
func filter(n *Node, cond *expr.Expr) *Node {
	if len(expr.Conjuncts(cond)) == 0 {
		return n
	}
	return newNode(&Filter{Cond: cond}, n)
}

// call binds a function whose arguments are known to suit it.
func (b *binder) call(name string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Bind(b.Env, name, args...)
	if err != nil {
		panic("plan: " + name + ": " + err.Error())
	}
	return e
}

func integer(n int64) *expr.Expr { return expr.Const(batch.Int.Type(), n) }

// Scans returns the query's scans.
func (q *Query) Scans() (scans []*Scan) {
	q.Root.Walk(func(n *Node) {
		if s, ok := n.Op.(*Scan); ok {
			scans = append(scans, s)
		}
	})
	return scans
}

// FileClocks returns the nodes whose Op is a Stamp with a FileClock, in an order
// that is the same each time the query is planned.
func (q *Query) FileClocks() (nodes []*Node) {
	q.Root.Walk(func(n *Node) {
		if s, ok := n.Op.(*Stamp); ok && s.Clock == FileClock {
			nodes = append(nodes, n)
		}
	})
	return nodes
}

// TimeOnly strips a Stamp's node of all but the work of finding each row's time.
// The plan that it is part of is no longer of use.
func TimeOnly(n *Node) *Node { return prune(n, nil) }
