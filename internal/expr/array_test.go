package expr

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func TestJoinedArraysEqualThoseOfSlices(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, elem := range []struct {
		batch.Type
		values []any
	}{
		{batch.Int.Type(), []any{int64(1), int64(2), int64(3), nil}},
		{batch.Text.Type(), []any{"", "a", "bc", nil}},
		{batch.ArrayOf(batch.Float.Type()), []any{[]any{}, []any{1.5}, []any{nil, 2.5}, nil}},
	} {
		types := []batch.Type{batch.ArrayOf(elem.Type), batch.ArrayOf(elem.Type), elem.Type}
		bind := func(name string, args ...*Expr) *Expr {
			e, err := Bind(Env{}, name, args...)
			if err != nil {
				t.Fatal(err)
			}
			return e
		}
		a, b, x := Column(0, "a", types[0]), Column(1, "b", types[1]), Column(2, "x", types[2])
		p := Compile([]*Expr{bind("list_concat", a, b), bind("flatten", bind("array", a, b)), bind("list_prepend", x, b), bind("||", a, b)}, []int{0, 1, 2})
		for range 50 {
			kinds, rows := 3+r.IntN(2), make([][]any, r.IntN(20))
			array := func() any {
				values := make([]any, r.IntN(20))
				for i := range values {
					values[i] = elem.values[r.IntN(kinds)]
				}
				return []any{values, values, values, nil}[r.IntN(kinds)]
			}
			for i := range rows {
				rows[i] = []any{array(), array(), elem.values[r.IntN(kinds)]}
			}
			out, err := p.Eval(batch.Of(types, rows))
			if err != nil {
				t.Fatal(err)
			}
			for i, row := range rows {
				first, _ := row[0].([]any)
				second, _ := row[1].([]any)
				both := append([]any{}, slices.Concat(first, second)...)
				want := []any{both, both, append([]any{row[2]}, second...), both}
				if first == nil || second == nil {
					want[3] = nil
				}
				for k, v := range out {
					if !reflect.DeepEqual(v.Value(i), want[k]) {
						t.Fatalf("result %d of %v is %v, want %v", k, row, v.Value(i), want[k])
					}
				}
			}
		}
	}
}
