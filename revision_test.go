package riffle_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/reference"
)

// trickle is a live source that pauses before each chunk. A row's record is its first column.
type trickle struct {
	*connect.Stored
	pause   time.Duration
	endless bool
	each    func(chunk int) // or nil
}

func (s *trickle) Info() connect.Info {
	info := s.Stored.Info()
	info.Live, info.Endless = true, s.endless
	return info
}

func (s *trickle) Scan(ctx context.Context, columns []int) (connect.Scan, error) {
	scan, err := s.Stored.Scan(ctx, columns)
	return &trickleScan{Scan: scan, source: s}, err
}

type trickleScan struct {
	connect.Scan
	source *trickle
	claims int
}

func (s *trickleScan) Reader() connect.Reader {
	return &trickleReader{Reader: s.Scan.Reader(), scan: s}
}

type trickleReader struct {
	connect.Reader
	scan  *trickleScan
	chunk int
}

func (r *trickleReader) Claim() error {
	s := r.scan
	time.Sleep(s.source.pause)
	if r.chunk, s.claims = s.claims, s.claims+1; s.source.each != nil {
		s.source.each(r.chunk)
	}
	return r.Reader.Claim()
}

func (r *trickleReader) Records(dst *batch.Vector) {
	first := r.scan.source.Batches[r.chunk].Cols[0].Ints
	dst.Reset(len(first))
	for i, value := range first {
		dst.SetText(i, strconv.AppendInt(nil, value, 10))
	}
}

// lateRun runs a query on rows that come so slowly that any which are out of order are
// late. It returns the result, and the rows that were not set aside.
func lateRun(t *testing.T, r *reference.Random, text string, events []reference.Row) (got [][]any, counted []reference.Row) {
	counted = slices.Clone(events)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))) // so that no row is from the future
		source := &trickle{Stored: stored(eventFields, events, 1+r.IntN(4)), pause: time.Microsecond}
		got = query(t, engine.Config{Threads: 1 + r.IntN(3), Open: func(string) connect.Source { return source },
			Reject: func(reject connect.Reject) {
				counted = slices.DeleteFunc(counted, func(row reference.Row) bool {
					return string(reject.Record) == fmt.Sprint(row["id"])
				})
			}}, "SET lateness = 0; "+inZone(r, text))
	})
	return got, counted
}

// lastRevisions returns the rows of the last revision of each refresh, by its end.
// A session replaces those that it overlaps.
func lastRevisions(rows [][]any, sessions bool) map[int64][][]any {
	byEnd, revisions := map[int64][][]any{}, map[int64]any{}
	for _, row := range rows {
		start, end := row[0].(int64), row[1].(int64)
		if revisions[end] != row[2] {
			maps.DeleteFunc(byEnd, func(other int64, old [][]any) bool {
				return other == end || sessions && other > start && old[0][0].(int64) < end
			})
		}
		revisions[end], row[2] = row[2], int64(0)
		byEnd[end] = append(byEnd[end], row)
	}
	return byEnd
}

// lateEvents returns rows that are out of order, but for the first.
func lateEvents(r *reference.Random) []reference.Row {
	events := r.Events(2 + r.IntN(50))
	return slices.Concat(events[:1], r.Disorder(events[1:]))
}

// talkative completes a query so that it prints something at every refresh, and each
// revision can be seen. Its first columns are the window's bounds and the revision.
func talkative(r *reference.Random, sources reference.Query) *reference.Query {
	for {
		q := sources
		if r.Clauses(&q); q.Grouped && (len(q.Keys) == 0 || q.Rollup) && q.Having == nil && q.Items[len(q.Items)-1].Name != "" {
			revision := reference.Expr{SQL: "revision", Eval: func(reference.Scope) any { return int64(0) }}
			q.Items = slices.Insert(q.Items, 0, reference.Item{Expr: reference.WindowStart(), Name: "ws"},
				reference.Item{Expr: reference.WindowEnd(), Name: "we"}, reference.Item{Expr: revision, Name: "rev"})
			return &q
		}
	}
}

