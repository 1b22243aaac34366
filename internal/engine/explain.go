package engine

import (
	"context"
	"strings"

	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func (s *Session) explain(st *sql.Explain, out Output) error {
	if st.Analyze {
		return sql.Errorf(st, "EXPLAIN ANALYZE is not supported")
	}
	planned, err := s.newQuery(context.Background(), st.Query).plan()
	if err != nil {
		return err
	}
	var rows [][]any
	var add func(n *plan.Node, depth int)
	add = func(n *plan.Node, depth int) {
		if c, ok := n.Op.(*plan.Compute); !ok || len(c.Defs) > 0 {
			rows = append(rows, []any{strings.Repeat("  ", depth) + n.Op.String(), n.Flow.Mode.String()})
			depth++
		}
		for _, in := range n.In {
			add(in, depth)
		}
	}
	add(planned.Root, 0)
	return s.answer(out, []string{"plan", "sends"}, rows)
}

func (s *Session) describe(st *sql.Describe, out Output) error {
	planned, err := s.newQuery(context.Background(), st.Query).plan()
	if err != nil {
		return err
	}
	var rows [][]any
	for _, f := range planned.Fields {
		rows = append(rows, []any{f.Name, f.Type.String()})
	}
	return s.answer(out, []string{"column_name", "column_type"}, rows)
}
