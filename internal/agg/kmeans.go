package agg

import (
	"cmp"
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

func kmeans() *Function {
	return &Function{
		Name: "kmeans", Usage: "kmeans(ROW(...), k => n, scale => false)",
		Doc:  "The k clusters of some points, the largest first, as rows of `cluster, center, count, radius`.",
		Args: 1, Params: []string{"k", "scale"}, Reading: []string{"k"},
		Bind: bindKMeans,
		Examples: func() []Call {
			three := pointsExample().withNumber("k", 3)
			return []Call{three.withFlag("scale"), three}
		},
	}
}

func bindKMeans(c Call) (*Aggregate, error) {
	a, typeErr := bindPoints("kmeans", c, field("cluster", batch.Int), batch.Field{Name: "center", Type: batch.ArrayOf(batch.Float.Type())},
		field("count", batch.Int), field("radius", batch.Float))
	k, kErr := c.size("k", 0, 1000)
	if kErr == nil && k == 0 {
		kErr = errors.New("kmeans needs the number of clusters, as in k => 5")
	}
	scale, scaleErr := c.flag("scale")
	size, _ := c.PositiveInt("micro_clusters", max(200, 10*k)) // given only by Answer
	size = max(size, 2*k)
	a.Approximate, a.Implied = true, implying("micro_clusters", float64(size))
	a.New = func() State {
		s := &clusterings{k: k, asked: size, scale: scale, columns: a.Columns}
		s.empty = learn.NewMicroClusters(len(fieldsOf(a.Args[0])), size, scale)
		return s
	}
	return a, cmp.Or(typeErr, kErr, scaleErr)
}

type clusterings struct {
	pointSummaries[learn.MicroClusters, *learn.MicroClusters]
	k       int
	asked   int // micro-clusters, before any Coarsen
	scale   bool
	columns []batch.Field
}

func (s *clusterings) Rows(ctx context.Context, slot int32, _ batch.Workers, emit func(int, *batch.Batch) error) error {
	if err := cmp.Or(s.settle(slot), ctx.Err()); err != nil {
		return err
	}
	var rows [][]any
	for i, c := range s.read(slot).KMeans(s.k, s.scale) {
		rows = append(rows, []any{int64(i + 1), arrayValue(c.Center), c.Count, c.Radius})
	}
	return emitRows(s.columns, rows, emit)
}
