package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// grouping is a bound GROUP BY.
type grouping struct {
	given bool
	keys  []*expr.Expr
	// sets lists each grouping set by positions in keys. With more than one, every
	// row or finest group is repeated for each, and set says which copy it is.
	sets [][]int
	set  Col
}

const maxGroupingSets = 4096

// groupBy binds the block's GROUP BY.
func (c context) groupBy(s *sql.Select) error {
	g := &c.block.grouping
	g.given, g.sets = s.GroupAll || len(s.GroupBy) > 0, [][]int{nil}
	for _, out := range c.block.outputs {
		if !s.GroupAll || c.followsGroups(out) {
			continue
		}
		e, err := c.output(out)
		if err != nil {
			return err
		}
		if len(columnsOf(e)) > 0 {
			g.sets[0] = append(g.sets[0], g.key(e))
		}
	}
	if s.GroupAll && len(g.keys) == 0 {
		g.given = false
	}
	for _, element := range s.GroupBy {
		sets, err := c.groupingSets(element)
		if err != nil {
			return err
		}
		if len(g.sets)*len(sets) > maxGroupingSets {
			return sql.Errorf(element, "there are more than %d grouping sets", maxGroupingSets)
		}
		g.sets = product(g.sets, sets)
	}
	if len(g.sets) > 1 {
		g.set = c.column("grouping set", batch.Int.Type())
	}
	for _, out := range c.block.outputs { // an item that is a key is that very one
		if e := out.uses[place{c.steps, c.clause}]; e != nil && g.keyAt(e) >= 0 {
			out.expr = g.keys[g.keyAt(e)]
		}
	}
	return nil
}

// followsGroups reports whether a select item has an aggregate, a call with OVER or
// the like, in itself or by way of an earlier item's alias.
func (c context) followsGroups(out *output) bool {
	out.late = out.summary != nil || out.syntax != nil && c.hasAggregate(out.syntax)
	sql.Walk(out.syntax, func(e sql.Expr) bool {
		switch e := e.(type) {
		case *sql.Call:
			out.late = out.late || e.Over != nil || e.Name == "unnest" || e.Name == "grouping" || e.Name == "grouping_id" || e.Name == "sample_rate"
		case *sql.Name:
			name := e.Parts[0].Name
			out.late = out.late || len(find(c.from.items, "", name)) == 0 && slices.ContainsFunc(c.block.outputs, func(other *output) bool {
				return other.late && other.named && strings.EqualFold(other.name, name)
			})
		}
		return true
	})
	return out.late
}

// keyAt returns where an expression is among the keys, or -1.
func (g *grouping) keyAt(e *expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key *expr.Expr) bool { return expr.Equal(key, e) })
}

// key is keyAt, and adds the key if it is new.
func (g *grouping) key(e *expr.Expr) int {
	at := g.keyAt(e)
	if at < 0 {
		at, g.keys = len(g.keys), append(g.keys, e)
	}
	return at
}

func product(left, right [][]int) (sets [][]int) {
	for _, l := range left {
		for _, r := range right {
			sets = append(sets, slices.Concat(l, r))
		}
	}
	return sets
}

func (c context) groupingSets(element *sql.Grouping) (sets [][]int, err error) {
	if element.Kind == sql.GroupKeys {
		set := []int{}
		for _, key := range element.Keys {
			e, err := c.keyExpr(key)
			if err != nil {
				return nil, err
			}
			set = append(set, c.block.key(e))
		}
		return [][]int{set}, nil
	}
	if element.Kind != sql.GroupSets {
		sets = [][]int{nil}
	}
	for _, part := range element.Items {
		parts, err := c.groupingSets(part)
		switch {
		case err != nil:
			return nil, err
		case len(sets) > maxGroupingSets:
		case element.Kind == sql.GroupRollup:
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], parts[0]))
		case element.Kind == sql.GroupCube:
			sets = product(sets, [][]int{parts[0], nil})
		default:
			sets = append(sets, parts...)
		}
	}
	return sets, nil
}

// keyExpr binds a key of GROUP BY, ORDER BY or DISTINCT ON, in which a number
// stands for a select item.
func (c context) keyExpr(key sql.Expr) (*expr.Expr, error) {
	l, ok := key.(*sql.Literal)
	if !ok || l.Kind != sql.Integer {
		return c.expr(key)
	}
	e, err := literal(l)
	if err != nil {
		return nil, err
	}
	n, _ := e.Value.(int64)
	if n < 1 || n > int64(len(c.block.outputs)) {
		return nil, sql.Errorf(l, "there is no select item %s: they are numbered from 1 to %d", l.Text, len(c.block.outputs))
	}
	return c.output(c.block.outputs[n-1])
}

