package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

type endless struct{ connect.Stored }

func (s *endless) Info() connect.Info {
	return connect.Info{Name: s.Name, Fields: s.Fields, Live: true, Endless: true, Time: "t"}
}

// readings is a stream of 100,000 rows a second of event time: a time t, a key k, and
// c, v and f, which are spread evenly over 100, 10,000 and 1.
type readings struct {
	*Flow
	step []Arrived
	rows int64
}

func newReadings(tb testing.TB, threads, stepRows, keys int, tables []*plan.Object, texts ...string) *readings {
	source := &endless{connect.Stored{Name: "s"}}
	for i, kind := range []batch.Kind{batch.Timestamp, batch.Int, batch.Int, batch.Int, batch.Float} {
		source.Fields = append(source.Fields, batch.Field{Name: "tkcvf"[i : i+1], Type: kind.Type()})
	}
	var views []Standing
	for _, text := range texts {
		statements, err := sql.Parse(text)
		if err != nil {
			tb.Fatal(err)
		}
		views = append(views, Standing{Query: statements[0].(*sql.Query), Out: func(Result) op.Operator { return op.Discard{} }})
	}
	stream := &plan.Object{Create: &sql.Create{Kind: sql.StreamObject, Name: sql.Ident{Name: "s"}}, Source: source}
	f, err := NewFlow(tb.Context(), Config{Threads: threads}, append(tables, stream), views)
	if err != nil {
		tb.Fatal(err)
	}
	r, random := &readings{Flow: f}, rand.New(rand.NewPCG(1, 2))
	for range stepRows / batch.Size {
		rows := make([][]any, batch.Size)
		for i := range rows {
			rows[i] = []any{int64(0), int64(random.IntN(keys)), random.Int64N(100), random.Int64N(10_000), random.Float64()}
		}
		r.step = append(r.step, Arrived{Rows: batch.Of(batch.Types(source.Fields), rows)})
	}
	return r
}

// feed sends the same rows at later times, after change has seen each batch.
func (r *readings) feed(tb testing.TB, change func(b *batch.Batch, firstRow int64)) {
	for i := range r.step {
		a := &r.step[i]
		for row := range a.Rows.Len {
			a.Rows.Cols[0].Ints[row] = 10 * (r.rows + int64(row))
		}
		change(a.Rows, r.rows)
		a.FirstRow, r.rows = r.rows, r.rows+int64(a.Rows.Len)
		a.At = 10 * r.rows
	}
	if err := r.Feed("s", r.step); err != nil {
		tb.Fatal(err)
	}
}

func BenchmarkSimilarViews(b *testing.B) {
	const from = " FROM s [LAST 1 MINUTE EVERY 10 SECONDS] "
	calls := []string{"count(*)", "sum(v)", "avg(v)", "min(v)", "max(v)", "sum(f)", "avg(f)", "min(f)", "max(f)", "stddev(f)"}
	for _, family := range []struct {
		name string
		view func(i int) string
	}{
		{"aggregates", func(i int) string {
			return "SELECT k, " + calls[i%10] + ", " + calls[(i/10+1)%10] + from + "GROUP BY k"
		}},
		{"equal", func(i int) string {
			return fmt.Sprint("SELECT k, count(*), sum(v)", from, "WHERE c = ", i, " GROUP BY k")
		}},
		{"greater", func(i int) string { // the first view is the one that takes half the rows
			return fmt.Sprint("SELECT k, count(*), sum(v)", from, "WHERE v > ", (i+50)%100*100, " GROUP BY k")
		}},
		{"having", func(i int) string {
			return fmt.Sprint("SELECT k, count(*), sum(v)", from, "GROUP BY k HAVING count(*) > ", i)
		}},
		{"length", func(i int) string {
			return fmt.Sprint("SELECT k, count(*), sum(v) FROM s [LAST ", 60+10*i, " SECONDS EVERY 10 SECONDS] GROUP BY k")
		}},
		{"unwindowed", func(i int) string {
			return fmt.Sprint("SELECT k, count(*), sum(v) FROM s WHERE v > ", (i+50)%100*100, " GROUP BY k")
		}},
	} {
		for _, stepRows := range []int{1 << 11, 1 << 16} {
			for _, n := range []int{1, 100} {
				b.Run(fmt.Sprintf("%s/step=%d/views=%d", family.name, stepRows, n), func(b *testing.B) {
					var texts []string
					for i := range n {
						texts = append(texts, family.view(i))
					}
					r := newReadings(b, 1, stepRows, 100, nil, texts...)
					for b.Loop() {
						r.feed(b, func(*batch.Batch, int64) {})
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(r.rows), "ns/row")
				})
			}
		}
	}
}