func checkRevisions(t *testing.T, q *reference.Query, got [][]any, want []reference.Result) {
	t.Helper()
	byEnd := lastRevisions(got, q.Window.Gap.N > 0)
	for _, result := range want {
		if a, b := spell(byEnd[result.End], q.Ordered), spell(result.Rows, q.Ordered); a != b {
			t.Fatalf("%s\nthe last revision at %d is\n%s\nwant\n%s", q, result.End, a, b)
		}
	}
	if q.Window.Gap.N > 0 && len(byEnd) != len(want) {
		t.Fatalf("%s\ngives %d sessions, want %d", q, len(byEnd), len(want))
	}
}

func TestLastRevisionsEqualTheAnswerOnAFile(t *testing.T) {
	eachSeed(t, 300, func(t *testing.T, r *reference.Random) {
		w := r.TimeWindow()
		if r.IntN(4) == 0 {
			w = r.Session()
			w.Per = ""
		}
		q := talkative(r, reference.Query{Window: w})
		text := q.String()
		if r.IntN(2) == 0 {
			text = fmt.Sprintf("SET revise_memory = %d; %s", r.IntN(4000), text)
		}
		events := lateEvents(r)
		got, counted := lateRun(t, r, text, events)
		if len(counted) < len(events) && text == q.String() {
			t.Fatalf("%s\nset rows aside", text)
		}
		checkRevisions(t, q, got, q.Run(counted, nil))
	})
}

func TestRevisionsReachAWindowOverASubquery(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, r *reference.Random) {
		inner := r.Subquery([]reference.Window{r.TimeWindow(), r.Session()}[r.IntN(2)])
		w := r.TimeWindow()
		w.SinceStart = false // its start would depend on results that were taken back
		q, events := talkative(r, reference.Query{Inner: inner, Window: w}), lateEvents(r)
		got, _ := lateRun(t, r, q.String(), events)
		// The refreshes start with the first result to come, and a late one adds only its own.
		want := slices.DeleteFunc(q.Run(events, nil), func(result reference.Result) bool {
			return len(got) > 0 && result.End < got[0][1].(int64) && !slices.ContainsFunc(got, func(row []any) bool { return row[1] == result.End })
		})
		checkRevisions(t, q, got, want)
	})
}

// Changes must add up to the last refresh, whatever the window.
func TestChangesAddUpWithLateRows(t *testing.T) {
	eachSeed(t, 300, func(t *testing.T, r *reference.Random) {
		q := &reference.Query{Window: r.Window(), Emit: "CHANGES"}
		if q.Window.Gap.N > 0 {
			q.Window = r.TimeWindow()
		}
		r.Clauses(q)
		got, counted := lateRun(t, r, fmt.Sprintf("SET revise_memory = %d; %s", 10<<r.IntN(20), q), lateEvents(r))
		sum := map[string]int64{}
		for _, row := range got {
			text := reference.Text(row[1:])
			if sum[text] += row[0].(int64); sum[text] < 0 {
				t.Fatalf("%s\ndeletes %s, which is not there", q, text)
			}
		}
		q.Emit = "SNAPSHOT"
		want := append([]reference.Result{{}}, q.Run(counted, nil)...)
		for _, row := range want[len(want)-1].Rows {
			sum[reference.Text(row)]--
		}
		if maps.DeleteFunc(sum, func(_ string, n int64) bool { return n == 0 }); len(sum) > 0 {
			t.Fatalf("%s\nthe sum of the changes differs from the last refresh by %v", q, sum)
		}
	})
}

func TestInsertsShowTheLastRevisionOfEveryWindow(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, r *reference.Random) {
		q := talkative(r, reference.Query{Window: r.TimeWindow(), Emit: "INSERTS"})
		q.Items = slices.Delete(q.Items, 2, 3)
		got, counted := lateRun(t, r, fmt.Sprintf("SET revise_memory = %d; %s", 10<<r.IntN(20), q), lateEvents(r))
		inserted := spell(got, true)
		for _, result := range q.Run(counted, nil) {
			for _, row := range result.Rows {
				if text := reference.Text(row); !strings.Contains(inserted, text) {
					t.Fatalf("%s\nnever inserts %s", q, text)
				}
			}
		}
	})
}
