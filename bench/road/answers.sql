CREATE STREAM input (type BIGINT, time BIGINT, vid BIGINT, spd BIGINT, xway BIGINT, lane BIGINT, dir BIGINT, seg BIGINT,
  pos BIGINT, qid BIGINT, sinit BIGINT, send BIGINT, dow BIGINT, tod BIGINT, day BIGINT)
FROM stdin WITH (header => true, lateness => 0);

CREATE VIEW events AS SELECT to_timestamp(time) AS t, * FROM input;

-- Each position report, beside the one that its car made 30 seconds before.
CREATE VIEW reports AS
SELECT t, time, vid, spd, xway, lane, dir, seg, pos,
  last_value(pos) OVER earlier AS last_pos,
  last_value(lane) OVER earlier AS last_lane,
  last_value(spd) OVER earlier AS last_spd,
  last_value(seg) OVER earlier IS DISTINCT FROM seg AS enters
FROM events WHERE type = 0
WINDOW earlier AS (PARTITION BY vid ORDER BY t RANGE BETWEEN INTERVAL 30 SECONDS PRECEDING AND INTERVAL 1 SECOND PRECEDING);

-- Each minute, the cars in each segment and the mean of their mean speeds. A car's
-- second report there does not count again, but moves its mean half way.
CREATE VIEW minutes AS
SELECT xway, dir, seg,
  count(*) FILTER (WHERE enters OR time % 60 < 30) AS cars,
  sum(CASE WHEN enters OR time % 60 < 30 THEN 2 * spd ELSE spd - last_spd END) / (2 * cars) AS speed,
  window_end AS ended
FROM reports [EVERY 1 MINUTE ON t]
GROUP BY xway, dir, seg;

-- Each second, the places where two cars have not moved for their last three reports.
CREATE VIEW accidents AS
SELECT xway, dir, seg FROM (
  SELECT xway, dir, seg, lane, pos FROM reports [LAST 90 SECONDS EVERY 1 SECOND ON t]
  WHERE pos = last_pos AND lane = last_lane AND lane BETWEEN 1 AND 3
  GROUP BY xway, dir, seg, lane, pos, vid HAVING count(*) = 3)
GROUP BY xway, dir, seg, lane, pos HAVING count(*) >= 2;

-- Each minute, what holds in each segment for the minute to come.
CREATE VIEW segments AS
SELECT window_end AS since, xway, dir, seg, lav, accident,
  CASE WHEN cars > 50 AND lav < 40 AND accident IS NULL THEN 2 * (cars - 50) * (cars - 50) ELSE 0 END AS toll
FROM (
  SELECT xway, dir, seg,
    floor(avg(speed) + 1e-12)::BIGINT AS lav, -- a whole mean must not be rounded to just below itself
    max(cars) FILTER (WHERE ended = window_end) AS cars
  FROM minutes [LAST 5 MINUTES EVERY 1 MINUTE ON window_start]
  GROUP BY xway, dir, seg)
FULL JOIN (
  SELECT xway, dir, seg - ahead * (1 - 2 * dir) AS seg, arg_min(seg, ahead) AS accident
  FROM accidents [EVERY 1 MINUTE ON window_end - INTERVAL 1 SECOND], range(5) AS r(ahead)
  GROUP BY ALL)
USING (xway, dir, seg);

-- What a car is told as it enters a segment. A segment may have been empty for long.
CREATE VIEW quotes AS
SELECT t, time, vid, r.xway, r.dir, lane,
  t < since + INTERVAL 1 MINUTE AS fresh,
  coalesce(CASE WHEN fresh THEN lav END, -1) AS lav,
  CASE WHEN fresh THEN toll ELSE 0 END AS toll,
  CASE WHEN fresh THEN accident END AS accident
FROM reports r ASOF LEFT JOIN segments s ON r.xway = s.xway AND r.dir = s.dir AND r.seg = s.seg AND t >= since
WHERE enters;

-- It pays for that segment as it enters the next, unless that starts a new trip.
CREATE VIEW balances AS
SELECT t, vid, sum(charge) OVER (PARTITION BY vid ORDER BY t ROWS UNBOUNDED PRECEDING) AS balance
FROM (
  SELECT t, vid, lag(toll) OVER (PARTITION BY vid ORDER BY t) AS charge FROM quotes
  QUALIFY charge > 0 AND lane <> 0);

-- Tolls, accident alerts, balances as of the second before, and daily expenditures.
SELECT 0 AS type, time, vid AS id, lav AS a, toll AS b, NULL AS c FROM quotes WHERE lane <> 4
UNION ALL
SELECT 1, time, vid, xway, accident, dir FROM quotes WHERE lane <> 4 AND accident IS NOT NULL
UNION ALL
SELECT 2, time, qid, time - 1, coalesce(balance, 0), NULL
FROM events e ASOF LEFT JOIN balances b ON e.vid = b.vid AND e.t > b.t WHERE type = 2
UNION ALL
SELECT 3, time, qid, tolls, NULL, NULL FROM events JOIN 'history.csv' USING (vid, day, xway) WHERE type = 3;
