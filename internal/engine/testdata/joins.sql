-- One query a line, on the tables a, b and c (id, k, v, t, d). Each must give what DuckDB gives.
SELECT * EXCLUDE (t) FROM a JOIN b ON a.k = b.k
SELECT * EXCLUDE (t) FROM a LEFT JOIN b ON a.k = b.k AND a.v < b.v AND a.v > 2 AND b.v < 8
SELECT * EXCLUDE (t) FROM a RIGHT JOIN b ON a.k = b.k AND a.v IS NOT DISTINCT FROM b.v WHERE b.v > 3
SELECT * EXCLUDE (t) FROM a FULL JOIN b USING (k, v)
SELECT k, a.k, b.k, b.* EXCLUDE (t) FROM a RIGHT JOIN b USING (k)
SELECT k, count(*) FROM a FULL JOIN b USING (k) FULL JOIN c USING (k) GROUP BY k
SELECT * FROM (SELECT k, v, d FROM a) NATURAL JOIN (SELECT v, k, id FROM b)
SELECT a.id, b.id, c.id FROM a, b, c WHERE a.k = c.k AND b.v = c.v + 1 AND a.v > 5
SELECT id FROM a SEMI JOIN b ON a.k = b.k AND a.v = b.v
SELECT id FROM a ANTI JOIN b ON a.k = b.k AND a.v > b.v
SELECT a.id, b.id FROM a LEFT JOIN b ON a.k = b.k WHERE b.v IS NULL OR b.v > a.v
SELECT a.id, b.id FROM a FULL JOIN b ON a.v < b.v - 7
SELECT a.id, x.one FROM a LEFT JOIN (SELECT k, 1 AS one FROM b WHERE v > 7) x ON a.k = x.k
SELECT a.id, b.id FROM a JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL 10 SECOND
SELECT a.id, epoch_ms(b.t) FROM a ASOF JOIN b ON a.k = b.k AND a.t >= b.t
SELECT a.id, epoch_ms(b.t) FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.t < b.t
SELECT a.id, b.v FROM a ASOF LEFT JOIN b ON b.v < a.v
SELECT a.id, epoch_ms(b.t), k FROM a ASOF JOIN b USING (k, t)
SELECT id FROM a WHERE k IN (SELECT k FROM b WHERE v > 7)
SELECT id FROM a WHERE k NOT IN (SELECT k FROM b WHERE v > 7)
SELECT id FROM a WHERE k NOT IN (SELECT k FROM b WHERE v > 7 AND k IS NOT NULL)
SELECT id FROM a WHERE k NOT IN (SELECT k FROM b WHERE v > 70)
SELECT id, v IN (SELECT b.v FROM b WHERE b.k = a.k), v NOT IN (SELECT b.v FROM b WHERE b.id < a.id) FROM a
SELECT id FROM a WHERE v NOT IN (SELECT b.v FROM b WHERE b.k = a.k) AND id > 3
SELECT id FROM a WHERE EXISTS (SELECT * FROM b WHERE b.k = a.k AND b.v > a.v) OR v = 1
SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.v = 2 LIMIT 1)
SELECT id, EXISTS (SELECT 1 FROM b WHERE v > 100), EXISTS (SELECT 1 FROM b) FROM a
SELECT id, (SELECT count(*) FROM b WHERE b.k = a.k AND b.v > 6) FROM a
SELECT id, (SELECT count(*) + a.v FROM b WHERE b.v > a.v AND b.k = a.k) FROM a
SELECT k, (SELECT sum(b.v) FILTER (b.v = 2) FROM b WHERE b.k < a.k) FROM (SELECT k FROM a) a
SELECT id FROM a WHERE v = (SELECT max(v) FROM a b WHERE b.k = a.k)
SELECT id FROM a WHERE (SELECT count(*) FROM b WHERE b.k = a.k AND b.v = a.v) = 0
SELECT id, (SELECT b.v FROM b WHERE b.id = a.id + 20) FROM a
SELECT id, (SELECT b.v + a.v FROM b WHERE b.k = a.k ORDER BY b.id DESC LIMIT 1) FROM a
SELECT id, (SELECT b.id * 2 FROM b WHERE b.t < a.t ORDER BY b.t DESC, -b.id LIMIT 1) FROM a
SELECT id, (SELECT id FROM b ORDER BY id DESC LIMIT 1), (SELECT v FROM b WHERE id < 0), (SELECT a.v + 1), (SELECT 5) FROM a
SELECT k, count(*) FROM a GROUP BY k HAVING count(*) >= (SELECT max(n) FROM (SELECT count(*) n FROM a GROUP BY k))
SELECT k, sum(v), (SELECT count(*) FROM b WHERE b.k = a.k) FROM a GROUP BY k
SELECT k + 1, sum(v - (SELECT min(v) FROM b WHERE b.k = a.k)) FROM a GROUP BY k + 1 HAVING sum(v) IN (SELECT id FROM b)
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k GROUP BY b.v HAVING count(*) > 1)
SELECT id FROM a WHERE EXISTS (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) < a.v)
SELECT id, v IN (SELECT count(*) FROM b WHERE b.k = a.k) FROM a
SELECT id, v IN (SELECT DISTINCT b.v FROM b WHERE b.k > a.k) FROM a
SELECT id, (SELECT DISTINCT b.k FROM b WHERE b.k = a.k) FROM a
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.v IN (SELECT v FROM c WHERE c.k = b.k))
SELECT id, (SELECT count(*) FROM b JOIN c ON b.id = c.id WHERE c.k = a.k AND a.v > 3) FROM a
SELECT id, (SELECT max(b.v * 2) FROM b WHERE a.v > 3), (SELECT count(*) FROM b WHERE a.v > 3) FROM a
SELECT id, NULL IN (SELECT v FROM b), 3 IN (SELECT v FROM b), v IN (SELECT NULL), v IN (SELECT 1.0) FROM a
SELECT k, v FROM a UNION SELECT k, v FROM b
SELECT * FROM (SELECT k, v FROM a UNION ALL SELECT 1, id FROM b) WHERE k = 1 AND v * 2 > 4
SELECT k, k FROM a UNION ALL SELECT k, v FROM b
SELECT k, v FROM a INTERSECT SELECT k, v FROM b
SELECT k FROM a INTERSECT ALL SELECT k FROM b
SELECT k, v FROM a EXCEPT SELECT k, v FROM b
SELECT k FROM a EXCEPT ALL SELECT k FROM b
SELECT count(*) FROM (SELECT k FROM a UNION ALL SELECT k FROM b UNION ALL SELECT NULL)
SELECT id FROM a UNION ALL SELECT id FROM b ORDER BY id DESC LIMIT 5
SELECT id, x FROM a, unnest([k, v]) u(x) WHERE x > 2 AND id < 9
SELECT id, unnest(range(v)), unnest([v, 9]) FROM a
SELECT id, x FROM a LEFT JOIN unnest(range(v - 5)) u(x) ON true
SELECT a.id, b.id FROM a, unnest([k, v]) u(x) JOIN b ON b.id = x
SELECT id, x FROM a, range(a.v) r(x)
SELECT * FROM range(5), generate_series(10, 0, -5)
SELECT sum(range), count(*) FROM range(3, 100000, 7)
SELECT count(*) FROM range(40000) a JOIN range(0, 900000, 3) b ON a.range = b.range
SELECT count(*), count(a.range), count(b.range) FROM range(40000) a FULL JOIN range(0, 900000, 3) b ON a.range = b.range
SELECT count(*) FROM range(40000) a WHERE range NOT IN (SELECT range FROM range(0, 900000, 3) WHERE range % 2 = 0)
SELECT count(*), sum(b.range) FROM range(3) a LEFT JOIN range(50000) b ON a.range * 30000 > b.range
SELECT * FROM (SELECT k, sum(v) n FROM a GROUP BY ROLLUP (k)) WHERE k IS NULL
SELECT * FROM (SELECT k, sum(v) n FROM a GROUP BY k) WHERE k > 2 AND n > 3
SELECT id, (SELECT DISTINCT count(*) FROM b WHERE b.k = a.k) FROM a
SELECT id, (SELECT count(*) FROM b WHERE b.k = a.k AND b.v * 2 > 3), (SELECT sum(v) FROM b WHERE b.k = a.k AND b.v + 1 = 3) FROM a
SELECT id FROM a WHERE v IN (SELECT count(*) FROM b WHERE b.k = a.k AND b.id * 2 > 3 GROUP BY b.v)
SELECT id, EXISTS (SELECT 1 FROM b WHERE a.v > 3 HAVING true), (SELECT 7 FROM b WHERE b.id = a.v) FROM a
SELECT a.id, b.id FROM a JOIN b ON a.id BETWEEN b.k AND b.v AND a.k IN (SELECT v FROM c)
SELECT a.id, b.id FROM a LEFT JOIN b ON a.id::TEXT BETWEEN b.k::TEXT AND b.v::TEXT
SELECT (SELECT max(v) FROM b WHERE b.k = a.k) AS m, count(*) FROM a GROUP BY ALL
SELECT id, rank() OVER (ORDER BY (SELECT count(*) FROM b WHERE b.v = a.v)) FROM a
SELECT a.id, b.id, c.id FROM a LEFT JOIN (b JOIN c ON b.id = c.v) ON a.k = c.k WHERE a.v < 3
SELECT id FROM a WHERE (k, v) IN (SELECT k, v FROM b WHERE b.id > 5) AND id > 0
