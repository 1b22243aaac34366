package riffle_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/reference"
	"github.com/riffledb/riffle/internal/sql"
)

// pushed is the source of a stream.
type pushed struct{ connect.Stored }

func (s *pushed) Info() connect.Info {
	return connect.Info{Name: s.Name, Fields: s.Fields, Live: true, Endless: true}
}

func statement[T any](t testing.TB, text string) T {
	t.Helper()
	statements, err := sql.Parse(text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return statements[0].(T)
}

// standingObjects returns those that reference.Random's standing queries read.
func standingObjects(t testing.TB, known []reference.Row) []*plan.Object {
	stream := func(name, options string, fields []batch.Field) *plan.Object {
		return &plan.Object{Create: statement[*sql.Create](t, "CREATE STREAM "+name+" (unused INT) WITH ("+options+")"),
			Source: &pushed{connect.Stored{Name: name, Fields: fields}}}
	}
	return []*plan.Object{stream("events", "time => t", eventFields), stream("signed", "time => t, diff => d", eventFields), stream("others", "time => rt", otherFields),
		{Create: statement[*sql.Create](t, "CREATE TABLE known (unused INT)"), Source: stored(otherFields, known, 3)}}
}

// sent is what a view has sent: the rows of each step that had any.
type sent struct {
	mode    plan.Mode
	pending [][]any
	steps   [][][]any
}

func (s *sent) Lane() op.Lane {
	return collector(func(row []any) { s.pending = append(s.pending, row) }).Lane()
}

func (s *sent) End(op.Step) error {
	if len(s.pending) > 0 {
		s.steps, s.pending = append(s.steps, s.pending), nil
	}
	return nil
}

func (s *sent) String() string {
	var lines []string
	for _, rows := range s.steps {
		lines = append(lines, spell(rows, false))
	}
	return strings.Join(lines, "\n")
}

func standing(t testing.TB, text string, settings map[string]string, out *sent) engine.Standing {
	return engine.Standing{Query: statement[*sql.Query](t, text), Settings: settings, Created: 1, Out: func(r engine.Result) op.Operator {
		out.mode = r.Mode
		return out
	}}
}

func succeed(t testing.TB, what any, err error) {
	t.Helper()
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		t.Fatalf("%v\n%v\n%s", what, fault, fault.Stack)
	} else if err != nil {
		t.Fatalf("%v\n%v", what, err)
	}
}

func newFlow(t testing.TB, config engine.Config, objects []*plan.Object, views ...engine.Standing) *engine.Flow {
	t.Helper()
	f, err := engine.NewFlow(t.Context(), config, objects, views)
	succeed(t, sql.Format(views[0].Query), err)
	return f
}

// checkpoint is saved sections, by name.
type checkpoint map[string]*bytes.Buffer

func (c checkpoint) write(name string) io.Writer {
	c[name] = &bytes.Buffer{}
	return c[name]
}

func (c checkpoint) read(name string) io.Reader {
	if c[name] == nil {
		return nil
	}
	return bytes.NewReader(c[name].Bytes())
}

// change inserts some rows into a table and deletes some, and returns the signed rows.
func change(r *reference.Random, table *[]reference.Row) []*batch.Batch {
	rows := r.Others(r.IntN(4))
	diff := slices.Repeat([]int64{1}, len(rows))
	for n := r.IntN(4); n > 0 && len(*table) > 0; n-- {
		at := r.IntN(len(*table))
		rows, diff, *table = append(rows, (*table)[at]), append(diff, -1), slices.Concat((*table)[:at], (*table)[at+1:])
	}
	*table = slices.Concat(*table, rows[:len(rows)-strings.Count(fmt.Sprint(diff), "-")])
	b := batchOf(otherFields, rows)
	b.Diff = diff
	return []*batch.Batch{b}
}

// traffic returns calls that bring all of some random rows, with pauses and changes to known.
func traffic(r *reference.Random, known []reference.Row) (calls []func(*engine.Flow) error) {
	events := r.Disorder(r.Events(r.IntN(60)))
	names := []string{"events", "signed", "others"}
	left := [][]reference.Row{events, r.Retract(events), r.Disorder(r.Others(r.IntN(30)))}
	var fed [3]int64
	for now := int64(1_800_000_000e6); len(left[0])+len(left[1])+len(left[2]) > 0; {
		now += r.Int64N(1500e3)
		switch at, i := now, r.IntN(3); r.IntN(8) {
		case 0:
			rows := change(r, &known)
			calls = append(calls, func(f *engine.Flow) error { return f.SetTable("known", rows, at) })
		case 1:
			quiet := r.Int64N(4e6)
			calls = append(calls, func(f *engine.Flow) error { return f.Tick(names[i], at, quiet) })
		default:
			var rows []engine.Arrived
			for n := 1 + r.IntN(5); n > 0 && len(left[i]) > 0; n-- {
				size := min(1+r.IntN(2), len(left[i]))
				rows = append(rows, engine.Arrived{Rows: batchOf([][]batch.Field{eventFields, otherFields}[i/2], left[i][:size]), FirstRow: fed[i], At: at})
				left[i], fed[i] = left[i][size:], fed[i]+int64(size)
			}
			calls = append(calls, func(f *engine.Flow) error { return f.Feed(names[i], rows) })
		}
	}
	for _, name := range names {
		calls = append(calls, func(f *engine.Flow) error { return f.End(name, 1_900_000_000e6) })
	}
	return calls
}

