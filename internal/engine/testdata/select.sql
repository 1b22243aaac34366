-- Queries on r (id, k, x, t) that are compared with DuckDB, and mutated by the fuzzer.
-- Aliases
SELECT x + 1 AS y FROM r WHERE y > 3
SELECT x + 1 AS x FROM r WHERE x > 3
SELECT id AS a, a + 1 AS b, b * a AS c FROM r
SELECT id AS a, x AS a, a FROM r
SELECT k % 2 AS k, count(*) FROM r GROUP BY k
SELECT k % 2 AS h, count(*) FROM r GROUP BY h HAVING h = 1
SELECT k + 1 AS k, count(*) FROM r GROUP BY k HAVING k = 1
SELECT k, sum(x) AS x FROM r GROUP BY k HAVING x > 10
SELECT sum(x) AS a, a + 1, count(*) AS c, a * c FROM r
SELECT -id AS id FROM r ORDER BY id LIMIT 3
SELECT -id AS id FROM r ORDER BY id + 0 LIMIT 3
SELECT -id AS id FROM r ORDER BY r.id LIMIT 3
-- Grouping
SELECT k, count(*) FROM r GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2
SELECT k, x, sum(id) FROM r GROUP BY ALL ORDER BY ALL DESC LIMIT 5
SELECT 1 AS a, count(*) FROM r WHERE false GROUP BY a
SELECT (k + 1) * 2 FROM r GROUP BY k + 1
SELECT count(*) FROM r HAVING count(*) > 3
SELECT k, x, sum(id), grouping(k, x), grouping(x) FROM r GROUP BY ROLLUP (k, x)
SELECT k, x, count(DISTINCT id), sum(id) FILTER (WHERE x > 1) FROM r GROUP BY CUBE (k, x)
SELECT k, x, count(*) FROM r GROUP BY GROUPING SETS ((k), (x), (), (k), (k, x))
SELECT k, x, count(k) FROM r GROUP BY k, ROLLUP (x) HAVING grouping(x) = 1
SELECT k, count(*) FROM r WHERE false GROUP BY ROLLUP (k)
SELECT 5 AS c, k, count(*) FROM r GROUP BY ROLLUP (c, k)
SELECT k, x, rank() OVER (PARTITION BY grouping(k, x) ORDER BY sum(id)) FROM r GROUP BY ROLLUP (k, x)
SELECT k, sum(sum(x)) OVER (ORDER BY k) AS s FROM r GROUP BY k QUALIFY s > 0
-- DISTINCT, * and LIMIT
SELECT DISTINCT k, x FROM r ORDER BY k NULLS FIRST, x LIMIT 6 OFFSET 2
SELECT DISTINCT k FROM r ORDER BY -k LIMIT 2
SELECT DISTINCT count(*) FROM r GROUP BY x
SELECT DISTINCT ON (k) k, id FROM r ORDER BY k, x DESC, id
SELECT DISTINCT ON (k, x) id FROM r ORDER BY id DESC LIMIT 7
SELECT * EXCLUDE (t) REPLACE (x + id AS x) FROM r
SELECT * REPLACE (sum(x) AS x) FROM (SELECT k, x FROM r) GROUP BY ALL
SELECT id FROM r ORDER BY t DESC, id OFFSET 45
-- WITH, VALUES and set operations
WITH a(p, q) AS (SELECT id, k FROM r), b AS (SELECT q, max(p) FROM a GROUP BY q) FROM b
WITH a AS (SELECT 1 AS x) FROM (WITH a AS (SELECT x + 1 AS x FROM a) FROM a)
SELECT b, a FROM (VALUES (1, 2), (3, NULL)) AS v(a, b)
SELECT k FROM r UNION SELECT x FROM r ORDER BY 1 LIMIT 4
SELECT x FROM r INTERSECT ALL SELECT id % 3 FROM r
SELECT x FROM r EXCEPT ALL SELECT id FROM r
SELECT k, unnest([1, 2]) AS u, u + 1 FROM r GROUP BY k
-- OVER
SELECT id, lag(x) OVER w, lead(x, -2, id) OVER w, lag(x, NULL) OVER w, sum(x) OVER (w ROWS 1 PRECEDING) FROM r WINDOW w AS (PARTITION BY k ORDER BY id)
SELECT id, count(*) OVER (ORDER BY t RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND INTERVAL 1 DAY FOLLOWING) FROM r
SELECT id, count(*) OVER (ORDER BY x / 2 DESC RANGE BETWEEN 1.5 PRECEDING AND 0.5 FOLLOWING) FROM r
SELECT id, quantile_disc(x, 0.5) OVER (ORDER BY id ROWS 4 PRECEDING), arg_max(x, id) OVER (PARTITION BY k) FROM r
SELECT id, row_number() OVER (ORDER BY x, id) AS n, n * 2 FROM r QUALIFY n BETWEEN 2 AND 4
FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY x) AS n FROM r) WHERE n < 3 AND id > 5
FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id DESC) AS n, count(*) OVER () FROM r) WHERE n = 2
SELECT id FROM r ORDER BY row_number() OVER (ORDER BY x DESC, id) LIMIT 3
