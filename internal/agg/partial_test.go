package agg

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// statesOf returns the result of Partial(a) for each list of rows.
func statesOf(tb testing.TB, a *Aggregate, lists ...[][]any) []*batch.Vector {
	state, out := grown(Partial(a), len(lists)), batch.NewVector(batch.Bytes.Type())
	for slot, rows := range lists {
		must(tb, state.Add(repeat(nil, int32(slot), len(rows)), batchtest.Columns(a.Args, rows)))
	}
	must(tb, state.(Scalar).Result(out, batch.Iota(nil, 0, len(lists))))
	return []*batch.Vector{out}
}

func TestFinalOfPartialsEqualsTheWhole(t *testing.T) {
	eachSubject(t, func(s *subject) {
		parts := [][][]any{s.rows(15), s.rows(15), nil, s.rows(15)}
		final := grown(Final(s.Aggregate), 1)
		final.Grow(3)
		must(s, final.Add([]int32{0, 2, 0, 0}, statesOf(s, s.Aggregate, parts...)))
		must(s, final.Add([]int32{1}, batchtest.Columns(Final(s.Aggregate).Args, [][]any{{nil}})))
		final.Grow(5) // onto what were spare slots
		s.check(final, slices.Concat(parts[0], parts[3]), nil, parts[1], nil, nil)
		if _, retracts := final.(Retracter); retracts {
			s.Fatal("Final offers to retract states")
		}
	})
}

func TestStatesRollUp(t *testing.T) {
	eachSubject(t, func(s *subject) {
		parts := [][][]any{s.rows(10), s.rows(10), s.rows(10)}
		middle, rolled := grown(Partial(Final(s.Aggregate)), 2), batch.NewVector(batch.Bytes.Type())
		must(s, middle.Add([]int32{0, 0, 1}, statesOf(s, s.Aggregate, parts...)))
		must(s, middle.(Scalar).Result(rolled, []int32{0, 1}))
		final := grown(Final(s.Aggregate), 1)
		must(s, final.Add([]int32{0, 0}, []*batch.Vector{rolled}))
		s.check(final, slices.Concat(parts...))
	})
}

func TestResumedTakesRowsAndStates(t *testing.T) {
	eachSubject(t, func(s *subject) {
		before, stored, after := s.rows(10), s.rows(10), s.rows(10)
		var mixed [][]any
		for _, row := range slices.Concat(before, after) {
			mixed = append(mixed, append(slices.Clone(row), nil))
		}
		state := append(make([]any, len(s.Args)), string(statesOf(s, s.Aggregate, stored)[0].Text(0)))
		mixed = slices.Insert(mixed, len(before), state)
		a := Resumed(s.Aggregate)
		resumed := grown(a, 1)
		must(s, resumed.Add(make([]int32, len(mixed)), batchtest.Columns(a.Args, mixed)))
		s.check(resumed, slices.Concat(before, stored, after))
	})
}

func TestFinalCanRetractStates(t *testing.T) {
	eachSubject(t, func(s *subject) {
		if s.call.Signed {
			return
		}
		a, err := Resolve(Fixed(count(), Final(s.Aggregate)), Call{Args: Final(s.Aggregate).Args, Signed: true})
		must(s, err)
		parts := [][][]any{s.rows(10), s.rows(10)}
		states, final := statesOf(s, s.Aggregate, parts...), grown(a, 1)
		must(s, final.(Retracter).AddSigned([]int32{0, 0}, states, []int64{1, 1}))
		must(s, final.(Retracter).AddSigned([]int32{0, 0}, states, []int64{-1, 0}))
		s.check(final, parts[1])
	})
}

func TestFinalRefusesOtherBytes(t *testing.T) {
	a := resolve(t, "sum", callOn(batch.Int))
	good := string(statesOf(t, a, [][]any{{int64(1)}})[0].Text(0))
	for _, bad := range []string{"", good[1:], good + "x"} {
		err := grown(Final(a), 1).Add([]int32{0}, batchtest.Columns(Final(a).Args, [][]any{{bad}}))
		if !errors.Is(err, batch.ErrCorrupt) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

// Whenever one example is said to answer another, it gives what that call gives on the rows.
func TestAnswersAreThoseOfTheRows(t *testing.T) {
	var uses []Use
	for _, f := range Functions() {
		for _, c := range f.Examples() {
			uses = append(uses, Use{f, c})
		}
	}
	for i, stored := range uses {
		for j, asked := range uses {
			a, err := Answer(stored, asked)
			if i == j {
				must(t, err)
			}
			if err != nil {
				continue
			}
			stored.Call.Sliding = false
			s := &subject{t, a, asked.Call, a, batchtest.New(uint64(i))}
			rows, final := s.draw(20), grown(Final(a), 1)
			must(t, final.Add([]int32{0}, statesOf(t, resolve(t, stored.Name, stored.Call), rows)))
			s.check(final, rows)
		}
	}
}

func TestWhatAStoredCallAnswers(t *testing.T) {
	use := func(name string, c Call, params ...any) Use {
		c.Params = maps.Clone(miningExamples([]batch.Kind{batch.Text}, nil, params...)[0].Params)
		return Use{Lookup(name), c}
	}
	x, basket := callOn(batch.Int), Call{Args: []batch.Type{batch.ArrayOf(batch.Text.Type())}}
	items := use("frequent_items", x, "top", 10.0, "method", "space_saving")
	sets := use("frequent_itemsets", basket, "support", 0.1, "error", 0.01, "max_size", 3.0)
	for i, c := range []struct {
		stored, asked Use
		refusal       string
	}{
		{use("avg", x), use("sum", x), ""},
		{use("var_pop", x), use("stddev", x), ""},
		{use("min", x), use("max", x), "another function"},
		{use("approx_quantile", x, "p", 0.5), use("approx_quantile", x, "p", 0.99, "error", 0.05), ""},
		{use("approx_quantile", x, "p", 0.5), use("approx_quantile", x, "p", 0.5, "error", 0.0001), "not built with this error"},
		{use("histogram", x, "buckets", 500.0), use("histogram", x, "method", "equi_depth"), ""},
		{items, use("frequent_items", x, "top", 3.0), ""},
		{items, use("frequent_items", x, "support", 0.2), ""},
		{items, use("frequent_items", x, "top", 5000.0), "too small"},
		{items, use("frequent_items", x, "top", 3.0, "method", "lossy"), "not built with this method"},
		{sets, use("frequent_itemsets", basket, "top", 5.0, "max_size", 2.0, "kind", "closed"), ""},
		{sets, use("frequent_itemsets", basket, "support", 0.2), "max_size"},
		{sets, use("frequent_itemsets", basket, "support", 0.001, "max_size", 3.0), "error must be below support"},
	} {
		a, err := Answer(c.stored, c.asked)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("case %d: %v, want %q", i, err, c.refusal)
		}
		if err == nil {
			s := &subject{t, a, c.asked.Call, a, batchtest.New(1)}
			rows, final := s.draw(30), grown(Final(a), 1)
			must(t, final.Add([]int32{0}, statesOf(t, resolve(t, c.stored.Name, c.stored.Call), rows)))
			s.check(final, rows)
		}
	}
}
