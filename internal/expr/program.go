package expr

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Program evaluates some expressions. It belongs to one thread.
type Program struct {
	root    scope
	outputs []*node
	results []*batch.Vector
}

// Compile prepares exprs for batches that have column layout[i] at position i.
func Compile(exprs []*Expr, layout []int) *Program {
	p := &Program{root: scope{layout: layout}, results: make([]*batch.Vector, len(exprs))}
	for _, e := range exprs {
		p.outputs = append(p.outputs, p.root.compile(e))
	}
	return p
}

// Eval returns the value of each expression for the rows of b. The results are
// read-only, may share b's storage, and are valid until the next Eval.
func (p *Program) Eval(b *batch.Batch) ([]*batch.Vector, error) {
	p.root.start(b)
	for i, n := range p.outputs {
		var err error
		if p.results[i], err = n.eval(); err != nil {
			return nil, err
		}
	}
	return p.results, nil
}

// scope is a set of rows and the expressions that are computed for all of them.
// The root has a whole batch. A branch of a CASE has those rows of its parent
// that chose it, which is why the others cannot make it fail.
type scope struct {
	parent *scope
	rows   []int32 // of the parent, ascending
	n      int
	round  uint64 // counts the times that the rows changed
	nodes  []*node

	layout []int // of the root
	input  *batch.Batch
}

type evaluator func() (*batch.Vector, error)

// node is an expression in a scope. It is computed at most once a round.
type node struct {
	expr   *Expr
	scope  *scope
	run    evaluator
	round  uint64
	result *batch.Vector
}

func (s *scope) start(b *batch.Batch) {
	s.input, s.n = b, b.Len
	s.round++
}

func (n *node) eval() (*batch.Vector, error) {
	if n.round != n.scope.round {
		v, err := n.run()
		if err != nil {
			return nil, err
		}
		n.result, n.round = v, n.scope.round
	}
	return n.result, nil
}

func (s *scope) find(e *Expr) *node {
	for _, n := range s.nodes {
		if Equal(n.expr, e) {
			return n
		}
	}
	return nil
}

// inherits reports whether an enclosing scope has e already.
func (s *scope) inherits(e *Expr) bool {
	p := s.parent
	return p != nil && (e.Op == OpColumn || p.find(e) != nil || p.inherits(e))
}

func (s *scope) compile(e *Expr) *node {
	if n := s.find(e); n != nil {
		return n
	}
	n := &node{expr: e, scope: s}
	switch {
	case e.Op == OpConst:
		n.run = s.constant(e)
	case e.Op == OpVar:
		n.run = s.variable(e)
	case s.inherits(e):
		n.run = s.narrowed(s.parent.compile(e))
	case e.Op == OpColumn:
		n.run = s.column(e)
	case e.kernel.lazy != nil:
		n.run = e.kernel.lazy(s, e)
	default:
		n.run = s.call(joinRoutes(e))
	}
	s.nodes = append(s.nodes, n)
	return n
}

func (s *scope) column(e *Expr) evaluator {
	at := slices.Index(s.layout, e.ID)
	return func() (*batch.Vector, error) {
		if at < 0 {
			return nil, fmt.Errorf("internal error: column %s (#%d) is not among %v", e.Name, e.ID, s.layout)
		}
		return s.input.Cols[at], nil
	}
}

// constant repeats the value once, for the longest batch so far, and slices that.
func (s *scope) constant(e *Expr) evaluator {
	repeated, out := batch.NewVector(e.Type), batch.NewVector(e.Type)
	return func() (*batch.Vector, error) {
		if out.Len() != s.n {
			if have := repeated.Len(); have < s.n {
				repeated.Gather(batch.VectorOf(e.Type, e.Value), make([]int32, max(s.n, min(2*have, batch.Size))))
			}
			out.Slice(repeated, 0, s.n)
		}
		return out, nil
	}
}

func (s *scope) variable(e *Expr) evaluator {
	out := batch.NewVector(e.Type)
	return func() (*batch.Vector, error) {
		if v, ok := e.Value.(*batch.Vector); ok {
			out.Gather(v, make([]int32, s.n))
			return out, nil
		}
		out.Reset(s.n)
		fill(out.Ints, *e.Var)
		return out, nil
	}
}

func fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}

// narrowed takes this scope's rows from a node of its parent.
func (s *scope) narrowed(from *node) evaluator {
	out := batch.NewVector(from.expr.Type)
	return func() (*batch.Vector, error) {
		v, err := from.eval()
		if err != nil || s.n == s.parent.n {
			return v, err
		}
		out.Gather(v, s.rows)
		return out, nil
	}
}

func (s *scope) call(e *Expr) evaluator {
	k, exprs := e.kernel, e.Args
	if k.first {
		exprs = exprs[:1]
	}
	args := make([]*node, len(exprs))
	for i, a := range exprs {
		args[i] = s.compile(a)
	}
	c := &call{name: e.Name, args: make([]*batch.Vector, len(args)), out: batch.NewVector(e.Type), clock: clockOf(k.zone)}
	return func() (*batch.Vector, error) {
		blank(c.out, s.n)
		if s.n == 0 {
			return c.out, nil
		}
		for i, a := range args {
			v, err := a.eval()
			if err != nil {
				return nil, err
			}
			if c.args[i] = v; !k.nulls {
				addNulls(c.out, v.Nulls)
			}
		}
		c.n, c.i, c.err = s.n, -1, nil
		k.run(c)
		return c.out, c.err
	}
}

// blank gives v n rows that are valid even if they are never set.
func blank(v *batch.Vector, n int) {
	if v.Type.Kind.Layout() <= batch.InFloats {
		v.Reset(n)
		return
	}
	v.Reset(0)
	v.Grow(n)
}

func addNulls(v *batch.Vector, nulls []bool) {
	if len(v.Nulls) == 0 {
		v.Nulls = append(v.Nulls, nulls...)
		return
	}
	for i, null := range nulls {
		if null {
			v.Nulls[i] = true
		}
	}
}

// branch is an expression that is needed for only some rows of a scope.
type branch struct {
	node  *node
	scope *scope // nil if node is computed for every row anyway
	dense []int32
}

func (s *scope) branch(e *Expr) *branch {
	if isCheap(e) || s.find(e) != nil {
		return &branch{node: s.compile(e)}
	}
	inner := &scope{parent: s}
	return &branch{node: inner.compile(e), scope: inner}
}

// eval computes the branch for these ascending rows, of which there must be
// some. The value for rows[i] is at row at[i] of v.
func (b *branch) eval(rows []int32) (v *batch.Vector, at []int32, err error) {
	at = rows
	if s := b.scope; s != nil {
		s.rows, s.n = rows, len(rows)
		s.round++
		at = firstRows(&b.dense, len(rows))
	}
	v, err = b.node.eval()
	return v, at, err
}

// firstRows returns 0, 1, ..., n-1, which it keeps in *cache and is read-only.
func firstRows(cache *[]int32, n int) []int32 {
	if len(*cache) < n {
		*cache = batch.Iota(*cache, 0, n)
	}
	return (*cache)[:n]
}
