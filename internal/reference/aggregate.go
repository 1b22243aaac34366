package reference

import (
	"cmp"
	"slices"
)

func column(name string) Expr { return Expr{name, func(s Scope) any { return s.Row[name] }} }

// values returns a column of some rows, NULLs included.
func values(rows []Row, name string) []any { return each(rows, func(r Row) any { return r[name] }) }

// over returns an aggregate of the values of a column that are not NULL.
func over(sql, name string, f func([]any) any) Expr {
	return Expr{sql, func(s Scope) any { return f(keep(values(s.Group, name), func(v any) bool { return v != nil })) }}
}

// orNull makes an aggregate NULL when it has no values.
func orNull(f func([]any) any) func([]any) any {
	return func(all []any) any {
		if len(all) == 0 {
			return nil
		}
		return f(all)
	}
}

// inOrder returns an aggregate of a column, NULLs included, with the rows sorted by another.
func inOrder(sql, name, by string, f func([]any) any) Expr {
	return Expr{sql, func(s Scope) any { return orNull(f)(values(sortedBy(s.Group, by), name)) }}
}

// filtered adds a FILTER to an aggregate.
func filtered(e, cond Expr) Expr {
	return Expr{e.SQL + " FILTER (WHERE " + cond.SQL + ")", func(s Scope) any {
		s.Group = keep(s.Group, func(r Row) bool { return cond.Eval(Scope{Row: r, Start: s.Start, End: s.End}) == true })
		return e.Eval(s)
	}}
}

func count(all []any) any    { return int64(len(all)) }
func first(all []any) any    { return all[0] }
func last(all []any) any     { return all[len(all)-1] }
func array(all []any) any    { return all }
func least(all []any) any    { return slices.MinFunc(all, compare) }
func greatest(all []any) any { return slices.MaxFunc(all, compare) }

func sum[T int64 | float64](all []any) any {
	var total T
	for _, v := range all {
		total += v.(T)
	}
	return total
}

func median(all []any) any {
	slices.SortFunc(all, compare)
	return (all[(len(all)-1)/2].(float64) + all[len(all)/2].(float64)) / 2
}

func countRows() Expr { return Expr{"count(*)", func(s Scope) any { return int64(len(s.Group)) }} }

// aggregates returns some of every kind: those that a sliding window can
// subtract, those that it cannot, and those that keep their rows.
func aggregates() []Expr {
	return []Expr{
		countRows(),
		over("count(x)", "x", count),
		over("sum(x)", "x", orNull(sum[int64])),
		over("sum(f)", "f", orNull(sum[float64])),
		over("avg(f)", "f", orNull(func(all []any) any { return sum[float64](all).(float64) / float64(len(all)) })),
		over("min(s)", "s", orNull(least)),
		over("max(s)", "s", orNull(greatest)),
		over("max(x)", "x", orNull(greatest)),
		over("count(DISTINCT s)", "s", func(all []any) any { return count(distinct(all)) }),
		over("sum(DISTINCT x)", "x", orNull(func(all []any) any { return sum[int64](distinct(all)) })),
		over("median(f)", "f", orNull(median)),
		inOrder("array_agg(x ORDER BY id)", "x", "id", array),
		inOrder("last(s ORDER BY id)", "s", "id", last),
	}
}

// topItems is frequent_items of the two most frequent values of s.
func topItems() Expr {
	return over("frequent_items(s, top => 2)", "s", func(all []any) any {
		slices.SortFunc(all, compare)
		parts := partition(all, func(v any) any { return v })
		slices.SortStableFunc(parts, func(a, b []any) int { return cmp.Compare(len(b), len(a)) })
		return each(parts[:min(2, len(parts))], func(same []any) []any { return []any{same[0], count(same), count(same), count(same)} })
	})
}

// itemsets is frequent_itemsets, found by listing every subset of every basket.
func itemsets() Expr {
	return over("frequent_itemsets(items, support => 0.25)", "items", func(baskets []any) any {
		var subsets []any
		for _, basket := range baskets {
			own := [][]any{nil}
			for _, item := range slices.SortedFunc(slices.Values(distinct(basket.([]any))), compare) {
				own = append(own, each(own, func(set []any) []any { return append(slices.Clone(set), item) })...)
			}
			subsets = append(subsets, each(own[1:], array)...)
		}
		frequent := keep(partition(subsets, func(v any) any { return v }), func(same []any) bool { return 4*len(same) >= len(baskets) })
		return each(frequent, func(same []any) []any { return []any{same[0], count(same), float64(len(same)) / float64(len(baskets))} })
	})
}