// A view gives the same rows alone as it does among others, in a flow that is saved and
// loaded again and again, each time with other threads and perhaps fewer views.
func TestRestoredViewsGoOnAsBefore(t *testing.T) {
	eachSeed(t, 250, func(t *testing.T, r *reference.Random) {
		known := r.Others(r.IntN(12))
		objects, calls := standingObjects(t, known), traffic(r, known)
		settings := map[string]string{"time_zone": r.Zone.String(), "revise_memory": []string{"0", "64MB", "64MB"}[r.IntN(3)]}
		texts := []string{r.Standing(), r.Standing()}
		texts = append(texts, strings.Replace(texts[0], " FROM events", ", 1 AS one FROM events", 1), strings.NewReplacer("sum(", "min(", "count(*)", "max(id)").Replace(texts[0]))
		r.Shuffle(3, func(i, j int) { texts[1+i], texts[1+j] = texts[1+j], texts[1+i] })
		var views []engine.Standing
		var want, got sent
		for i, text := range texts {
			if _, err := engine.NewFlow(t.Context(), engine.Config{}, objects, []engine.Standing{standing(t, text, settings, &sent{})}); err == nil {
				views = append(views, standing(t, text, settings, []*sent{&got, {}}[min(i, 1)]))
			} else if _, refused := errors.AsType[*sql.Error](err); !refused {
				succeed(t, text, err)
			} else if i == 0 {
				t.Skip(text, ": ", err)
			}
		}
		alone := newFlow(t, engine.Config{Threads: 1}, objects, standing(t, texts[0], settings, &want))
		shuffled := func() *engine.Flow {
			order := slices.Clone(views)
			r.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			return newFlow(t, engine.Config{Threads: 1 + r.IntN(4)}, objects, order...)
		}
		f := shuffled()
		for _, call := range calls {
			succeed(t, texts[0], call(alone))
			if succeed(t, texts, call(f)); r.IntN(5) == 0 {
				saved := checkpoint{}
				succeed(t, texts, f.Save(saved.write))
				views = views[:max(len(views)-r.IntN(3)/2, 1)]
				f = shuffled()
				succeed(t, texts, f.Load(saved.read))
			}
		}
		if got.String() != want.String() {
			t.Fatalf("%s\n%v\ngives\n%v\nwant\n%v", strings.Join(texts, ";\n"), settings, &got, &want)
		}
	})
}

func TestViewsThatAreAlikeGiveWhatEachDoesAlone(t *testing.T) {
	eachSeed(t, 50, func(t *testing.T, r *reference.Random) {
		objects, calls, texts := standingObjects(t, nil), traffic(r, nil), r.Alike()
		settings := map[string]string{"time_zone": r.Zone.String(), "revise_memory": []string{"0", "64MB"}[r.IntN(2)]}
		got, views := make([]sent, len(texts)), make([]engine.Standing, len(texts))
		for i, text := range texts {
			views[i] = standing(t, text, settings, &got[i])
		}
		f := newFlow(t, engine.Config{Threads: 2}, objects, views...)
		for _, call := range calls {
			if succeed(t, texts, call(f)); r.IntN(20) == 0 {
				saved := checkpoint{}
				succeed(t, texts, f.Save(saved.write))
				f = newFlow(t, engine.Config{Threads: 2}, objects, views...)
				succeed(t, texts, f.Load(saved.read))
			}
		}
		for i, text := range texts {
			var want sent
			alone := newFlow(t, engine.Config{Threads: 1}, objects, standing(t, text, settings, &want))
			for _, call := range calls {
				succeed(t, text, call(alone))
			}
			if got[i].String() != want.String() {
				t.Fatalf("among\n%s\n%v\n%s gives\n%v\nwant\n%v", strings.Join(texts, ";\n"), settings, text, &got[i], &want)
			}
		}
	})
}

// Many groups, few of whose rows share a cell, make a bundle stand aside and come back.
func TestViewsThatAreAlikeWithManyGroups(t *testing.T) {
	for _, test := range []string{"x > %d", "x = %d"} {
		var texts []string
		for i := range 5 {
			texts = append(texts, fmt.Sprintf("SELECT id, count(*) FROM events WHERE "+test+" GROUP BY id", i-4))
		}
		objects, events := standingObjects(t, nil), reference.NewRandom(1).Events(12_000)
		f, out := flowOf(t, engine.Config{Threads: 2}, objects, texts...)
		alone, want := flowOf(t, engine.Config{}, objects, texts[2])
		for from, size := 0, 11_000; from < len(events); from, size = from+size, 25 {
			rows := arrived(events[from:from+size], int64(from), 0)
			succeed(t, texts, errors.Join(f.Feed("events", rows), alone.Feed("events", rows)))
		}
		if out[2].String() != want[0].String() {
			t.Errorf("%s differs among others", texts[2])
		}
	}
}