// grouping binds GROUPING(a, b): a bit for each key, set where it is rolled up.
func (c context) grouping(call *sql.Call) (*expr.Expr, error) {
	if c.clause != "" || !c.block.given || len(call.Args) == 0 || len(call.Args) > 62 || !call.Plain() {
		return nil, sql.Errorf(call, "%s takes keys of GROUP BY, and stands where an aggregate may", call.Name)
	}
	g := &c.block.grouping
	bits := make([]any, len(g.sets))
	for i := range bits {
		bits[i] = int64(0)
	}
	for _, arg := range call.Args {
		e, err := c.expr(arg)
		if err != nil {
			return nil, err
		}
		key := g.keyAt(e)
		if key < 0 {
			return nil, sql.Errorf(arg, "this is not a key of GROUP BY")
		}
		for i, set := range g.sets {
			if bits[i] = 2 * bits[i].(int64); !slices.Contains(set, key) {
				bits[i] = bits[i].(int64) + 1
			}
		}
	}
	if g.set == nil {
		return expr.Const(batch.Int.Type(), bits[0]), nil
	}
	return c.call("index", expr.Const(batch.ArrayOf(batch.Int.Type()), bits), g.set), nil
}

// group adds the aggregation of a block to its plan. fit turns an expression over
// the rows into one over the groups, and sets *fault if it cannot.
func (c context) group(in *Node, fault *error) (_ *Node, fit func(*expr.Expr) *expr.Expr) {
	k := c.block
	g := &Aggregate{}
	keys, global := slices.Clone(k.keys), c.readsGlobal(in)
	rows := in
	if k.set != nil && !global {
		in = c.repeatForSets(c.finestGroups(in, keys), keys)
	}
	in, keyCols := c.summaryInputs(in, keys)
	for i, col := range keyCols {
		if col != nil {
			keys[i], g.Keys = col, append(g.Keys, col)
		}
	}
	for _, s := range k.summaries {
		g.Calls = append(g.Calls, s.Summary)
	}
	if k.set != nil {
		g.Keys = append(g.Keys, k.set)
	}
	for i, set := range k.sets {
		if len(set) == 0 {
			g.Totals = append(g.Totals, int64(i+1))
		}
	}
	out := newNode(g, in)
	if global {
		out.In[0], *fault = c.split(g, in, keyCols)
	} else if estimated, err := c.estimate(out); err != nil {
		*fault = err
	} else {
		out = estimated
	}
	return out, func(e *expr.Expr) *expr.Expr {
		return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
			if at := k.keyAt(e); at >= 0 && (e.Op != expr.OpConst || e == k.keys[at]) {
				return keys[at]
			}
			if e.Op == expr.OpColumn && rows.Position(e) >= 0 && out.Position(e) < 0 && *fault == nil {
				*fault = k.ungrouped(e)
			}
			return nil
		})
	}
}

// summaryInputs computes the keys, and sets the columns that the block's calls read. It returns
// the column of each key, or nil for one that is the same for a whole refresh, such as window_end.
func (c context) summaryInputs(in *Node, keys []*expr.Expr) (*Node, []Col) {
	inputs := slices.Clone(keys)
	for i, key := range keys {
		if len(columnsOf(key)) == 0 {
			inputs[i] = nil
		}
	}
	for _, s := range c.block.summaries {
		inputs = append(append(inputs, s.args...), s.filter)
	}
	in, cols := c.compute(in, inputs...)
	rest := cols[len(keys):]
	for _, s := range c.block.summaries {
		s.Inputs, s.Filter, rest = rest[:len(s.args)], rest[len(s.args)], rest[len(s.args)+1:]
	}
	return in, cols[:len(keys)]
}

func (k *block) ungrouped(col Col) error {
	var at sql.Node = k.syntax
	if mention := k.mentions[col]; mention != nil {
		at = mention
	}
	return sql.Errorf(at, "%s is neither a key of GROUP BY nor inside an aggregate", col.Name).
		Hintf("add it to GROUP BY, or use any_value(%s)", sql.QuoteName(col.Name))
}

// groupBySession lets the select list and the later clauses use the keys of a session
// window, which have one value in each refresh, without their being grouped.
func (c context) groupBySession(later []*expr.Expr) {
	k := c.block
	for _, out := range k.outputs {
		later = append(later, out.expr)
	}
	for _, w := range c.from.windows {
		for _, key := range w.perExprs {
			used := slices.ContainsFunc(later, func(user *expr.Expr) bool {
				found := false
				expr.Walk(user, func(e *expr.Expr) { found = found || expr.Equal(e, key) })
				return found
			})
			if w.Gap == 0 || !used || k.keyAt(key) >= 0 {
				continue
			}
			at := k.key(key)
			for i := range k.sets {
				k.sets[i] = append(k.sets[i], at)
			}
		}
	}
}
