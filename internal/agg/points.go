package agg

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

// Omission says which rows a function leaves out, so that the user can be told how many there were.
type Omission struct {
	// Name is that of the function, and Why follows "left out 3 rows".
	Name, Why string
	// Omits returns a flag for each of the first n rows of the arguments, reusing flags.
	Omits func(flags []bool, args []*batch.Vector, n int) []bool
}

// gaps is the Omission of a function that needs the whole of its first arguments.
func gaps(name string, args int, why string) *Omission {
	return &Omission{name, why, func(flags []bool, all []*batch.Vector, n int) []bool {
		flags = batch.Extend(flags[:0], n)
		for _, v := range all[:args] {
			markGaps(flags, v)
		}
		return flags
	}}
}

func markGaps(flags []bool, v *batch.Vector) {
	for i, null := range v.Nulls {
		flags[i] = flags[i] || null
	}
	for i, x := range v.Floats {
		if !learn.Usable(x) {
			flags[i] = true
		}
	}
	for _, f := range v.Fields {
		markGaps(flags, f)
	}
}

// fieldsOf returns the parts of an argument that is a ROW. Any other is its own only part.
func fieldsOf(t batch.Type) []batch.Field {
	if t.Kind == batch.Row {
		return t.Fields
	}
	return []batch.Field{{Name: "x", Type: t}}
}

// columnsOf is fieldsOf for a vector.
func columnsOf(v *batch.Vector) []*batch.Vector {
	if v.Type.Kind == batch.Row {
		return v.Fields
	}
	return []*batch.Vector{v}
}

// eachFieldAs returns the type of an argument with each of its parts read as read says.
func eachFieldAs(t batch.Type, read func(batch.Type) (batch.Type, error)) (batch.Type, error) {
	if t.Kind != batch.Row {
		return read(t)
	}
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		var err error
		if fields[i].Type, err = read(f.Type); err != nil {
			return t, fmt.Errorf("the field %s: %w, or leave it out, as with ROW(* EXCLUDE %s)", f.Name, err, f.Name)
		}
	}
	return batch.RowOf(fields...), nil
}

// bindPoints returns a function of a ROW of numbers that gives rows, but for its New.
func bindPoints(name string, c Call, columns ...batch.Field) (*Aggregate, error) {
	t, err := eachFieldAs(c.Args[0], func(t batch.Type) (batch.Type, error) {
		_, err := accept(name, t, batch.Float, batch.Int, batch.Decimal, batch.Bool)
		return batch.Float.Type(), err
	})
	return &Aggregate{Args: []batch.Type{t}, Columns: columns, Omission: gaps(name, 1, "with a NULL, NaN or infinite number")}, err
}

// pointsExample is a call on a ROW of two numbers.
func pointsExample() Call {
	return Call{Args: []batch.Type{batch.RowOf(field("x", batch.Float), field("y", batch.Int))}}
}

func field(name string, k batch.Kind) batch.Field { return batch.Field{Name: name, Type: k.Type()} }

// pointSummaries is all of a State but its result, for a slot that is a summary of points.
type pointSummaries[T any, P interface {
	sketchOf[T]
	Add(x []float64)
}] struct {
	sketches[T, P]
	points learn.Points
	rows   []int32
}

func (s *pointSummaries[T, P]) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	s.rows = batch.Iota(s.rows, 0, len(slots))
	s.points.Fill(columnsOf(args[0]), s.rows)
	for i, slot := range slots {
		if x, whole := s.points.Row(i); whole && !args[0].IsNull(i) {
			P(s.at[slot]).Add(x)
		}
	}
	return nil
}

func (s *pointSummaries[T, P]) Bytes() int {
	return s.sketches.Bytes() + s.points.Bytes() + bytesOf(s.rows)
}

// emitRows sends a few rows, given as batch.Of takes them.
func emitRows(columns []batch.Field, rows [][]any, emit func(int, *batch.Batch) error) error {
	if len(rows) == 0 {
		return nil
	}
	return emit(0, batch.Of(batch.Types(columns), rows))
}

// arrayValue returns numbers as the value of a DOUBLE[].
func arrayValue(xs []float64) any {
	values := make([]any, len(xs))
	for i, x := range xs {
		values[i] = x
	}
	return values
}

// flag returns a parameter that is true or false, and false if it is not given.
func (c Call) flag(name string) (bool, error) {
	p, given := c.Params[name]
	if given && p.Type.Kind != batch.Bool {
		return false, p.refuse(name, "true or false")
	}
	return given && p.Value == int64(1), nil
}

func (c Call) withFlag(name string) Call {
	return c.with(name, Param{Type: batch.Bool.Type(), Value: int64(1)})
}
