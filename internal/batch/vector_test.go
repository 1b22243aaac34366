package batch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func eachType(t *testing.T, test func(t *testing.T, typ batch.Type, random *batchtest.Source)) {
	for i, typ := range batchtest.Types() {
		t.Run(typ.String(), func(t *testing.T) {
			random := batchtest.New(uint64(i))
			random.Edges = true
			test(t, typ, random)
		})
	}
}

// modelled is a vector and the values that it should hold.
type modelled struct {
	*batch.Vector
	want []any
}

func draw(random *batchtest.Source, typ batch.Type, n int) modelled {
	random.Nulls = random.IntN(2) == 0
	values := random.Values(typ, n)
	return modelled{batch.VectorOf(typ, values...), values}
}

// check compares printed values, which tell -0 from 0 and a month from 30 days.
func (m modelled) check(t *testing.T, after string) {
	t.Helper()
	if got, want := fmt.Sprintf("%#v", batchtest.ValuesOf(m.Vector)), fmt.Sprintf("%#v", append([]any{}, m.want...)); got != want {
		t.Fatalf("after %s:\n got %s\nwant %s", after, got, want)
	}
	if len(m.Nulls) != 0 && len(m.Nulls) != m.Len() {
		t.Fatalf("after %s: %d NULL flags for %d rows", after, len(m.Nulls), m.Len())
	}
}

// pickRows returns up to six rows below n, and none if n is 0.
func pickRows(random *batchtest.Source, n int) []int32 {
	rows := make([]int32, min(n, 1)*random.IntN(7))
	for i := range rows {
		rows[i] = random.Int32N(int32(n))
	}
	return rows
}

func valuesAt(values []any, rows []int32) []any {
	picked := make([]any, len(rows))
	for i, r := range rows {
		picked[i] = values[r]
	}
	return picked
}

func zeroOf(typ batch.Type) any {
	v := batch.NewVector(typ)
	v.Grow(1)
	return v.Value(0)
}

// change applies a random operation to a vector and its model, and names it.
func (m *modelled) change(random *batchtest.Source, src modelled) string {
	rows, own := pickRows(random, src.Len()), pickRows(random, m.Len())
	switch random.IntN(10) {
	case 0:
		m.Gather(src.Vector, rows)
		m.want = valuesAt(src.want, rows)
		return "Gather"
	case 1:
		m.Append(src.Vector, rows)
		m.want = append(m.want, valuesAt(src.want, rows)...)
		return "Append"
	case 2:
		from := random.IntN(src.Len())
		m.AppendRange(src.Vector, from, src.Len())
		m.want = append(m.want, src.want[from:]...)
		return "AppendRange"
	case 3, 4:
		if random.IntN(2) == 0 {
			src, rows = *m, pickRows(random, m.Len())
		}
		n := min(len(own), len(rows))
		m.Put(own[:n], src.Vector, rows[:n])
		for i, r := range rows[:n] {
			m.want[own[i]] = src.want[r]
		}
		return "Put"
	case 5:
		m.Zero(own)
		for _, r := range own {
			m.want[r] = zeroOf(m.Type)
		}
		return "Zero"
	case 6:
		m.Grow(m.Len() + 1)
		m.want = append(m.want, zeroOf(m.Type))
		for _, r := range own[:len(own)/3] {
			m.SetNull(int(r))
			m.want[r] = nil
		}
		return "Grow and SetNull"
	case 7:
		m.AppendValue(src.want[0])
		m.want = append(m.want, src.want[0])
		return "AppendValue"
	case 8:
		var e batch.Encoder
		e.Value(src.Vector, 0)
		(&batch.Decoder{Buf: e.Buf}).Value(m.Vector)
		m.want = append(m.want, src.want[0])
		return "decoding"
	}
	m.Reset(0)
	m.want = nil
	return "Reset"
}

// stored returns how much storage v has in use, at every depth.
func stored(v *batch.Vector) int {
	n := v.Len() + len(v.Data)
	if v.Elem != nil {
		n += stored(v.Elem)
	}
	for _, f := range v.Fields {
		n += stored(f)
	}
	return n
}

