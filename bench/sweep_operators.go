package main

import "fmt"

// operatorCase is a name, a query with a column r, and DuckDB's form of it.
type operatorCase [3]string

func (s *sweep) operators() (all []family) {
	add := func(name string, rows int, cases ...operatorCase) {
		f := family{name: name, rows: rows}
		for _, c := range cases {
			f.probes = append(f.probes, s.column(c[0], c[1], c[2]))
		}
		all = append(all, f)
	}
	const rows = 1_000_000
	add("Filters and groups", rows, []operatorCase{
		{"rare rows", "SELECT id, name AS r FROM $t WHERE i % 1000 = 0"},
		{"half the rows", "SELECT id, name AS r FROM $t WHERE x > 100 AND (b OR word = 'river')"},
		{"unnest", "SELECT id, r FROM $t, unnest(basket) AS e(r)"},
		{"short text keys", "SELECT word, sum(i) AS r FROM $t GROUP BY word"},
		{"many text keys", "SELECT name, sum(i) AS r FROM $t GROUP BY name"},
		{"three keys", "SELECT k, word, b, sum(i) AS r FROM $t GROUP BY ALL"},
		{"keys with NULLs", "SELECT gappy, sum(i) AS r FROM $t GROUP BY gappy"},
		{"DOUBLE keys", "SELECT y, sum(i) AS r FROM $t GROUP BY y"},
		{"array keys", "SELECT basket[:2], sum(i) AS r FROM $t GROUP BY 1"},
		{"one hot key", "SELECT hot, sum(i) AS r FROM $t GROUP BY hot"},
		{"ROLLUP", "SELECT k, word, sum(i) AS r FROM $t GROUP BY ROLLUP (k, word)"},
		{"CUBE", "SELECT n, word, b, sum(i) AS r FROM $t GROUP BY CUBE (n, word, b)"},
		{"FILTER", "SELECT k, sum(i) FILTER (WHERE b) AS r FROM $t GROUP BY k"},
		{"sum(DISTINCT)", "SELECT k, sum(DISTINCT i) AS r FROM $t GROUP BY k"},
		{"ORDER BY in a call", "SELECT k, string_agg(word, '' ORDER BY u) AS r FROM $t GROUP BY k"},
		{"count(DISTINCT) of all", "SELECT count(DISTINCT i) AS r FROM $t"},
		{"median of all", "SELECT median(x) AS r FROM $t"},
	}...)
	add("Ten million keys", 10_000_000, []operatorCase{
		{"groups", "SELECT u, sum(i) AS r FROM $keys GROUP BY u"},
		{"count(DISTINCT)", "SELECT count(DISTINCT u) AS r FROM $keys"},
		{"join", "SELECT sum(a.i - b.id) AS r FROM $keys a JOIN $keys b ON a.u = b.id * 1000003"},
	}...)
	add("Sets", rows, []operatorCase{
		{"DISTINCT", "SELECT DISTINCT k, name AS r FROM $t"},
		{"DISTINCT ON", "SELECT DISTINCT ON (m) m, x AS r FROM $t ORDER BY m, u"},
		{"UNION ALL", "SELECT i AS r FROM $t UNION ALL SELECT j FROM $t"},
		{"UNION", "SELECT i AS r FROM $t UNION SELECT j FROM $t"},
		{"INTERSECT", "SELECT i AS r FROM $t INTERSECT SELECT j FROM $t"},
		{"EXCEPT", "SELECT i AS r FROM $t EXCEPT SELECT j FROM $t"},
		{"EXCEPT ALL", "SELECT m AS r FROM $t EXCEPT ALL SELECT hot FROM $t"},
	}...)
	const keyed = "(SELECT id AS key, name AS r FROM $t WHERE id < $rows // 20) b"
	add("Joins", rows, []operatorCase{
		{"small table", "SELECT a.id, r FROM $t a JOIN (SELECT id, name AS r FROM $t WHERE id < 1000) b ON a.k = b.id"},
		{"LEFT", "SELECT id, r FROM $t LEFT JOIN " + keyed + " ON m = key"},
		{"FULL", "SELECT id, r FROM $t FULL JOIN " + keyed + " ON m = key"},
		{"one hot key", "SELECT id, r FROM $t JOIN " + keyed + " ON hot = key"},
		{"one hot key in the table", "SELECT a.id, b.x AS r FROM $t a JOIN $t b ON a.id = b.hot"},
		{"text keys", "SELECT id, r FROM $t JOIN (SELECT name, count(*) AS r FROM $t GROUP BY name) USING (name)"},
		{"IN", "SELECT id AS r FROM $t WHERE i IN (SELECT j FROM $t)"},
		{"NOT EXISTS", "SELECT id AS r FROM $t a WHERE NOT EXISTS (FROM $t b WHERE b.j = a.i)"},
		{"correlated subquery", "SELECT id AS r FROM $t a WHERE x > (SELECT avg(x) FROM $t b WHERE b.k = a.k)"},
		{"ranges", "SELECT a.id, b.id AS r FROM $t a JOIN (SELECT id FROM $t WHERE id < 1000) b ON a.i BETWEEN 1000 * b.id AND 1000 * b.id + 999"},
		{"within a time", "SELECT a.id, b.id AS r FROM $t a JOIN $t b ON a.m = b.m AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 1 MINUTE"},
		{"ASOF", "SELECT a.id, b.x AS r FROM $t a ASOF JOIN $t b ON a.k = b.k AND a.ts > b.ts"},
		{"CROSS", "SELECT a.i + b.i AS r FROM $t a, (SELECT i FROM $t WHERE id < 10) b"},
	}...)
	over := func(name, call string) operatorCase {
		return operatorCase{name, "SELECT id, " + call + " AS r FROM $t"}
	}
	add("OVER", rows,
		over("running total", "sum(i) OVER (ORDER BY ts)"),
		over("many keys", "sum(i) OVER (PARTITION BY m ORDER BY ts)"),
		over("one hot key", "avg(x) OVER (PARTITION BY hot ORDER BY ts ROWS 9 PRECEDING)"),
		over("a length of time", "max(x) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL 5 MINUTE PRECEDING)"),
		over("rows on both sides", "sum(i) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING)"),
		over("whole partitions", "sum(i) OVER (PARTITION BY k)"),
		over("another order", "rank() OVER (PARTITION BY word ORDER BY x)"),
		operatorCase{"first three of each key", "SELECT id AS r FROM $t QUALIFY row_number() OVER (PARTITION BY k ORDER BY u) <= 3"})
	all = append(all, s.sorts(), s.shapes())

	const tumbling = "SELECT k, sum(i) AS r FROM $t GROUP BY k, "
	window := func(name, window, peer string) operatorCase {
		return operatorCase{name, "SELECT k, sum(i) AS r FROM $t " + window + " GROUP BY k", peer}
	}
	add("Windows", rows,
		window("tumbling time", "[EVERY 1 MINUTE]", tumbling+"date_trunc('minute', ts)"),
		window("tumbling rows", "[EVERY 10000 ROWS]", tumbling+"id // 10000"),
		window("one row a pane", "[EVERY 1 ROWS]", tumbling+"id"),
		window("sliding time", "[LAST 10 MINUTES EVERY 1 MINUTE]", none),
		// Summed, since any_value would have to keep every group that may be retracted.
		operatorCase{"a thousand panes", "SELECT sum(s) AS r FROM (SELECT k, sum(i) AS s FROM $t [LAST 1000 SECONDS EVERY 1 SECOND] GROUP BY k)", none},
		window("landmark", "[SINCE START EVERY 10000 ROWS]", none),
		window("fixed", "[FROM '2025-01-01' TO '2025-01-01 02:00:00']", "SELECT k, sum(i) AS r FROM $t WHERE ts < '2025-01-01 02:00:00' GROUP BY k"),
		window("the last rows of each key", "[LAST 3 ROWS PER m EVERY 10000 ROWS]", none),
		window("sessions", "[SESSION GAP 20 SECONDS PER k]", "SELECT k, sum(i) AS r FROM (SELECT k, i, sum(new) OVER (PARTITION BY k ORDER BY ts) AS session FROM "+
			"(SELECT k, i, ts, coalesce(ts - lag(ts) OVER (PARTITION BY k ORDER BY ts) >= INTERVAL 20 SECOND, true)::INT AS new FROM $t)) GROUP BY k, session"),
		operatorCase{"each arrival", "SELECT max(x) AS r FROM $t [LAST 1000 ROWS]", none},
		operatorCase{"out of order", "SELECT n, sum(i) AS r FROM $t [EVERY 1 MINUTE ON ts + to_seconds(i % 10000)] GROUP BY n",
			"SELECT n, sum(i) AS r FROM $t GROUP BY n, date_trunc('minute', ts + to_seconds(i % 10000))"},
		operatorCase{"sliding top", "SELECT m, sum(i) AS r FROM $t [LAST 10 MINUTES EVERY 1 MINUTE] GROUP BY m ORDER BY r DESC LIMIT 10", none},
		operatorCase{"sliding DISTINCT", "SELECT DISTINCT k AS r FROM $t [LAST 10 MINUTES EVERY 1 MINUTE]", none},
		operatorCase{"tumbling join", "SELECT a.x + b.x AS r FROM $t [EVERY 1 MINUTE] a JOIN $t [EVERY 1 MINUTE] b ON a.i = b.j",
			"SELECT a.x + b.x AS r FROM $t a JOIN $t b ON a.i = b.j AND date_trunc('minute', a.ts) = date_trunc('minute', b.ts)"},
		operatorCase{"sliding join", "SELECT count(*) AS r FROM $t [LAST 10 MINUTES EVERY 10 SECONDS] a JOIN $t [LAST 10 MINUTES EVERY 10 SECONDS] b ON a.i = b.j", none},
		operatorCase{"a window on a window", "SELECT k, max(s) AS r FROM (SELECT k, sum(i) AS s FROM $t [EVERY 10 SECONDS] GROUP BY k) [EVERY 10 MINUTES] GROUP BY k", none})

	pattern := func(name, key, clauses string) operatorCase {
		return operatorCase{name, fmt.Sprintf("FROM $t MATCH_RECOGNIZE (PARTITION BY %s ORDER BY ts MEASURES count(*) AS r %s)", key, clauses), none}
	}
	const dip = "PATTERN (top down+ up+) DEFINE down AS x < PREV(x), up AS x > PREV(x)"
	add("Event patterns", rows,
		pattern("a fall and a rise", "k", dip), pattern("many keys", "m", dip), pattern("one hot key", "hot", dip),
		pattern("overlapping", "k", "AFTER MATCH SKIP TO NEXT ROW "+dip),
		pattern("all rows", "k", ", classifier() AS v, match_number() AS nth ALL ROWS PER MATCH "+dip),
		pattern("a rare end", "k", "PATTERN (one other* two) WITHIN 10 MINUTES DEFINE one AS b, two AS i < 1000 AND NEXT(i) > 0"),
		pattern("a condition on the match", "k", "PATTERN (one more+) DEFINE more AS x > one.x AND sum(more.x) < 5000"))
	return all
}

