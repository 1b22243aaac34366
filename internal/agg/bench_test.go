package agg

import (
	"fmt"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// numbers returns n random values below limit, as a BIGINT, DOUBLE or TEXT column.
func numbers(t batch.Type, n int, limit int64) *batch.Vector {
	random, v := batchtest.New(1), batch.NewVector(t)
	v.Reset(n)
	for i := range n {
		switch x := random.Int64N(limit); t.Kind {
		case batch.Float:
			v.Floats[i] = float64(x) / 100
		case batch.Text:
			v.SetText(i, fmt.Append(nil, "item", x))
		default:
			v.Ints[i] = x
		}
	}
	return v
}

func (c trial) label() string {
	return fmt.Sprintf("%s%v,distinct=%t,signed=%t", c.name, c.call.Args, c.call.Distinct, c.call.Signed)
}

// addAll adds a long column as every argument, a batch at a time.
func addAll(b *testing.B, a *Aggregate, state State, slots []int32, values *batch.Vector) {
	part := batch.NewVector(values.Type)
	args := []*batch.Vector{part, part}[:len(a.Args)]
	for at := 0; at < values.Len(); at += batch.Size {
		part.Slice(values, at, min(at+batch.Size, values.Len()))
		must(b, state.Add(slots[:part.Len()], args))
	}
}

func BenchmarkAdd(b *testing.B) {
	const rows = 1 << 18
	for _, c := range []trial{
		on("count", ints()), on("sum", ints()), on("sum", floats()), on("min", ints()), on("max", floats()),
		on("max", texts()), on("variance", floats()), on("corr", floats(), floats()), on("sum", floats()).signed(),
		on("last", ints(), ints()).sorted(batch.Order{}), on("count", ints()).distinct(), on("count", texts()).distinct(),
		on("frequent_items", texts()).with("top", ints(10)),
	} {
		for _, groups := range []int{1, 100} {
			b.Run(fmt.Sprint(c.label(), ",groups=", groups), func(b *testing.B) {
				a := resolve(b, c.name, c.call)
				state, values, slots := grown(a, groups), numbers(a.Args[0], rows, 10000), make([]int32, batch.Size)
				random := batchtest.New(2)
				for i := range slots {
					slots[i] = random.Int32N(int32(groups))
				}
				for b.Loop() {
					addAll(b, a, state, slots, values)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
	}
}

func BenchmarkMedianOfFiveMillion(b *testing.B) {
	values, a := numbers(batch.Float.Type(), 5e6, 1e9), resolve(b, "median", callOn(batch.Float))
	for b.Loop() {
		state := grown(a, 1)
		addAll(b, a, state, make([]int32, batch.Size), values)
		_, err := results(a, state, 0)
		must(b, err)
	}
}

// One row enters a full window, one leaves, and the result is read.
func BenchmarkSlideByOneRow(b *testing.B) {
	for _, name := range []string{"max", "first", "sum", "stddev"} {
		for _, size := range []int{100, 100_000} {
			b.Run(fmt.Sprint(name, ",window=", size), func(b *testing.B) {
				a := resolve(b, name, on(name, floats()).signed().call)
				state, values := grown(a, 1), numbers(a.Args[0], size+1, 1e9)
				args, out := batch.NewVectors(a.Args), batch.NewVector(a.Type)
				slots, diff, rows := []int32{0, 0}, []int64{1, -1}, []int32{int32(size), 0}
				must(b, state.Add(make([]int32, size), []*batch.Vector{numbers(a.Args[0], size, 1e9)}))
				for b.Loop() {
					args[0].Gather(values, rows)
					rows[0], rows[1] = rows[1], (rows[1]+1)%int32(size+1)
					if state.(Retracter).AddSigned(slots, args, diff) != nil || state.(Scalar).Result(out, slots[:1]) != nil {
						b.Fatal("the slide failed")
					}
				}
			})
		}
	}
}
