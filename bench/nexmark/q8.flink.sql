WITH people AS (
  SELECT * FROM TABLE(TUMBLE(TABLE person, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
), sellers AS (
  SELECT window_start, window_end, seller
  FROM TABLE(TUMBLE(TABLE auction, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, seller
)
SELECT p.id, p.`name`, p.window_start
FROM people p JOIN sellers s ON p.window_start = s.window_start AND p.window_end = s.window_end AND p.id = s.seller;
