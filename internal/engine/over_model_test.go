package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// The columns of the table that OVER is tested on. All but id may be NULL.
const (
	overID = iota
	overK
	overX
	overT
)

func overFields() []batch.Field {
	whole := batch.Int.Type()
	return []batch.Field{{Name: "id", Type: whole}, {Name: "k", Type: whole}, {Name: "x", Type: whole}, {Name: "t", Type: batch.Timestamp.Type()}}
}

// randomOverRows returns rows in time order or, if shuffled, in none and with some times NULL.
func randomOverRows(r *rand.Rand, n int, shuffled bool) (rows [][]any) {
	orNull := func(x int) any {
		if r.IntN(6) == 0 {
			return nil
		}
		return int64(x)
	}
	keys, second := 1+r.IntN(5), 0
	for id := range n {
		second += r.IntN(3) * r.IntN(3)
		row := []any{int64(id), orNull(r.IntN(keys)), orNull(r.IntN(12) - 3), int64(second) * batch.Second}
		if shuffled {
			row[overT] = orNull(r.IntN(n) * int(batch.Second))
		}
		rows = append(rows, row)
	}
	return rows
}

// overCall is a call with OVER, which can be written as SQL or worked out naively.
type overCall struct {
	function    string // with %d for n
	n           int
	ignoreNulls bool
	keys, by    []int
	orders      []batch.Order
	unit        string // ROWS, RANGE, or none for the default frame
	from, to    int    // signed offsets
}

const unbounded = 1000

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomOverCall returns a call with the given ordering. With total, its result must not
// depend on the order of the rows that tie.
func randomOverCall(r *rand.Rand, by []int, orders []batch.Order, total bool) overCall {
	c := overCall{n: 1 + r.IntN(3), by: by, orders: orders, keys: oneOf(r, nil, []int{overK}, []int{overK}, []int{overK, overX})}
	c.function = oneOf(r, "rank()", "dense_rank()", "percent_rank()", "cume_dist()",
		"sum(x)", "min(x)", "count(*)", "count(DISTINCT x)", "sum(x) FILTER (WHERE id %% 2 = 0)")
	if c.unit = oneOf(r, "", "RANGE", "RANGE"); !total || slices.Contains(by, overID) {
		c.function = oneOf(r, c.function, c.function, oneOf(r, "row_number()", "ntile(%d)", "lag(x, %d)", "lead(x, %d, id)", "array_agg(x)"),
			oneOf(r, "first_value(x)", "last_value(x)", "nth_value(x, %d)"))
		c.unit = oneOf(r, c.unit, "ROWS")
	}
	c.ignoreNulls = r.IntN(2) == 0 && (strings.Contains(c.function, "value") || c.function[0] == 'l')
	offsets := []int{0, 0}
	if c.unit == "ROWS" || len(by) == 1 {
		offsets = []int{r.IntN(12) - 8, r.IntN(8) - 4}
		slices.Sort(offsets)
	}
	if c.from, c.to = oneOf(r, offsets[0], offsets[0], -unbounded), oneOf(r, offsets[1], offsets[1], offsets[1], unbounded); c.unit == "" {
		c.from, c.to = -unbounded, 0
	}
	return c
}

func (c overCall) String() string {
	call := strings.NewReplacer("%d", fmt.Sprint(c.n), "%%", "%").Replace(c.function)
	if c.ignoreNulls {
		call = strings.TrimSuffix(call, ")") + " IGNORE NULLS)"
	}
	var spec string
	for i, key := range c.keys {
		spec += [...]string{"PARTITION BY ", ", "}[min(i, 1)] + overFields()[key].Name
	}
	for i, key := range c.by {
		spec += [...]string{" ORDER BY ", ", "}[min(i, 1)] + overFields()[key].Name
		if c.orders[i].Desc {
			spec += " DESC"
		}
		if c.orders[i].NullsFirst {
			spec += " NULLS FIRST"
		}
	}
	if c.unit != "" {
		spec += fmt.Sprintf(" %s BETWEEN %s AND %s", c.unit, c.bound(c.from), c.bound(c.to))
	}
	return call + " OVER (" + spec + ")"
}

func (c overCall) bound(offset int) string {
	size, side := max(offset, -offset), map[bool]string{true: " PRECEDING", false: " FOLLOWING"}[offset < 0]
	switch {
	case size == 0:
		return "CURRENT ROW"
	case size == unbounded:
		return "UNBOUNDED" + side
	case c.unit == "RANGE" && c.by[0] == overT:
		return fmt.Sprintf("INTERVAL %d SECONDS%s", size, side)
	}
	return fmt.Sprint(size, side)
}

func cellsAt(row []any, at []int) (cells []any) {
	for _, i := range at {
		cells = append(cells, row[i])
	}
	return cells
}

// compare orders a row against another whose first key has been moved on by an offset.
func (c overCall) compare(a, b []any, offset int) int {
	keys := cellsAt(b, c.by)
	if offset != 0 && keys[0] != nil {
		if c.by[0] == overT {
			offset *= int(batch.Second)
		}
		if c.orders[0].Desc {
			offset = -offset
		}
		keys[0] = keys[0].(int64) + int64(offset)
	}
	return batchtest.CompareBy(c.orders, cellsAt(a, c.by), keys)
}

