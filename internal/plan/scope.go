package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// relation is a bound source or query: a node, and names for what it gives.
type relation struct {
	node  *Node
	items []item
	// windows are those whose bounds the names window_start and window_end mean.
	windows []namedWindow
	stream
}

// stream is what a window needs to know of the rows that it reads.
type stream struct {
	name     string
	time     *expr.Expr // the event time that the source names, if any
	arrival  Col
	record   Col
	lateness int64
	skips    bool // a bad row is set aside, and is no error
}

// item is one nameable value. Its expression is a column of the relation's node,
// or else reads no column at all.
type item struct {
	table, name string
	expr        *expr.Expr
	// hidden items are left out of *, and give way to others of the same name.
	hidden bool
	// merged items were hidden by USING, and still count in t.*.
	merged bool
	// among, unless nil, is the scan whose later columns would stand beside this one.
	among *Scan
	// cube, unless nil, is the cube whose cells the rows are. Such an item has no name.
	cube *cubeUse
}

type namedWindow struct {
	table string
	*Window
	// own is set where the brackets stand in this FROM clause, and not in a
	// subquery. The bounds then go before any column of the same name.
	own bool
}

func (r *relation) visible() []item {
	return slices.DeleteFunc(slices.Clone(r.items), func(it item) bool { return it.hidden })
}

// find returns the items that a name means: those that match exactly or else in
// any letter case, and hidden ones only if there are no others.
func find(items []item, table, name string) []item {
	for _, hidden := range []bool{false, true} {
		for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
			var found []item
			for _, it := range items {
				if it.hidden == hidden && same(it.name, name) && (table == "" || strings.EqualFold(it.table, table)) {
					found = append(found, it)
				}
			}
			if len(found) > 0 {
				return found
			}
		}
	}
	return nil
}

// lookUp returns the relation's value of a name, or nil.
func (r *relation) lookUp(table string, name sql.Ident) (*expr.Expr, error) {
	if e := r.bound(table, name.Name, true); e != nil && table == "" {
		return e, nil
	}
	found := find(r.items, table, name.Name)
	if len(found) == 0 {
		return nil, nil
	}
	for _, other := range found[1:] {
		if !expr.Equal(other.expr, found[0].expr) && (other.expr.Op != expr.OpVar || found[0].expr.Op != expr.OpVar) {
			err := sql.Errorf(name, "column %s is ambiguous", name.Name)
			if other.String() == found[0].String() {
				return nil, err.Hintf("two columns have that name; rename one with AS")
			}
			return nil, err.Hintf("it could be %s or %s", found[0], other)
		}
	}
	return found[0].expr, nil
}

func (it item) String() string {
	if it.table == "" {
		return sql.QuoteName(it.name)
	}
	return sql.QuoteName(it.table) + "." + sql.QuoteName(it.name)
}

// bound returns window_start, window_end or revision, or nil for another name.
func (r *relation) bound(table, name string, own bool) *expr.Expr {
	for _, w := range r.windows {
		if own && !w.own || table != "" && !strings.EqualFold(w.table, table) {
			continue
		}
		switch strings.ToLower(name) {
		case "window_start":
			return w.bounds[0]
		case "window_end":
			return w.bounds[1]
		case "revision":
			if !own { // a column of that name is more likely to be meant
				return w.Domain.revision()
			}
		}
	}
	return nil
}

// names returns what a misspelt name might have been.
func (r *relation) names() []string {
	var names []string
	for _, it := range r.items {
		names = append(names, it.name)
	}
	if len(r.windows) > 0 {
		names = append(names, "window_start", "window_end", "revision")
	}
	return names
}

func (r *relation) hasTable(name string) bool {
	return slices.ContainsFunc(r.items, func(it item) bool { return strings.EqualFold(it.table, name) })
}

// cte is a query named by WITH, in a list of those in scope, innermost first.
type cte struct {
	*sql.CTE
	outer *cte
}
