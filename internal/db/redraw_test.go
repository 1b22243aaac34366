package db_test

import (
	"testing"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
)

func TestAWatchedSubscriptionIsRedrawnWhole(t *testing.T) {
	const query, sums = "SELECT item, sum(n) AS n FROM orders GROUP BY item ORDER BY n DESC", "item,n | a,2 | b,1"
	for _, c := range []struct {
		statement, first, then string
		redraw                 bool
	}{
		{"SUBSCRIBE totals", sums, " | b,6 | a,2", true},
		{"SUBSCRIBE (" + query + ")", sums, " | b,6 | a,2", true},
		{"SUBSCRIBE orders", "item,n | b,1 | a,2", " | b,5", false},
		{"SELECT item FROM orders WHERE n > 1 EMIT CHANGES", "diff,item | 1,a", " | 1,b", false},
	} {
		t.Run(c.statement, func(t *testing.T) {
			t.Parallel()
			b := open(t, db.Options{})
			b.run(orders + "INSERT INTO orders VALUES ('b', 1), ('a', 2)")
			s, results := &transcript{t: t}, make(chan engine.Result, 1)
			go func() {
				_ = b.Session(engine.Config{Watched: true}).Run(t.Context(), c.statement, func(r engine.Result) (engine.Sink, error) {
					results <- r
					return engine.Encode(s, "csv")(r)
				})
			}()
			s.await(c.first)
			b.run("INSERT INTO orders VALUES ('b', 5)")
			s.await(c.first + c.then)
			if r := <-results; r.Redraw != c.redraw {
				t.Errorf("Redraw is %v", r.Redraw)
			}
		})
	}
}
