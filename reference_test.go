package riffle_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/reference"
)

var rounds = flag.Int("rounds", 1, "try this many times as many random cases")

func fewerIfShort(cases int) int {
	if testing.Short() {
		return cases/5 + 1
	}
	return cases
}

// eachSeed runs a random test on n seeds, and stops at the third that fails.
func eachSeed(t *testing.T, n int, test func(t *testing.T, r *reference.Random)) {
	for seed, failures := 0, 0; seed < fewerIfShort(n)**rounds && failures < 3; seed++ {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, reference.NewRandom(uint64(seed))) }) {
			failures++
		}
	}
}

func TestRandomQueriesMatchTheReference(t *testing.T) {
	eachSeed(t, 500, func(t *testing.T, r *reference.Random) {
		q := r.Query()
		events, others := r.Disorder(r.Events(r.IntN(60))), r.Disorder(r.Others(r.IntN(20)))
		if q.Signed {
			events = r.Retract(events)
		}
		want := q.Run(events, others)
		for _, chunk := range []int{1, 2 + r.IntN(12), 1000} {
			tables := map[string]connect.Source{"events": stored(eventFields, events, chunk), "others": stored(otherFields, others, chunk)}
			config := engine.Config{Threads: 1 + r.IntN(4), Open: func(uri string) connect.Source { return tables[uri] }}
			got := query(t, config, inZone(r, q.String()))
			if diff := mismatch(got, want, q.Ordered && (q.Emit == "" || q.Emit == "SNAPSHOT")); diff != "" {
				t.Fatalf("%s\nin chunks of %d on %d threads: %s", inZone(r, q.String()), chunk, config.Threads, diff)
			}
		}
	})
}

func inZone(r *reference.Random, text string) string {
	return fmt.Sprintf("SET time_zone = '%s'; %s", r.Zone, text)
}

func field(name string, kind batch.Kind) batch.Field {
	return batch.Field{Name: name, Type: kind.Type()}
}

// The columns of reference.Random's Events and Others.
var (
	eventFields = []batch.Field{field("id", batch.Int), field("t", batch.Timestamp), field("k", batch.Text), field("g", batch.Int),
		field("x", batch.Int), field("f", batch.Float), field("s", batch.Text), field("d", batch.Int),
		{Name: "items", Type: batch.ArrayOf(batch.Text.Type())}}
	otherFields = []batch.Field{field("rt", batch.Timestamp), field("rk", batch.Text), field("rx", batch.Int)}
)

func batchOf(fields []batch.Field, rows []reference.Row) *batch.Batch {
	values := make([][]any, len(rows))
	for i, row := range rows {
		for _, f := range fields {
			values[i] = append(values[i], row[f.Name])
		}
	}
	return batch.Of(batch.Types(fields), values)
}

// stored returns a source that gives the rows so many at a time.
func stored(fields []batch.Field, rows []reference.Row, chunk int) *connect.Stored {
	source := &connect.Stored{Name: "events", Fields: fields}
	for part := range slices.Chunk(rows, chunk) {
		source.Batches = append(source.Batches, batchOf(fields, part))
	}
	return source
}

// collector is a sink that hands each row to a function, as plain values.
type collector func(row []any)

func (c collector) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		for i := range b.Len {
			row := make([]any, len(b.Cols))
			for j, col := range b.Cols {
				row[j] = col.Value(i)
			}
			c(row)
		}
		return nil
	})
}

func (collector) End(op.Step) error { return nil }
func (collector) Flush() error      { return nil }

// query returns the rows of a script that must succeed.
func query(t testing.TB, config engine.Config, text string) (rows [][]any) {
	t.Helper()
	collect(t, config, text, func(row []any) { rows = append(rows, row) })
	return rows
}

func collect(t testing.TB, config engine.Config, text string, sink collector) {
	t.Helper()
	err := engine.NewSession(config).Run(t.Context(), text, func(engine.Result) (engine.Sink, error) { return sink, nil })
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		t.Fatalf("%s\n%v\n%s", text, fault, fault.Stack)
	} else if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
}

// mismatch describes the first refresh at which got departs from want, if any.
func mismatch(got [][]any, want []reference.Result, ordered bool) string {
	for i, result := range want {
		n := min(len(result.Rows), len(got))
		if a, b := spell(got[:n], ordered), spell(result.Rows, ordered); a != b {
			return fmt.Sprintf("refresh %d of %d, at %d, gives\n%s\nwant\n%s", i+1, len(want), result.End, a, b)
		}
		got = got[n:]
	}
	if len(got) > 0 {
		return fmt.Sprintf("after the last of %d refreshes there is more:\n%s", len(want), spell(got[:min(len(got), 10)], true))
	}
	return ""
}

// spell returns rows as text, in an order of its own unless theirs matters.
func spell(rows [][]any, ordered bool) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = reference.Text(row)
	}
	if !ordered {
		slices.Sort(lines)
	}
	return strings.Join(lines, " ")
}
