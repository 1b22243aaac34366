package riffle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/reference"
)

// sum returns the result that a view's appends or changes add up to.
func (s *sent) sum(t *testing.T) (rows [][]any) {
	for _, step := range s.steps {
		for _, row := range step {
			switch {
			case s.mode != plan.Changes:
				rows = append(rows, row)
			case row[0] == int64(1):
				rows = append(rows, row[1:])
			default:
				at := slices.IndexFunc(rows, func(old []any) bool { return reference.Text(old) == reference.Text(row[1:]) })
				if at < 0 {
					t.Fatalf("%v is retracted, and was never sent", row)
				}
				rows = slices.Delete(rows, at, at+1)
			}
		}
	}
	return rows
}

// plainly returns the result of a query on files with these rows.
func plainly(t *testing.T, text string, events, known []reference.Row) [][]any {
	files := map[string]connect.Source{"events": stored(eventFields, events, 100), "known": stored(otherFields, known, 100)}
	text = strings.NewReplacer(" events", " 'events'", " known", " 'known'").Replace(text)
	return query(t, engine.Config{Threads: 1, Open: func(uri string) connect.Source { return files[uri] }}, text)
}

// withChangingTable feeds a view, and changes its table between the steps. After each
// it calls check with the step's rows, if any, and with the table.
func withChangingTable(t *testing.T, text string, r *reference.Random, check func(out *sent, step, known []reference.Row)) {
	known, out := r.Others(r.IntN(30)), &sent{}
	f := newFlow(t, engine.Config{Threads: 2}, standingObjects(t, known), standing(t, text, nil, out))
	succeed(t, text, f.Start())
	for i, events := 0, r.Events(24); len(events) > 0; i++ {
		if r.IntN(2) == 0 && i > 0 {
			succeed(t, text, f.SetTable("known", change(r, &known), 1))
			check(out, nil, known)
			continue
		}
		succeed(t, text, f.Feed("events", []engine.Arrived{{Rows: batchOf(eventFields, events[:4]), FirstRow: int64(24 - len(events)), At: 1_800_000_000e6}}))
		check(out, events[:4], known)
		events = events[4:]
	}
}

func TestARowSeesATableAsItIsOnArrival(t *testing.T) {
	texts := []string{
		"SELECT id, rx FROM events JOIN known ON k = rk",
		"SELECT id, rx FROM known JOIN events ON k = rk AND x > rx",
		"SELECT id, rt FROM known RIGHT JOIN events ON x = rx",
		"SELECT id, rk FROM events LEFT JOIN known ON x = rx AND rk <> 'a'",
		"SELECT id, rx FROM events, known",
		"SELECT id, rx FROM events JOIN known ON rt BETWEEN t - INTERVAL 3 SECONDS AND t",
		"SELECT id, rt FROM events ASOF LEFT JOIN known ON k = rk AND t >= rt",
		"SELECT id FROM events WHERE x IN (SELECT rx FROM known)",
		"SELECT id, x NOT IN (SELECT rx FROM known WHERE rk = 'a') FROM events",
		"SELECT id FROM events WHERE NOT EXISTS (FROM known WHERE rk = k AND rx > x)",
		"SELECT id, (SELECT max(rx) FROM known), (SELECT count(*) FROM known WHERE rk = k) FROM events",
		"SELECT id, rx FROM events JOIN (SELECT * FROM known ORDER BY rx, rk, rt LIMIT 3) ON k = rk",
		"SELECT id, n FROM events JOIN (SELECT a.rk, count(*) AS n FROM known a JOIN known b USING (rx) GROUP BY a.rk) ON k = rk",
		"SELECT id, a.rx, b.rk FROM events JOIN known a ON k = a.rk LEFT JOIN known b ON x = b.rx",
		"SELECT id, rx FROM events JOIN (SELECT rx FROM known UNION VALUES (3)) ON x = rx",
	}
	eachSeed(t, 3*len(texts), func(t *testing.T, r *reference.Random) {
		text := texts[r.IntN(len(texts))]
		var want [][]any
		withChangingTable(t, text, r, func(out *sent, step, known []reference.Row) {
			if step != nil {
				want = append(want, plainly(t, text, step, known)...)
			}
			if got := spell(out.sum(t), false); got != spell(want, false) || out.mode != plan.Appends {
				t.Fatalf("%s\ngives %s %s\nwant %s", text, out.mode, got, spell(want, false))
			}
		})
	})
}

func TestOtherResultsFollowATable(t *testing.T) {
	texts := []string{
		"SELECT * FROM known WHERE rx > 2",
		"SELECT rk, count(*), min(rx), median(rx) FROM known GROUP BY rk",
		"SELECT count(*) FROM known",
		"SELECT DISTINCT rk FROM known",
		"SELECT * FROM known ORDER BY rx, rk, rt LIMIT 3",
		"SELECT rt, rank() OVER (PARTITION BY rk ORDER BY rt) FROM known",
		"SELECT a.rt, b.rt FROM known a LEFT JOIN known b ON a.rx = b.rx + 1",
		"SELECT rk, v FROM (VALUES ('a'), ('z')) t(v) LEFT JOIN known ON v = rk",
		"SELECT rx FROM known WHERE rx > (SELECT avg(rx) FROM known)",
		"SELECT rx, id FROM known LEFT JOIN events ON x = rx",
		"SELECT rx FROM known WHERE rx IN (SELECT x FROM events)",
		"SELECT n, rx FROM (SELECT k, count(*) AS n FROM events GROUP BY k) JOIN known ON k = rk",
		"SELECT x FROM events UNION ALL SELECT rx FROM known",
		"SELECT x FROM events EXCEPT SELECT rx FROM known",
	}
	eachSeed(t, 3*len(texts), func(t *testing.T, r *reference.Random) {
		text := texts[r.IntN(len(texts))]
		var events []reference.Row
		withChangingTable(t, text, r, func(out *sent, step, known []reference.Row) {
			events = append(events, step...)
			if got, want := spell(out.sum(t), false), spell(plainly(t, text, events, known), false); got != want {
				t.Fatalf("%s\ngives %s %s\nwant %s", text, out.mode, got, want)
			}
		})
	})
}

func TestAWindowSeesATableAsItIsAtTheRefresh(t *testing.T) {
	texts := []string{
		"SELECT id, rx FROM events [LAST 8 ROWS EVERY 4 ROWS] FULL JOIN known ON x = rx",
		"SELECT id, rx FROM known LEFT JOIN events [LAST 20 ROWS EVERY 4 ROWS] ON x = rx",
		"SELECT n, rx FROM (SELECT k, count(*) AS n FROM events [LAST 20 ROWS EVERY 4 ROWS] GROUP BY k) JOIN known ON k = rk",
		"SELECT x FROM events [LAST 20 ROWS EVERY 4 ROWS] UNION ALL SELECT rx FROM known",
	}
	eachSeed(t, 3*len(texts), func(t *testing.T, r *reference.Random) {
		text := texts[r.IntN(len(texts))]
		var events []reference.Row
		withChangingTable(t, text, r, func(out *sent, step, known []reference.Row) {
			events = append(events, step...)
			var want [][]any
			if step != nil {
				want = plainly(t, strings.Replace(text, " EVERY 4 ROWS", "", 1), events, known)
			}
			if got := spell(out.sum(t), false); got != spell(want, false) {
				t.Fatalf("%s\ngives %s\nwant %s", text, got, spell(want, false))
			}
			out.steps = nil
		})
	})
}
