package db_test

import (
	"fmt"
	"strings"
	"testing"
)

// The stored cubes hold each kind of state that a cube can keep.
const (
	exactStates = `count(*), count_if(n > 9), sum(n), sum(x), sum(n::DECIMAL(9, 2)), product(1 - n % 2 * 2), min(k), max(x), bool_or(n = 7), bit_xor(n),
		first(n), last(n), arg_max(k, n), approx_quantile(n, 0.5, error => 0.05)`
	storedCubes = `SET time_zone = 'Europe/Paris';
		CREATE STREAM s (ts TIMESTAMP, k TEXT, odd BIGINT, n BIGINT, x DOUBLE, items TEXT[]) WITH (retain => 0);
		CREATE CUBE plain WITH (keep => 2) AS SELECT ` + exactStates + `, var_pop(x), corr(x, n),
			approx_count_distinct(n, error => 0.1), distinct_sketch(n, error => 0.2), frequency_sketch(k, error => 0.1), frequency_moment(k, 2, error => 0.5),
			quantile_sketch(x, error => 0.1), histogram(x, buckets => 2), wavelet(odd), sample(n, size => 3), frequent_items(n * n % 50 // 4, top => 1, error => 0.1),
			frequent_itemsets(items, support => 0.9, error => 0.1), pca(ROW(x, n)), kmeans(odd, k => 2) FROM s GROUP BY ROLLUP (odd);
		CREATE CUBE doubling WITH (tilt => 'logarithmic', grain => '1 day', keep => 2) AS SELECT count(*) FROM s GROUP BY k;
		CREATE CUBE pyramid WITH (tilt => 'pyramidal', grain => '1 hour', keep => 2) AS SELECT count(*) FROM s GROUP BY k;`
)

// rowsOfDay returns a query of 300 rows that are some days into 2020.
func rowsOfDay(day int) string {
	return fmt.Sprintf(`SELECT TIMESTAMP '2020-01-01 12:00:00Z' + INTERVAL (%d * 86400000 + i) MILLISECOND AS ts, 'k' || i %% 3 AS k, i %% 2 AS odd,
		%[1]d * 300 + i AS n, (%[1]d * 300 + i) * 0.25::DOUBLE AS x, ['a', 'b' || i %% 3] AS items FROM range(300) t(i)`, day)
}

// The frames are in archives, in the checkpoint and still in the log. New rows then make them merge.
func TestStoredCubesOpen(t *testing.T) {
	insert := func(day int) string { return "INSERT INTO s " + rowsOfDay(day) + ";" }
	today := backUp(t, storedCubes+insert(0)+insert(200)+insert(201)+"FROM plain; FROM doubling; FROM pyramid", insert(1))
	eachStored(t, "cubes", today, func(b *base) {
		b.expect(`SELECT count(*) > 0 AS cold FROM riffle_frames WHERE memory_bytes = 0`, "cold | true")
		b.expect(`SELECT window_start, window_end, count(*) AS n FROM plain [FROM '2020-01-02' TO '2020-01-03']`,
			"window_start,window_end,n | 2019-12-31T23:00:00Z,2020-01-31T23:00:00Z,600")
		b.run(insert(2000))
		rows := rowsOfDay(0)
		for _, day := range []int{1, 200, 201, 2000} {
			rows += " UNION ALL " + rowsOfDay(day)
		}
		for _, query := range []string{
			"SELECT " + exactStates + ", round(var_pop(x) / 1000), round(corr(x, n), 6) FROM ?",
			"SELECT odd, " + exactStates + " FROM ? GROUP BY odd ORDER BY odd",
			"SELECT approx_count_distinct(n, error => 0.1), estimate(distinct_sketch(n, error => 0.2)) BETWEEN 1200 AND 1800 AS near FROM ?",
			"SELECT frequency(frequency_sketch(k, error => 0.1), 'k1'), quantile(quantile_sketch(x, error => 0.1), 0.9), len(sample(n, size => 3)) FROM ?",
			"SELECT frequent_itemsets(items, support => 0.9, error => 0.1) FROM ?",
			"SELECT kmeans(odd, k => 2) FROM ?",
		} {
			b.expect(strings.Replace(query, "?", "plain", 1), b.run(strings.Replace(query, "?", "(FROM ("+rows+") ORDER BY ts)", 1)))
		}
		b.expect(`FROM doubling WHERE k = 'k1'; FROM pyramid WHERE k = 'k1'`, "k,count(*) | k1,500 | k,count(*) | k1,500")
	})
}
