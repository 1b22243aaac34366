package riffle

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// Function is a SQL function written in Go, for [Options]. [Scalar] and [Aggregate] make one.
//
// Its argument is a Go type A. If that is a struct, its fields are the arguments, in
// order. A row with a NULL where A has no pointer is not passed to the function: a
// scalar gives NULL for it, and an aggregate leaves it out. A result that is a nil
// pointer is NULL. Times are passed in UTC.
type Function struct {
	name      string
	scalar    *expr.Custom
	aggregate *agg.Function
	err       error
}

func gather(functions []Function) (plan.Functions, error) {
	all := plan.Functions{Scalars: map[string]*expr.Custom{}, Aggregates: map[string]*agg.Function{}}
	for _, f := range functions {
		switch {
		case f.err != nil:
			return all, fmt.Errorf("function %s: %w", f.name, f.err)
		case f.name == "" || all.Has(f.name):
			return all, fmt.Errorf("there is a function %q already; choose another name", f.name)
		}
		all.Scalars[f.name], all.Aggregates[f.name] = f.scalar, f.aggregate
	}
	return all, nil
}

// signature is the types of a function from A to R.
type signature[A, R any] struct {
	args     []batch.Type
	paths    [][]int // where in an A each is
	nullable []bool
	result   batch.Type
}

func signatureOf[A, R any]() (s signature[A, R], err error) {
	fields := []field{{StructField: reflect.StructField{Type: reflect.TypeFor[A]()}}}
	if isRecord(fields[0].Type) {
		fields = fieldsOf(fields[0].Type)
	}
	for _, f := range fields {
		t, err := typeOf(f.Type)
		if err != nil {
			return s, err
		}
		s.args, s.paths, s.nullable = append(s.args, t), append(s.paths, f.Index), append(s.nullable, f.Type.Kind() == reflect.Pointer || isOptional(f.Type))
	}
	s.result, err = typeOf(reflect.TypeFor[R]())
	return s, err
}

// each calls use on each of n rows of arguments that an A can hold, and skip on the others.
func (s *signature[A, R]) each(cols []*batch.Vector, n int, use func(i int, a A) error, skip func(i int)) error {
	var a A
	places := make([]reflect.Value, len(s.paths))
	for j, path := range s.paths {
		if places[j] = reflect.ValueOf(&a).Elem(); path != nil {
			places[j] = places[j].FieldByIndex(path)
		}
	}
rows:
	for i := range n {
		for j, place := range places {
			if cols[j].IsNull(i) && !s.nullable[j] {
				skip(i)
				continue rows
			} else if err := get(place, cols[j], i, time.UTC); err != nil {
				return err
			}
		}
		if err := use(i, a); err != nil {
			return err
		}
	}
	return nil
}

// Scalar makes a function of one row. f must give the same result for the same
// arguments, and may be called on several goroutines at once. Its error fails the
// query, or stops the view.
func Scalar[A, R any](name string, f func(A) (R, error)) Function {
	name = strings.ToLower(name)
	s, err := signatureOf[A, R]()
	run := func(out *batch.Vector, args []*batch.Vector, n int) error {
		var r R
		result := reflect.ValueOf(&r).Elem()
		out.Reset(0)
		out.Grow(n)
		return s.each(args, n, func(i int, a A) (err error) {
			if r, err = f(a); err != nil {
				return err
			}
			return put(out, i, result)
		}, out.SetNull)
	}
	return Function{name: name, scalar: &expr.Custom{Name: name, Args: s.args, Result: s.result, Run: run}, err: err}
}

// Summary is the pointer to a summary S of rows of A, whose zero value is empty.
type Summary[S, A, R any] interface {
	*S
	// Add adds a row.
	Add(A)
	// Merge adds the rows of another summary, as if they came after this one's. The
	// other is used again, so it must be left as it is and share no memory with this.
	Merge(*S)
	// Result changes nothing, for several goroutines may call it at once.
	Result() R
	// These keep the summary in checkpoints.
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Aggregate makes an aggregate function from A to R of a type S whose pointer is a
// [Summary], as in Aggregate[mean, int, float64]("mean"). It works under every window, and with GROUP BY,
// DISTINCT, FILTER, ORDER BY and OVER. Where rows can be taken back, as from a table,
// the engine keeps them and builds the summary again. Only the size of S itself counts
// towards [Options.Memory].
func Aggregate[S, A, R any, P Summary[S, A, R]](name string) Function {
	name = strings.ToLower(name)
	s, err := signatureOf[A, R]()
	var types []string
	for _, t := range s.args {
		types = append(types, t.String())
	}
	usage := name + "(" + strings.Join(types, ", ") + ")"
	return Function{name: name, err: err, aggregate: &agg.Function{
		Name: name, Usage: usage, Args: len(s.args),
		Bind: func(c agg.Call) (*agg.Aggregate, error) {
			if !slices.EqualFunc(c.Args, s.args, func(given, wanted batch.Type) bool {
				_, err := expr.Coerce(expr.Env{Zone: time.UTC}, expr.Column(0, "", given), wanted)
				return err == nil
			}) {
				return nil, fmt.Errorf("%s is called as %s; CAST converts a value", name, usage)
			}
			return &agg.Aggregate{Args: s.args, Type: s.result, Ordered: true, New: func() agg.State { return &summaries[S, P, A, R]{signature: &s} }}, nil
		},
	}}
}

// summaries is an agg.Scalar of a program's summaries.
type summaries[S any, P Summary[S, A, R], A, R any] struct {
	*signature[A, R]
	at []S
}

func (s *summaries[S, P, A, R]) Grow(n int) { s.at = append(s.at, make([]S, max(0, n-len(s.at)))...) }

func (s *summaries[S, P, A, R]) Add(slots []int32, args []*batch.Vector) error {
	return s.each(args, len(slots), func(i int, a A) error {
		P(&s.at[slots[i]]).Add(a)
		return nil
	}, func(int) {})
}

func (s *summaries[S, P, A, R]) Merge(to, from []int32) {
	for i, slot := range to {
		P(&s.at[slot]).Merge(&s.at[from[i]])
	}
}

func (s *summaries[S, P, A, R]) Clear(slots []int32) {
	for _, slot := range slots {
		clear(s.at[slot : slot+1])
	}
}

func (s *summaries[S, P, A, R]) Encode(e *batch.Encoder, slot int32) {
	data, err := P(&s.at[slot]).MarshalBinary()
	if err != nil {
		panic(fmt.Errorf("saving a %T: %w", s.at[slot], err)) // the engine stops the view with it
	}
	e.Bytes(data)
}

func (s *summaries[S, P, A, R]) Decode(d *batch.Decoder, slot int32) {
	if P(&s.at[slot]).UnmarshalBinary(d.Bytes()) != nil {
		d.Fail()
	}
}

func (s *summaries[S, P, A, R]) Bytes() int { return cap(s.at) * int(reflect.TypeFor[S]().Size()) }

func (s *summaries[S, P, A, R]) Result(out *batch.Vector, slots []int32) error {
	var r R
	result := reflect.ValueOf(&r).Elem()
	return putAll(out, len(slots), func(i int) reflect.Value {
		r = P(&s.at[slots[i]]).Result()
		return result
	})
}
