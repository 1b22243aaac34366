package batch_test

import (
	"math"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func TestCompareAndHashMatchTheModel(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		for range 8 {
			a, b := draw(random, typ, 30), draw(random, typ, 30)
			ha, hb := batch.Hash(nil, []*batch.Vector{a.Vector}, 30), batch.Hash(nil, []*batch.Vector{b.Vector}, 30)
			for i, x := range a.want {
				for j, y := range b.want {
					want := batchtest.Compare(x, y)
					if got := batch.Compare(a.Vector, i, b.Vector, j); got != want {
						t.Fatalf("%v against %v is %d, want %d", x, y, got, want)
					}
					if want == 0 && ha[i] != hb[j] {
						t.Fatalf("%v and %v are equal and hash apart", x, y)
					}
				}
			}
		}
	})
}

func TestCompareRowsMatchesTheModel(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		types := []batch.Type{batch.Bool.Type(), typ, batch.Int.Type()}
		rows := random.Rows(types, 20)
		cols := batchtest.Columns(types, rows)
		for form := range 16 {
			orders := []batch.Order{{Desc: form&1 != 0, NullsFirst: form&2 != 0}, {Desc: form&4 != 0, NullsFirst: form&8 != 0}}
			for i, x := range rows {
				for j, y := range rows {
					if got, want := batch.CompareRows(orders, cols, i, cols, j), batchtest.CompareBy(orders, x, y); got != want {
						t.Fatalf("%v against %v by %v is %d, want %d", x, y, orders, got, want)
					}
				}
			}
		}
	})
}

func TestZeroesAreOneKeyAndSoAreNaNs(t *testing.T) {
	cols := []*batch.Vector{batch.VectorOf(batch.Float.Type(), 0.0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(math.MaxUint64), nil)}
	got := batch.NewKeys([]batch.Type{batch.Float.Type()}).Insert(nil, cols, batch.Hash(nil, cols, 5))
	if want := []int32{0, 0, 1, 1, 2}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestHashTellsSimilarRowsApart(t *testing.T) {
	arrays := batch.ArrayOf(batch.Int.Type())
	seen := map[uint64][]any{}
	values := []any{nil, []any{}, []any{nil}}
	for i := range int64(6) {
		values = append(values, []any{i})
		for j := range int64(6) {
			values = append(values, []any{i, j})
		}
	}
	for _, x := range values {
		for _, y := range values {
			h := batch.Hash(nil, batchtest.Columns([]batch.Type{arrays, arrays}, [][]any{{x, y}}), 1)[0]
			if other, taken := seen[h]; taken {
				t.Fatalf("%v, %v hashes as %v does", x, y, other)
			}
			seen[h] = []any{x, y}
		}
	}
}

// Stored summaries depend on the hashes and the encoding, so neither may change.
func TestHashesAndBytesAreFrozen(t *testing.T) {
	types := []batch.Type{batch.Int.Type(), batch.Float.Type(), batch.ArrayOf(batch.Text.Type()), batch.Interval.Type()}
	cols := batchtest.Columns(types, [][]any{{int64(-2), 1.5, []any{"a", nil}, batch.Period{Days: 1}}})
	if got := batch.Hash(nil, cols, 1)[0]; got != 0xc2f354f5f9509952 {
		t.Errorf("the hash is %#x", got)
	}
	var e batch.Encoder
	for _, c := range cols {
		e.Value(c, 0)
	}
	if got := string(e.Buf); got != "\x02\x03\x02\x00\x00\x00\x00\x00\x00\xf8?\x02\x04\x02\x02a\x00\x02\x02\x80\x80\xbb\xdd\x83\x05\x02\x00\x02\x02" {
		t.Errorf("the bytes are %+q", got)
	}
}
