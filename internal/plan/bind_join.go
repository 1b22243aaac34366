package plan

import (
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

func (b *binder) join(j *sql.Join, outer *context) (*relation, error) {
	left, err := b.from(j.Left, outer)
	if err != nil {
		return nil, err
	}
	if isUnnest(j.Right) && j.Kind == sql.CrossJoin {
		return b.unnestFrom(j.Right.(*sql.Table), left, outer)
	}
	return nil, sql.Errorf(j.Right, "joins are not supported")
}

// where returns the rows of in that pass a WHERE condition, which may be nil.
func (c context) where(in *Node, e sql.Expr) (*Node, error) {
	var steps []step
	cond, err := c.at("WHERE", &steps).condition(e)
	if err != nil {
		return nil, err
	}
	p := &pipeline{node: in, fit: func(e *expr.Expr) *expr.Expr { return e }}
	p.run(steps)
	p.filter(cond)
	return p.node, p.err
}

func (c context) subquery(s *sql.Subquery) (*expr.Expr, error) {
	return nil, sql.Errorf(s, "subqueries in expressions are not supported")
}
