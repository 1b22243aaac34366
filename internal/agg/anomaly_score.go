package agg

import (
	"cmp"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

func anomalyScore() *LearnerFunction {
	return &LearnerFunction{
		Function: Function{
			Name: "anomaly_score", Args: 1, Params: []string{"history", "trees", "seed"},
			Usage: "anomaly_score(ROW(...), history => 250, trees => 25, seed => 0, model => m) OVER (...)",
			Doc:   "How unlike the rows before a row is, from 0 to 1; a typical one scores 0.5.",
		},
		family: "anomaly_score",
		bind: func(c Call, _ batch.Type, f features) (*Learner, error) {
			history, historyErr := c.size("history", 250, learn.MaxWindow)
			trees, treesErr := c.size("trees", 25, learn.MaxTrees)
			seed, seedErr := c.seed()
			return &Learner{Type: batch.Float.Type(), Why: "in which every feature is NULL, NaN or infinite",
				New: func() Model { return anomalies{learn.NewHalfSpace(len(f.fields), trees, history, seed), &f} },
			}, cmp.Or(historyErr, treesErr, seedErr)
		},
	}
}

type anomalies struct {
	*learn.HalfSpace
	*features
}

func (m anomalies) Run(d *Desk, args []*batch.Vector, rows []int32, _ batch.Workers) (leftOut int) {
	in := &d.columns
	in.Numbers, in.Categories = m.pick(in.Numbers, args[0], m.numbers), m.pick(in.Categories, args[0], m.categories)
	for some := range slices.Chunk(rows, batch.Size) {
		d.points.FillWithCategories(&d.sheet, in, some)
		out := d.blank(batch.Float.Type(), len(some))
		for i := range some {
			var known bool
			if x, whole := d.points.Row(i); whole || slices.ContainsFunc(x, func(v float64) bool { return !math.IsNaN(v) }) {
				out.Floats[i], known = m.Score(x)
			} else {
				leftOut++
			}
			if !known {
				out.SetNull(i)
			}
		}
		d.hand(some)
	}
	return leftOut
}
