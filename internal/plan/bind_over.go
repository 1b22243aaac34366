package plan

import (
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// analyticNames returns the functions that need an OVER clause.
func analyticNames() []string { return nil }

func (c context) analytic(call *sql.Call) (*expr.Expr, error) {
	return nil, sql.Errorf(call.Over, "OVER is not supported")
}

// firstOfEach returns the first row, in the given order, for each value of keys.
func (c context) firstOfEach(in *Node, keys []Col, by Ordering) (*Node, error) {
	return nil, sql.Errorf(c.block.syntax.DistinctOn[0], "DISTINCT ON is not supported")
}
