package agg

import (
	"cmp"
	"context"
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func histogram() *Function {
	return &Function{
		Name: "histogram", Usage: "histogram(x, buckets => n, method => 'equi_width' | 'equi_depth' | 'v_optimal')",
		Doc:  "How numbers are spread, as at most n rows of `low, high, count`.",
		Args: 1, Params: []string{"buckets", "method"}, Reading: []string{"buckets", "method"},
		Bind: bindHistogram,
		Examples: func() []Call {
			three := callOn(batch.Float).withNumber("buckets", 3)
			return []Call{three.withMethod("v_optimal"), three.withMethod("equi_depth"), three}
		},
	}
}

func bindHistogram(c Call) (*Aggregate, error) {
	args, typeErr := doubles("histogram", c.Args)
	buckets, sizeErr := c.size("buckets", 10, 1000)
	method, methodErr := c.OneOf("method", "equi_width", "equi_depth", "v_optimal")
	divide, bins := sketch.Distribution.EquiWidth, max(4096, 32*buckets)
	switch method {
	case "equi_depth":
		divide = sketch.Distribution.EquiDepth
	case "v_optimal": // its time goes with the square of the bins
		divide, bins = sketch.Distribution.VOptimal, max(1024, 2*buckets)
	}
	if stored, given := c.Params["bins"].Value.(float64); given {
		bins = int(stored)
	}
	columns := []batch.Field{{Name: "low", Type: batch.Float.Type()}, {Name: "high", Type: batch.Float.Type()}, {Name: "count", Type: batch.Int.Type()}}
	return &Aggregate{Args: args, Columns: columns, Approximate: true, Implied: implying("bins", float64(bins)),
		New: func() State {
			return histograms{newBinned(sketch.NewBins(bins)), buckets, c.Args[0].Kind == batch.Int, divide, batch.New(batch.Types(columns))}
		}}, cmp.Or(typeErr, sizeErr, methodErr)
}

type histograms struct {
	*binned
	buckets int
	whole   bool // the numbers are integers
	divide  func(sketch.Distribution, int) []sketch.Bin
	rows    *batch.Batch
}

func (s histograms) Add(slots []int32, args []*batch.Vector) error {
	if err := checkFinite("histogram", args[0]); err != nil {
		return err
	}
	return s.binned.Add(slots, args)
}

func checkFinite(name string, v *batch.Vector) error {
	for i, x := range v.Floats {
		if !(math.Abs(x) <= math.MaxFloat64) && !v.IsNull(i) {
			return errNotFinite(name, x)
		}
	}
	return nil
}

func (s histograms) Rows(ctx context.Context, slot int32, _ batch.Workers, emit func(int, *batch.Batch) error) error {
	if err := cmp.Or(s.settle(slot), ctx.Err()); err != nil {
		return err
	}
	d := s.read(slot).Distribution()
	if len(d) == 0 {
		return nil
	}
	if s.whole {
		d.AmongIntegers()
	}
	buckets, cols := s.divide(d, s.buckets), s.rows.Cols
	s.rows.Len = len(buckets)
	resetAll(len(buckets), cols...)
	for i, b := range buckets {
		cols[0].Floats[i], cols[1].Floats[i], cols[2].Ints[i] = b.Low, b.High, b.Count
	}
	return emit(0, s.rows)
}
