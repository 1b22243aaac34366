WITH marked AS (
  SELECT bidder, dateTime, dateTime >= lag(dateTime) OVER (PARTITION BY bidder ORDER BY dateTime) + INTERVAL 10 SECONDS AS opens
  FROM bid
), numbered AS (
  SELECT bidder, dateTime, sum(coalesce(opens, true)::INTEGER) OVER (PARTITION BY bidder ORDER BY dateTime ROWS UNBOUNDED PRECEDING) AS session
  FROM marked
)
SELECT bidder, min(dateTime) AS window_start, max(dateTime) + INTERVAL 10 SECONDS AS window_end, count(*) AS bids
FROM numbered
GROUP BY bidder, session;