func TestOperationsMatchTheModelAndSpareTheirSources(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		m, src := draw(random, typ, 3), draw(random, typ, 8)
		for step := range 600 {
			if step%7 == 0 {
				src = draw(random, typ, 1+random.IntN(8))
			}
			size := stored(src.Vector)
			op := m.change(random, src)
			m.check(t, op)
			if src.check(t, op); stored(src.Vector) != size {
				t.Fatalf("%s wrote to storage that was shared", op)
			}
		}
	})
}

func TestSlicesAreWindows(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		outer, inner := batch.NewVector(typ), batch.NewVector(typ)
		for range 50 {
			src := draw(random, typ, 12)
			from := random.IntN(7)
			to := from + random.IntN(7)
			outer.Slice(src.Vector, from, to)
			modelled{outer, src.want[from:to]}.check(t, "Slice")
			inner.Slice(outer, (to-from)/2, to-from)
			modelled{inner, src.want[from+(to-from)/2 : to]}.check(t, "Slice of a Slice")
		}
	})
}

func TestCopiesOutliveTheirSource(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		src, clone := draw(random, typ, 700), batch.NewVector(typ)
		clone.AppendRange(src.Vector, 0, src.Len())
		src.Reset(0)
		src.AppendRange(draw(random, typ, 700).Vector, 0, 700)
		modelled{clone, src.want}.check(t, "overwriting the source")
	})
}

func TestPutReclaimsStorageAndKeepsViewsValid(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		m, src, all := draw(random, typ, 8), draw(random, typ, 64), batch.Iota(nil, 0, 8)
		view := modelled{batch.NewVector(typ), slices.Clone(m.want)}
		view.Gather(m.Vector, all)
		for step := range 5000 {
			rows := batch.Iota(nil, step%56, step%56+8)
			m.Put(all, src.Vector, rows)
			if m.want = valuesAt(src.want, rows); m.Bytes() > 1<<19 {
				t.Fatalf("8 rows hold %d bytes", m.Bytes())
			}
		}
		m.check(t, "many Puts")
		view.check(t, "many Puts to its source")
	})
}

func TestBatchCarriesMultiplicities(t *testing.T) {
	text := func(diff []int64, values ...any) *batch.Batch {
		return &batch.Batch{Len: len(values), Cols: []*batch.Vector{batch.VectorOf(batch.Text.Type(), values...)}, Diff: diff}
	}
	check := func(b *batch.Batch, want string) {
		t.Helper()
		var got []string
		for i := range b.Len {
			got = append(got, fmt.Sprint(b.Cols[0].Value(i), ":", b.DiffAt(i)))
		}
		if strings.Join(got, " ") != want || b.Cols[0].Len() != b.Len {
			t.Fatalf("got %v, want %s", got, want)
		}
	}
	b := text(nil, "a").Clone()
	b.Append(text([]int64{-1, 2}, "b", "c"))
	b.Append(text(nil, "d"))
	check(b, "a:1 b:-1 c:2 d:1")
	gathered, sliced := batch.New(b.Types()), batch.New(b.Types())
	gathered.Gather(b, []int32{2, 2, 1})
	check(gathered, "c:2 c:2 b:-1")
	gathered.Gather(text(nil, "e"), []int32{0})
	check(gathered, "e:1")
	sliced.Slice(b, 1, 3)
	clone := sliced.Clone()
	b.Reset()
	b.Append(text(nil, "x", "y", "z"))
	check(b, "x:1 y:1 z:1")
	check(clone, "b:-1 c:2")
}

func TestTypesAreEqualOnlyToThemselves(t *testing.T) {
	types := append(batchtest.Types(), batch.DecimalOf(3), batch.RowOf(batch.Field{Name: "a"}), batch.RowOf(batch.Field{Name: "b"}))
	for i, a := range types {
		for j, b := range types {
			if a.Equal(b) != (i == j) || (a.String() == b.String()) != (i == j) {
				t.Errorf("%s against %s", a, b)
			}
		}
	}
}