// answer returns the call's result for one of the rows.
func (c overCall) answer(rows [][]any, row []any) any {
	rows = slices.DeleteFunc(slices.Clone(rows), func(other []any) bool { return !slices.Equal(cellsAt(other, c.keys), cellsAt(row, c.keys)) })
	slices.SortStableFunc(rows, func(a, b []any) int { return c.compare(a, b, 0) })
	at := slices.IndexFunc(rows, func(other []any) bool { return other[overID] == row[overID] })
	var before, through, runs int
	var frame [][]any
	for i, other := range rows {
		if order := c.compare(other, row, 0); order <= 0 {
			if through++; order < 0 {
				before++
			}
			if i == 0 || c.compare(rows[i-1], other, 0) != 0 {
				runs++
			}
		}
		beyond := func(offset int) int {
			if c.unit == "ROWS" || max(offset, -offset) == unbounded {
				return cmp.Compare(i, at+offset)
			}
			return c.compare(other, row, offset)
		}
		if beyond(c.from) >= 0 && beyond(c.to) <= 0 {
			frame = append(frame, other)
		}
	}
	switch name, _, _ := strings.Cut(c.function, "("); name {
	case "row_number":
		return at + 1
	case "rank":
		return before + 1
	case "dense_rank":
		return runs
	case "percent_rank":
		return float64(before) / float64(max(len(rows)-1, 1))
	case "cume_dist":
		return float64(through) / float64(len(rows))
	case "ntile":
		dealt := make([]int, len(rows))
		for i := range dealt {
			dealt[i] = i%c.n + 1
		}
		return slices.Sorted(slices.Values(dealt))[at]
	case "lag":
		return c.nth(rows[:at], -c.n, map[bool]any{true: row[overID]}[strings.Contains(c.function, "id")])
	case "lead":
		return c.nth(rows[at+1:], c.n, row[overID])
	case "first_value":
		return c.nth(frame, 1, nil)
	case "last_value":
		return c.nth(frame, -1, nil)
	case "nth_value":
		return c.nth(frame, c.n, nil)
	}
	return c.summarise(frame)
}

// nth returns x in the n'th of the rows, counted from the end if n is negative.
func (c overCall) nth(rows [][]any, n int, otherwise any) any {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row []any) bool { return c.ignoreNulls && row[overX] == nil })
	if n < 0 {
		n += len(rows) + 1
	}
	if n < 1 || n > len(rows) {
		return otherwise
	}
	return rows[n-1][overX]
}

func (c overCall) summarise(frame [][]any) any {
	var all []any
	var xs []int64
	var sum int64
	for _, row := range frame {
		all = append(all, row[overX])
		if x, ok := row[overX].(int64); ok && (!strings.Contains(c.function, "FILTER") || row[overID].(int64)%2 == 0) {
			xs, sum = append(xs, x), sum+x
		}
	}
	slices.Sort(xs)
	switch {
	case c.function == "count(*)":
		return len(frame)
	case c.function == "count(DISTINCT x)":
		return len(slices.Compact(xs))
	case c.function == "array_agg(x)" && len(all) > 0:
		return all
	case len(xs) == 0:
		return nil
	case c.function == "min(x)":
		return xs[0]
	}
	return sum
}

// overQuery is a SELECT of id and some calls. If most is positive, it keeps only
// the rows for which the first call is at most that.
type overQuery struct {
	calls []overCall
	most  int
	quiet bool // the first call is not selected
}

// randomOverQuery is randomOverCall for a query. Only one call can count on the order of ties.
func randomOverQuery(r *rand.Rand, total bool) (q overQuery) {
	var by []int
	var orders []batch.Order
	n := 1 + r.IntN(3)
	for range n {
		if len(q.calls) == 0 || r.IntN(4) == 0 {
			by, orders = oneOf(r, nil, []int{overT}, []int{overT}, []int{overT, overID}, []int{overX}, []int{overID}, []int{overX, overID}), nil
			for range by {
				orders = append(orders, batch.Order{Desc: r.IntN(4) == 0, NullsFirst: r.IntN(6) == 0})
			}
		}
		q.calls = append(q.calls, randomOverCall(r, by, orders, total || n > 1 && len(by) > 0))
	}
	if first := &q.calls[0]; r.IntN(4) == 0 {
		q.calls, q.most, q.quiet = q.calls[:1], 1+r.IntN(6), r.IntN(2) == 0
		if first.function, first.ignoreNulls = "rank()", false; !total || slices.Contains(first.by, overID) {
			first.function = oneOf(r, "rank()", "row_number()")
		}
	}
	return q
}

// text returns the query as SQL, with some items before the calls.
func (q overQuery) text(items, from string) string {
	for i, c := range q.calls {
		if i > 0 || !q.quiet {
			items += ", " + c.String()
		}
	}
	if q.most > 0 {
		from += fmt.Sprintf(" QUALIFY %s <= %d", q.calls[0], q.most)
	}
	return "SELECT " + items + " FROM " + from
}

// answer adds the query's rows to a result, each after the leading values.
func (q overQuery) answer(result overResult, rows [][]any, leading ...any) {
	for _, row := range rows {
		values := append(slices.Clone(leading), row[overID])
		for _, c := range q.calls {
			values = append(values, c.answer(rows, row))
		}
		if q.most > 0 && values[len(values)-1].(int) > q.most {
			continue
		}
		if q.quiet {
			values = values[:len(values)-1]
		}
		result.add(1, values)
	}
}
