// Package batchtest makes random columns for tests, and models their values
// naively, in the form that batch.Vector.Value gives.
package batchtest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// Types returns a type of every kind, and some nested ones.
func Types() []batch.Type {
	texts := batch.ArrayOf(batch.Text.Type())
	row := batch.RowOf(batch.Field{Name: "a", Type: batch.Float.Type()}, batch.Field{Name: "b", Type: texts})
	types := []batch.Type{batch.DecimalOf(2), texts, batch.ArrayOf(texts), row, batch.ArrayOf(row),
		batch.RowOf(batch.Field{Name: "r", Type: row}, batch.Field{Name: "i", Type: batch.Interval.Type()})}
	for k := batch.Null; k <= batch.Interval; k++ {
		if k != batch.Decimal && k != batch.Array && k != batch.Row {
			types = append(types, k.Type())
		}
	}
	return types
}

// Source draws values from so few that they often repeat.
type Source struct {
	*rand.Rand
	// Nulls makes one value in six NULL.
	Nulls bool
	// Edges adds extreme numbers, NaN, long texts, and values that are equal but
	// not the same, such as 0 and -0.
	Edges bool
}

// New returns a Source with NULLs and no Edges.
func New(seed uint64) *Source { return &Source{Rand: rand.New(rand.NewPCG(seed, 0)), Nulls: true} }

// Value returns a value of type t.
func (s *Source) Value(t batch.Type) any {
	if t.Kind == batch.Null || s.Nulls && s.IntN(6) == 0 {
		return nil
	}
	if x := s.edge(t.Kind); x != nil {
		return x
	}
	n := s.Int64N(12)
	switch t.Kind {
	case batch.Bool:
		return n % 2
	case batch.Float:
		return float64(n-3) / 4
	case batch.Text, batch.Bytes:
		return string([]rune("abcéfghijklm")[n%3:][:n/3])
	case batch.JSON:
		return strings.Repeat("7", int(n)+1)
	case batch.Inet:
		return string([]byte{4, 10, 0, 0, byte(n), 32})
	case batch.Interval:
		return batch.Period{Months: n % 2, Days: n % 3, Micros: n * batch.Hour}
	case batch.Array:
		return s.Values(*t.Elem, int(n%4))
	case batch.Row:
		return s.Row(batch.Types(t.Fields))
	}
	return n
}

func (s *Source) edge(k batch.Kind) any {
	if !s.Edges || s.IntN(3) != 0 {
		return nil
	}
	var edges []any
	switch k {
	case batch.Int:
		edges = []any{int64(math.MinInt64), int64(math.MaxInt64), int64(-1)}
	case batch.Float:
		edges = []any{0.0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(math.MaxUint64), math.Inf(1), math.Inf(-1)}
	case batch.Text:
		edges = []any{"\x00", strings.Repeat("long", 100)}
	case batch.Interval:
		edges = []any{batch.Period{Months: 1}, batch.Period{Days: 30}, batch.Period{Days: -1, Micros: batch.Day}, batch.Period{}}
	default:
		return nil
	}
	return edges[s.IntN(len(edges))]
}

// Values returns n values of type t.
func (s *Source) Values(t batch.Type, n int) []any {
	return s.Row(slices.Repeat([]batch.Type{t}, n))
}

// Row returns a value of each type.
func (s *Source) Row(types []batch.Type) []any {
	row := make([]any, len(types))
	for i, t := range types {
		row[i] = s.Value(t)
	}
	return row
}

// Rows returns n rows.
func (s *Source) Rows(types []batch.Type, n int) [][]any {
	rows := make([][]any, n)
	for i := range rows {
		rows[i] = s.Row(types)
	}
	return rows
}

// Columns returns rows as vectors.
func Columns(types []batch.Type, rows [][]any) []*batch.Vector {
	cols := batch.NewVectors(types)
	for _, row := range rows {
		for i, c := range cols {
			c.AppendValue(row[i])
		}
	}
	return cols
}

// ValuesOf returns every value of v.
func ValuesOf(v *batch.Vector) []any {
	values := make([]any, v.Len())
	for i := range values {
		values[i] = v.Value(i)
	}
	return values
}

// RowOf returns row i of the columns.
func RowOf(cols []*batch.Vector, i int) []any {
	row := make([]any, len(cols))
	for j, c := range cols {
		row[j] = c.Value(i)
	}
	return row
}

// Compare is the model of batch.Compare.
func Compare(a, b any) int {
	last := func(a, b bool) int {
		return cmp.Compare(slices.Index([]bool{false, true}, a), slices.Index([]bool{false, true}, b))
	}
	if a == nil || b == nil {
		return last(a == nil, b == nil)
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Or(last(math.IsNaN(a), math.IsNaN(b.(float64))), cmp.Compare(a, b.(float64)))
	case string:
		return cmp.Compare(a, b.(string))
	case batch.Period:
		return cmp.Compare(a.Length(), b.(batch.Period).Length())
	}
	return slices.CompareFunc(a.([]any), b.([]any), Compare)
}

// CompareBy is the model of batch.CompareRows.
func CompareBy(orders []batch.Order, a, b []any) int {
	for i, o := range orders {
		c, null := Compare(a[i], b[i]), a[i] == nil || b[i] == nil
		if null && o.NullsFirst || !null && o.Desc {
			c = -c
		}
		if c != 0 {
			return c
		}
	}
	return 0
}
