package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// matchSummary computes an aggregate in MEASURES, with a slot for each match.
type matchSummary struct {
	*plan.Term
	state   agg.Scalar
	running bool
	held    []*batch.Vector // the columns of the pool that it reads
	input   *batch.Batch    // those, and then the classifier if it reads that
	program *expr.Program   // the arguments, and then the filter if there is one
	args    *batch.Batch
	results *batch.Vector

	rows, variables, slots []int32 // what is to be added
	shown, read            []int32 // the rows of the result that are to be set, and from which slots
	active, each           []int32
}

func newMatchSummary(m *recognizer, t *plan.Term) *matchSummary {
	s := &matchSummary{Term: t, state: t.Summary.New().(agg.Scalar), running: m.Rows != sql.OneRow && !t.Final,
		args: batch.New(plan.Types(t.Args)), results: batch.NewVector(t.Result.Type)}
	exprs := slices.Clone(t.Args)
	if t.Filter != nil {
		exprs = append(exprs, t.Filter)
	}
	cols := slices.DeleteFunc(append(slices.Clone(m.in.Cols), m.Classifier), func(col plan.Col) bool { return !reads(exprs, col) })
	s.input, s.program = batch.New(plan.Types(cols)), expr.Compile(exprs, (&plan.Node{Cols: cols}).Layout())
	s.held = m.columns(slices.DeleteFunc(cols, func(col plan.Col) bool { return col == m.Classifier })...)
	return s
}

// fill makes out the term's value for each row of the result.
func (s *matchSummary) fill(out *batch.Vector, r *matchResult) (err error) {
	out.Reset(0)
	out.Grow(len(r.own))
	s.state.Grow(len(r.spans))
	s.active = s.active[:0]
	for i, span := range r.spans {
		if slot := int32(i); s.running && span.from < span.to {
			s.active = append(s.active, slot)
		} else {
			for _, row := range r.members[span.from:span.to] {
				s.list(row, slot)
			}
			for shown := span.shownFrom; shown < span.shownTo; shown++ {
				s.shown, s.read = append(s.shown, shown), append(s.read, slot)
			}
		}
	}
	// A running result is read after each row, so all the matches take their n'th rows together.
	for n := int32(0); err == nil && len(s.active)+len(s.shown)+len(s.rows) > 0; n++ {
		for _, slot := range s.active {
			row := r.members[r.spans[slot].from+n]
			if s.list(row, slot); row.shown >= 0 {
				s.shown, s.read = append(s.shown, row.shown), append(s.read, slot)
			}
		}
		s.active = slices.DeleteFunc(s.active, func(slot int32) bool { return r.spans[slot].from+n+1 == r.spans[slot].to })
		if err = s.work(out, r.names); err == nil && n%1024 == 1023 {
			err = r.m.env.Memory.Check()
		}
	}
	s.each = batch.Iota(s.each, 0, len(r.spans))
	s.state.Clear(s.each)
	return err
}

func (s *matchSummary) list(row member, slot int32) {
	if s.Among.Has(int(row.variable)) {
		s.rows, s.variables, s.slots = append(s.rows, row.row), append(s.variables, row.variable), append(s.slots, slot)
	}
}

// work adds the rows that are listed, and then reads the results that are.
func (s *matchSummary) work(out, names *batch.Vector) (err error) {
	if len(s.rows) > 0 {
		err = s.add(names)
	}
	if len(s.shown) > 0 && err == nil {
		if err = s.state.Result(s.results, s.read); err == nil {
			s.each = batch.Iota(s.each, 0, len(s.read))
			out.Put(s.shown, s.results, s.each)
		}
	}
	s.rows, s.variables, s.slots, s.shown, s.read = s.rows[:0], s.variables[:0], s.slots[:0], s.shown[:0], s.read[:0]
	return err
}

func (s *matchSummary) add(names *batch.Vector) error {
	for i, col := range s.held {
		s.input.Cols[i].Gather(col, s.rows)
	}
	if s.input.Len = len(s.rows); len(s.input.Cols) > len(s.held) {
		s.input.Cols[len(s.held)].Gather(names, s.variables)
	}
	args, err := s.program.Eval(s.input)
	if err != nil {
		return err
	} else if s.Filter == nil {
		return s.state.Add(s.slots, args)
	}
	passes, kept := args[len(s.Args)], s.rows[:0]
	for i, slot := range s.slots {
		if passes.Ints[i] != 0 && !passes.IsNull(i) {
			s.slots[len(kept)] = slot
			kept = append(kept, int32(i))
		}
	}
	s.args.Gather(&batch.Batch{Cols: args}, kept)
	return s.state.Add(s.slots[:len(kept)], s.args.Cols)
}