// BenchmarkRestore compares loading a state with copying its bytes to new memory.
func BenchmarkRestore(b *testing.B) {
	for name, text := range map[string]string{
		"groups":   "SELECT k, count(*), sum(v), max(f) FROM s GROUP BY k",
		"panes":    "SELECT k, count(*), sum(v), max(f) FROM s [LAST 1 HOUR EVERY 1 SECOND] GROUP BY k HAVING count(*) > 1 EMIT CHANGES",
		"join":     "SELECT a.v, b.f FROM s a JOIN s b USING (k)",
		"sessions": "SELECT k // 4, count(*) FROM (SELECT *, k // 4 AS u FROM s) [SESSION GAP 1 HOUR PER u] GROUP BY 1",
		"sketches": "SELECT k // 1000, approx_count_distinct(v), approx_quantile(f, 0.5) FROM s GROUP BY 1",
		"rows":     "SELECT k // 1000, median(f), count(DISTINCT v) FROM s GROUP BY 1",
		"baskets":  "SELECT frequent_itemsets([c, c + 100, v + 200], support => 0.5) FROM s [LAST 1 HOUR EVERY 10 SECONDS]",
	} {
		b.Run(name, func(b *testing.B) {
			r, saved, size := newReadings(b, 2, 1<<16, 1, nil, text), map[string]*bytes.Buffer{}, 0
			for r.rows < 1<<21 {
				r.feed(b, func(rows *batch.Batch, first int64) {
					for i := range rows.Len {
						rows.Cols[1].Ints[i] = first + int64(i)
					}
				})
			}
			if err := r.Save(func(name string) io.Writer {
				saved[name] = &bytes.Buffer{}
				return saved[name]
			}); err != nil {
				b.Fatal(err)
			}
			for _, section := range saved {
				size += section.Len()
			}
			run := func(name string, once func(b *testing.B) error) {
				b.Run(name, func(b *testing.B) {
					for b.SetBytes(int64(size)); b.Loop(); {
						if err := once(b); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(size)/1e6, "MB-saved")
					b.ReportMetric(float64(r.Bytes(0))/1e6, "MB-held")
				})
			}
			run("copy", func(*testing.B) error {
				for _, section := range saved {
					_ = bytes.Clone(section.Bytes())
				}
				return nil
			})
			run("load", func(b *testing.B) error {
				return newReadings(b, 2, 0, 1, nil, text).Load(func(name string) io.Reader { return bytes.NewReader(saved[name].Bytes()) })
			})
			run("save", func(*testing.B) error { return r.Save(func(string) io.Writer { return io.Discard }) })
		})
	}
}

// BenchmarkSetTable replaces one row of a table that a stream looks up, and then ends a step.
func BenchmarkSetTable(b *testing.B) {
	for _, size := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint("rows=", size), func(b *testing.B) {
			fields := []batch.Field{{Name: "k", Type: batch.Int.Type()}, {Name: "w", Type: batch.Int.Type()}}
			rows := make([][]any, size)
			for i := range rows {
				rows[i] = []any{int64(i), int64(0)}
			}
			table := &plan.Object{Create: &sql.Create{Kind: sql.TableObject, Name: sql.Ident{Name: "known"}},
				Source: &connect.Stored{Fields: fields, Batches: []*batch.Batch{batch.Of(batch.Types(fields), rows)}}}
			r := newReadings(b, 1, 0, 1, []*plan.Object{table}, "SELECT v, w FROM s JOIN known USING (k)")
			change := batch.Of(batch.Types(fields), [][]any{{int64(7), int64(0)}, {int64(7), int64(1)}})
			change.Diff = []int64{-1, 1}
			for err := r.Start(); b.Loop(); change.Diff[0], change.Diff[1] = change.Diff[1], change.Diff[0] {
				if err = cmp.Or(err, r.SetTable("known", []*batch.Batch{change}, 0), r.Tick("s", 0, 0)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
