package agg

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
	"github.com/riffledb/riffle/internal/sketch"
)

// subject is one example of one function, with some of DISTINCT, ORDER BY and retraction.
type subject struct {
	*testing.T
	*Aggregate
	call   Call
	plain  *Aggregate // the example with none of them
	random *batchtest.Source
}

// eachSubject checks a law on every form of every example of every function.
func eachSubject(t *testing.T, law func(s *subject)) {
	for _, f := range Functions() {
		for i, example := range f.Examples() {
			for form := range 8 {
				c := example
				c.Distinct, c.Signed = form&1 != 0, form&2 != 0
				if c.Distinct && len(c.Args) == 0 {
					continue
				}
				if form&4 != 0 {
					c.Args = append(slices.Clone(c.Args), batch.Int.Type())
					c.Order = []batch.Order{{Desc: i%2 == 0, NullsFirst: form&1 != 0}}
				}
				name := fmt.Sprintf("%s%v,distinct=%t,order=%t,signed=%t", f.Name, example.Args, c.Distinct, c.Order != nil, c.Signed)
				t.Run(name, func(t *testing.T) {
					law(&subject{t, resolve(t, f.Name, c), c, resolve(t, f.Name, example), batchtest.New(uint64(8*i + form))})
				})
			}
		}
	}
}

func resolve(tb testing.TB, name string, c Call) *Aggregate {
	tb.Helper()
	a, err := Resolve(Lookup(name), c)
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func grown(a *Aggregate, slots int) State {
	state := a.New()
	state.Grow(slots)
	return state
}

type oneWorker struct{}

func (oneWorker) Count() int         { return 1 }
func (oneWorker) Run(work func(int)) { work(0) }

// results returns the value of each slot; that of a Table is a list of rows.
func results(a *Aggregate, state State, slots ...int32) ([]any, error) {
	if a.Columns == nil {
		out := batch.NewVector(a.Type)
		if err := state.(Scalar).Result(out, slots); err != nil {
			return nil, err
		}
		return batchtest.ValuesOf(out), nil
	}
	var tables []any
	for _, slot := range slots {
		rows := []any{}
		err := state.(Table).Rows(context.Background(), slot, oneWorker{}, func(_ int, b *batch.Batch) error {
			for i := range b.Len {
				rows = append(rows, batchtest.RowOf(b.Cols, i))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		tables = append(tables, rows)
	}
	return tables, nil
}

// alike reports whether two values are the same, numbers to rounding.
func alike(a, b any) bool {
	switch a := a.(type) {
	case float64:
		b, ok := b.(float64)
		return ok && (batch.CompareFloats(a, b) == 0 || math.Abs(a-b) <= 1e-9*max(1, min(math.Abs(a), math.Abs(b))))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, alike)
	}
	return a == b
}

// rows returns up to n random rows, which now and then hold no NULL.
func (s *subject) rows(n int) [][]any {
	s.random.Nulls = s.random.IntN(3) > 0
	return s.draw(s.random.IntN(n + 1))
}

func (s *subject) draw(n int) [][]any { return drawRows(s.Aggregate, s.random, n) }

// drawRows returns n random rows. A function from BYTEA to BYTEA is given sketches.
func drawRows(a *Aggregate, random *batchtest.Source, n int) [][]any {
	rows := random.Rows(a.Args, n)
	for _, row := range rows {
		if a.Type.Kind == batch.Bytes && a.Args[0].Kind == batch.Bytes && row[0] != nil {
			q, _ := sketch.NewQuantiles(0.01)
			q.Add(float64(len(row[0].(string))))
			row[0] = string(q.AppendTo(nil))
		}
	}
	return rows
}

func (s *subject) add(state State, slot int32, rows [][]any) {
	s.Helper()
	must(s, state.Add(repeat(nil, slot, len(rows)), batchtest.Columns(s.Args, rows)))
}

func (s *subject) addSigned(state State, slot int32, rows [][]any, diff int64) {
	s.Helper()
	diffs := slices.Repeat([]int64{diff}, len(rows))
	must(s, state.(Retracter).AddSigned(repeat(nil, slot, len(rows)), batchtest.Columns(s.Args, rows), diffs))
}

// filled returns a state whose first slots hold random rows, and those rows.
func (s *subject) filled(slots, spare int) (State, [][][]any) {
	state, held := grown(s.Aggregate, slots+spare), make([][][]any, slots+spare)
	for slot := range slots {
		held[slot] = s.rows(20)
		s.add(state, int32(slot), held[slot])
	}
	return state, held
}

func indexOf(rows [][]any, row []any) int {
	return slices.IndexFunc(rows, func(r []any) bool { return batchtest.Compare(r[:len(row)], row) == 0 })
}

// naive applies ORDER BY and DISTINCT by hand, and then the plain function to one row at a time.
func (s *subject) naive(rows [][]any) any {
	n := len(s.plain.Args)
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b []any) int {
		if !s.Ordered {
			return 0
		}
		return batchtest.CompareBy(s.call.Order, a[n:], b[n:])
	})
	state := grown(s.plain, 1)
	for i, row := range rows {
		if !s.call.Distinct || indexOf(rows, row[:n]) == i {
			must(s, state.Add([]int32{0}, batchtest.Columns(s.plain.Args, rows[i:i+1])))
		}
	}
	want, err := results(s.plain, state, 0)
	must(s, err)
	return want[0]
}

// check fails unless the result of each slot is that of the rows held there.
func (s *subject) check(state State, held ...[][]any) {
	s.Helper()
	got, err := results(s.Aggregate, state, batch.Iota(nil, 0, len(held))...)
	must(s, err)
	for slot, rows := range held {
		want := s.naive(rows)
		if s.Columns != nil { // the order of rows is not a law
			slices.SortFunc(want.([]any), batchtest.Compare)
			slices.SortFunc(got[slot].([]any), batchtest.Compare)
		}
		if !s.agree(got[slot], want) {
			s.Fatalf("slot %d gives %v, want %v, on %v", slot, got[slot], want, rows)
		}
	}
}

func encoded(state State, slot int32) []byte {
	var e batch.Encoder
	state.Encode(&e, slot)
	return e.Buf
}
