package agg

import (
	"cmp"
	"context"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

func pca() *Function {
	return &Function{
		Name: "pca", Usage: "pca(ROW(...), components => n, scale => false)",
		Doc:  "The first n principal components of some points, as rows of `component, variance, share, loadings`.",
		Args: 1, Params: []string{"components", "scale"}, Reading: []string{"components", "scale"},
		Bind:     bindPCA,
		Examples: func() []Call { return []Call{pointsExample()} },
	}
}

func bindPCA(c Call) (*Aggregate, error) {
	a, typeErr := bindPoints("pca", c, field("component", batch.Int), field("variance", batch.Float), field("share", batch.Float),
		batch.Field{Name: "loadings", Type: batch.ArrayOf(batch.Float.Type())})
	width := len(fieldsOf(c.Args[0]))
	count, countErr := c.size("components", width, width)
	scale, scaleErr := c.flag("scale")
	a.New = func() State {
		s := &components{count: count, scale: scale, columns: a.Columns}
		s.empty = learn.NewMoments(width)
		return s
	}
	return a, cmp.Or(typeErr, countErr, scaleErr)
}

type components struct {
	pointSummaries[learn.Moments, *learn.Moments]
	count   int
	scale   bool
	columns []batch.Field
}

func (s *components) Rows(ctx context.Context, slot int32, _ batch.Workers, emit func(int, *batch.Batch) error) error {
	if err := cmp.Or(s.settle(slot), ctx.Err()); err != nil {
		return err
	}
	all, err := s.read(slot).Components(s.scale)
	if err != nil {
		return err
	}
	var rows [][]any
	for i, c := range all[:min(s.count, len(all))] {
		rows = append(rows, []any{int64(i + 1), c.Variance, c.Share, arrayValue(c.Loadings)})
	}
	return emitRows(s.columns, rows, emit)
}
