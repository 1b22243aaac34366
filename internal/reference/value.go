// Package reference is a naive model of continuous SQL, for tests only. It finds
// the rows of every refresh from scratch and evaluates on plain Go values. It
// imports nothing of the product, so that the two share no mistakes.
package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Row holds values by column name. A value is nil, an int64 (a time is one, in
// microseconds), a float64, a string or a []any.
type Row map[string]any

// compare orders two values of one type, with NULL last.
func compare(a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case string:
		return cmp.Compare(a, b.(string))
	}
	return slices.CompareFunc(a.([]any), b.([]any), compare)
}

// Text spells a value so that two are spelt alike if they are equal to nine digits.
func Text(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case float64:
		return fmt.Sprintf("%.9g", v+0)
	case []any:
		parts := make([]string, len(v))
		for i, part := range v {
			parts[i] = Text(part)
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return fmt.Sprint(value)
}

// keep returns the elements that pass a test.
func keep[T any](all []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !test(x) })
}

// each returns f of every element.
func each[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, x := range all {
		out[i] = f(x)
	}
	return out
}

// partition groups elements by a key, in the order in which the keys are first seen.
func partition[T any](all []T, key func(T) any) (parts [][]T) {
	at := map[string]int{}
	for _, x := range all {
		k := Text(key(x))
		if _, seen := at[k]; !seen {
			at[k], parts = len(parts), append(parts, nil)
		}
		parts[at[k]] = append(parts[at[k]], x)
	}
	return parts
}

func distinct[T any](all []T) []T {
	return each(partition(all, func(x T) any { return x }), func(same []T) T { return same[0] })
}

// sortedBy returns the rows in the order of a column; those that tie keep their order.
func sortedBy(rows []Row, column string) []Row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int { return compare(a[column], b[column]) })
}

// minus returns the multiset difference of two lists of rows.
func minus(rows, gone [][]any) [][]any {
	count := map[string]int{}
	for _, row := range gone {
		count[Text(row)]++
	}
	return keep(rows, func(row []any) bool {
		count[Text(row)]--
		return count[Text(row)] < 0
	})
}
