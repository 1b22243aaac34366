package db_test

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/db"
)

func TestExplainSubscribeGivesTheStandingPlan(t *testing.T) {
	b := open(t, db.Options{})
	b.run(orders + "CREATE TABLE prices (item TEXT, price BIGINT); CREATE STREAM ticks (time TIMESTAMP)")
	const windowed = "SELECT count(*) FROM ticks [EVERY 1 HOUR]"
	for _, c := range [][2]string{
		{"SUBSCRIBE totals", "Scan orders"},
		{"SUBSCRIBE (SELECT max(price) FROM prices)", "Aggregate max(price),changes"},
		{"SUBSCRIBE (FROM orders JOIN prices USING (item))", "Scan prices"},
		{"SUBSCRIBE (SELECT item, count(*) FROM orders GROUP BY 1)", "Emit changes"},
		{windowed, "exact on a file"},
	} {
		if got := b.run("EXPLAIN " + c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("the plan of %s lacks %q: %s", c[0], c[1], got)
		}
	}
	for _, statement := range []string{"SUBSCRIBE (" + windowed + ")", windowed + " EMIT SNAPSHOT"} {
		if got := b.run("EXPLAIN " + statement); strings.Contains(got, "file") {
			t.Errorf("%s is planned as on a file: %s", statement, got)
		}
	}
	b.refuse("EXPLAIN SUBSCRIBE nope", "nope")
}
