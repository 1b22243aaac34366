package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/riffledb/riffle/internal/batch"
)

// randomRunningQuery returns calls that need only a value or a total for each key.
func randomRunningQuery(r *rand.Rand) (q overQuery) {
	by := oneOf(r, []int{overT}, []int{overT}, []int{overT, overID})
	for range 1 + r.IntN(3) {
		c := overCall{n: 1, by: by, orders: make([]batch.Order, len(by)), keys: oneOf(r, nil, []int{overK}, []int{overK, overX}), unit: "ROWS", from: -unbounded}
		switch c.function = oneOf(r, "last_value(x)", "last_value(x)", "lag(x, %d)", "lag(x, %d, id)", "sum(x)", "count(*)", "min(x)", "sum(x) FILTER (WHERE id %% 2 = 0)"); {
		case c.function == "last_value(x)" && len(by) == 1:
			c.unit, c.to = "RANGE", -1-r.IntN(3)
			c.from = oneOf(r, c.to, c.to-r.IntN(6), -unbounded)
		case c.function == "last_value(x)":
			c.to = -1
		case c.function[0] != 'l' && r.IntN(2) == 0:
			c.unit = "RANGE"
		}
		q.calls = append(q.calls, c)
	}
	return q
}

func TestRunningCallsMatchTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(300) {
			r := rand.New(rand.NewPCG(seed, 8))
			live := r.IntN(2) == 0
			rows, q, want := randomOverRows(r, r.IntN(oneOf(r, 20, 40, 150)), !live && r.IntN(2) == 0), randomRunningQuery(r), overResult{}
			q.answer(want, rows)
			checkOver(t, overConfig(rows, 1+r.IntN(4), oneOf(r, 1, 3, 10), live), q.text("id", "read('rows', lateness => 0)"), want)
		}
	})
}

// Each query takes a clock from what it reads. On a stream it must give what its twin does on
// a stored table, where nothing has a clock.
func TestClocksPassThroughViews(t *testing.T) {
	const (
		lagged = "CREATE VIEW v AS SELECT *, lag(x) OVER (PARTITION BY k ORDER BY t, id) AS y FROM s; "
		sums   = "SELECT k, window_end AS e, sum(x) AS n FROM %s [LAST 6 SECONDS EVERY 3 SECONDS] GROUP BY k"
	)
	same := func(query string) [2]string { return [2]string{query, query} }
	synctest.Test(t, func(t *testing.T) {
		for i, pair := range [][2]string{
			same(lagged + "SELECT revision, window_end, count(*), sum(y) FROM v [EVERY 4 SECONDS] HAVING count(*) > 0"),
			same(lagged + "SELECT id, y FROM v WHERE x > 2 UNION ALL SELECT -id, k + y FROM v WHERE y > 0"),
			same(lagged + "SELECT id, sum(y) OVER (ORDER BY t) FROM v WHERE y > 0"),
			same(lagged + "SELECT a.id, b.t FROM v a ASOF LEFT JOIN (FROM v WHERE y > 3) b ON a.k = b.k AND a.t > b.t"),
			same("SELECT revision, window_end, sum(n) FROM (" + fmt.Sprintf(sums, "s") + ") [EVERY 6 SECONDS ON window_start] HAVING count(*) > 0"),
			same("SELECT revision, window_end, sum(n) FROM (" + fmt.Sprintf(sums, "s") + ") [EVERY 6 SECONDS ON window_end - INTERVAL 1 SECOND] HAVING count(*) > 0"),
			{"SELECT id, e, n FROM s ASOF LEFT JOIN (" + fmt.Sprintf(sums, "s") + ") w ON s.k = w.k AND t >= e",
				"CREATE TABLE w AS " + fmt.Sprintf(sums, "s") + "; SELECT id, e, n FROM s ASOF LEFT JOIN w ON s.k = w.k AND t >= e"},
			{lagged + "SELECT id, e, n, lag(n) OVER (ORDER BY t, id) FROM v ASOF JOIN (" + fmt.Sprintf(sums, "v") + ") w ON v.k = w.k AND t > e",
				"CREATE TABLE w AS " + fmt.Sprintf(sums, "s") + "; SELECT id, e, n, lag(n) OVER (ORDER BY t, id) FROM s ASOF JOIN w ON s.k = w.k AND t > e"},
		} {
			for seed := range uint64(20) {
				r := rand.New(rand.NewPCG(seed, uint64(i)))
				rows, want := randomOverRows(r, 1+r.IntN(60), false), overResult{}
				if err := runOver(t.Context(), overConfig(rows, 1, 100, false), "CREATE TABLE s FROM 'rows'; "+pair[1], want.add); err != nil {
					t.Fatal(err)
				}
				config := overConfig(rows, 1+r.IntN(3), oneOf(r, 1, 3, 10), seed%4 > 0)
				checkOver(t, config, "CREATE STREAM s FROM 'rows' WITH (lateness => 0); "+pair[0], want)
			}
		}
	})
}
