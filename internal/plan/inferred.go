package plan

import (
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// takeWhole notes that the answer depends on all the items, so that a column which
// a source of theirs shows later would change it.
func takeWhole(items []item) {
	for _, it := range items {
		if it.among != nil {
			it.among.Whole = true
		}
	}
}

// isInferredOnce reports whether a source may have columns that its first records do not show.
func isInferredOnce(s connect.Source) bool { return s.Info().Partial }

// blameText adds to a mistake in the use of some arguments the reason that one of
// them is TEXT, if that is an odd value in its source. err may be nil.
func (c context) blameText(err error, args ...*expr.Expr) error {
	mistake, ok := errors.AsType[*sql.Error](err)
	if !ok || c.from.node == nil {
		return err
	}
	c.from.node.Walk(func(n *Node) {
		s, ok := n.Op.(*Scan)
		if !ok {
			return
		}
		source, ok := s.Source.(connect.Inferred)
		for i, col := range s.Cols {
			if ok && mistake.Hint == "" && col.Type.Kind == batch.Text && s.Fields[i] >= 0 && slices.Contains(args, col) {
				mistake.Hint = source.WhyText(s.Fields[i])
			}
		}
	})
	return err
}
