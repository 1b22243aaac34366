package reference

import (
	"fmt"
	"strings"
)

// Alike returns queries over the stream events that differ in a constant, a window or a call.
func (r *Random) Alike() (texts []string) {
	every := r.fixedSpan(3)
	windows := pick(r, []string{""}, []string{r.TimeWindow().String()},
		[]string{"[EVERY " + every.String() + "]", "[SINCE START EVERY " + every.String() + "]", r.TimeWindow().String(), r.TimeWindow().String()})
	tests := pick(r, []string{"true OR %d = 0"}, []string{"x = %d"}, []string{"x > %d", "x >= %d"}, []string{"f < %d", "f <= %d"}, []string{"s = chr(97 + %d)"},
		[]string{"g <> 1 AND x > %d"}, []string{"x = %d AND f > 9", "x = %d"}, []string{"x <> 0 AND 20 // x < %d"})
	calls := pick(r, []string{"count(*)"}, []string{"sum(x), min(f)", "avg(f * 2), count(s)", "sum(x) FILTER (g = 1)"}, []string{"max(x)", "median(x)"})
	key := pick(r, "k", "g % 2", "k, g")
	for range 5 + r.IntN(8) {
		from := fmt.Sprintf("FROM events %s WHERE "+pick(r, tests...), pick(r, windows...), r.IntN(8))
		texts = append(texts, fmt.Sprintf("SELECT %s, %s %s GROUP BY ALL", key, pick(r, calls...), from))
		if r.oneIn(8) {
			texts = append(texts, "SELECT id "+from+" LIMIT 3", "SELECT count(*) "+from)
		}
	}
	return texts
}

// Standing returns the text of a query of any form over the streams events, signed (the
// same rows, with their multiplicities) and others, and the table known, whose columns
// are those of others.
func (r *Random) Standing() string {
	if r.oneIn(2) {
		return strings.NewReplacer("read('events', diff => d)", "signed", "'events'", "events", "'others'", "others").Replace(r.Query().String())
	}
	window, span := r.TimeWindow().String(), r.fixedSpan(8).String()
	summary := pick(r, "approx_count_distinct(x)", "approx_quantile(f, 0.5)", "median(f)", "count(DISTINCT s)", "string_agg(s, '' ORDER BY id)",
		"mode(g)", "stddev(f)", "arg_max(s, id)", "frequent_items(s, top => 2)", "frequent_items(s, top => 2, error => 0.1)",
		"frequent_itemsets(items, support => 0.2)", "frequent_itemsets(items, support => 0.3, error => 0.1)", "max(x), avg(x)")
	over := pick(r, "lag(x, 2)", "lead(s)", "row_number()", "rank()", "sum(x)", "first_value(s)")
	frame := pick(r, "ROWS 3 PRECEDING", "ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING", "RANGE INTERVAL "+span+" PRECEDING")
	join := pick(r, "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
	return pick(r,
		fmt.Sprintf("SELECT g, %s FROM events %s GROUP BY g", summary, pick(r, "", window, window, r.Session().String())),
		fmt.Sprintf("SELECT k, sum(x), min(f) FROM %s GROUP BY k", pick(r, "events", "signed")),
		fmt.Sprintf("SELECT id, %s OVER (PARTITION BY k %s) FROM events", over, pick(r, "", "ORDER BY t")),
		fmt.Sprintf("SELECT id, %s OVER (PARTITION BY g ORDER BY t %s) FROM events", pick(r, "max(x)", "median(f)", "last_value(s)"), frame),
		fmt.Sprintf("SELECT id, lag(s) OVER w, sum(x) OVER (w ROWS UNBOUNDED PRECEDING), last_value(s) OVER (PARTITION BY g ORDER BY t "+
			"RANGE BETWEEN INTERVAL %s PRECEDING AND INTERVAL 1 MILLISECOND PRECEDING) FROM events WINDOW w AS (PARTITION BY k ORDER BY t)", span),
		fmt.Sprintf("SELECT id, n FROM events ASOF JOIN (SELECT rk, window_end AS e, count(*) AS n FROM others [EVERY %s] GROUP BY rk) ON k = rk AND t >= e", span),
		fmt.Sprintf("SELECT id, k FROM events %s QUALIFY %s OVER (PARTITION BY k ORDER BY x) <= 2", pick(r, "", window), pick(r, "rank()", "row_number()")),
		fmt.Sprintf("SELECT id, x FROM events %s LIMIT %d", pick(r, "", "ORDER BY x DESC, id"), 1+r.IntN(20)),
		fmt.Sprintf("SELECT DISTINCT k, g FROM events %s", pick(r, "", "EMIT SNAPSHOT")),
		fmt.Sprintf("SELECT id, rx FROM events %s %s ON k = rk %s", join, pick(r, "others", "known"), pick(r, "", "AND rt BETWEEN t - INTERVAL "+span+" AND t")),
		fmt.Sprintf("SELECT id, rx FROM events ASOF %s %s ON k = rk AND t %s rt", pick(r, "JOIN", "LEFT JOIN"), pick(r, "others", "known"), pick(r, ">=", "<")),
		fmt.Sprintf("SELECT id FROM events WHERE x %s (SELECT rx FROM %s)", pick(r, "IN", "NOT IN"), pick(r, "others", "known", "(VALUES (1), (2), (7)) v(rx)")),
		fmt.Sprintf("SELECT rx, count(*), sum(x) FROM events %s %s known ON k = rk GROUP BY rx", window, join),
		fmt.Sprintf("SELECT k, x FROM events %s UNION ALL SELECT rk, rx FROM known", pick(r, "", window)),
		fmt.Sprintf("SELECT rk, %s FROM known GROUP BY rk ORDER BY rk LIMIT 2", pick(r, "count(*)", "max(rx)")),
		fmt.Sprintf("SELECT k, count(*) FROM events %s GROUP BY k EMIT CHANGES", window),
		fmt.Sprintf("SELECT sum(n), max(n) FROM (SELECT k, count(*) AS n FROM events %s GROUP BY k) %s", pick(r, window, r.Session().String()), r.TimeWindow()),
		fmt.Sprintf("SELECT count(*) FROM events [EVERY %s ON epoch_ms(t)]", span),
	)
}