// sorts print their results, since an order within a subquery need not be kept.
func (s *sweep) sorts() family {
	f := family{name: "Sorts", rows: 1_000_000}
	for _, c := range [][2]string{
		{"numbers", "x"}, {"in order already", "ts"}, {"text", "name"}, {"three keys", "word, k DESC, x"}, {"one hot key", "hot, u"},
		{"top ten", "u LIMIT 10"}, {"top ten, each row better", "id DESC LIMIT 10"}, {"top tenth", "u LIMIT $rows // 10"},
	} {
		f.probes = append(f.probes, s.query(c[0], "SELECT id FROM $t ORDER BY "+c[1], same))
	}
	return f
}

func (s *sweep) shapes() family {
	f := family{name: "Wide rows and long strings", rows: 50_000}
	for _, c := range []operatorCase{
		{"wide sort", "FROM $wide ORDER BY i0"},
		{"wide DISTINCT", "SELECT count(*) FROM (SELECT DISTINCT * FROM $wide)"},
		{"wide join", "FROM $wide a JOIN $wide b ON a.i0 % $rows = b.id"},
		{"long keys", "SELECT count(*) FROM (SELECT s, count(*) FROM $long GROUP BY s)"},
		{"long sort", "SELECT id FROM $long ORDER BY s"},
		{"long join", "SELECT sum(b.k) FROM $long a JOIN $long b USING (s)"},
		{"long min", "SELECT k, length(min(s)) FROM $long GROUP BY k"},
		{"long LIKE", "SELECT count(*) FROM $long WHERE s LIKE '%abc%river%'"},
		{"long ILIKE", "SELECT count(*) FROM $long WHERE s ILIKE '%ABC%'"},
		{"long regexp", `SELECT count(*) FROM $long WHERE regexp_matches(s, '[a-f]{4}\d{4}')`},
		{"long upper and length", "SELECT sum(length(upper(s))) FROM $long"},
		{"long substring", "SELECT max(substring(s, 1000, 10) || right(s, 5)) FROM $long"},
		{"long replace and split", "SELECT sum(len(string_split(replace(s, 'the', 'a'), ' '))) FROM $long"},
	} {
		f.probes = append(f.probes, s.query(c[0], c[1], c[2]))
	}
	return f
}
