WITH counts AS (
  SELECT window_start, window_end, auction, count(*) AS bids
  FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '60' SECOND))
  GROUP BY window_start, window_end, auction
)
SELECT window_end, auction, bids
FROM (SELECT *, row_number() OVER (PARTITION BY window_start, window_end ORDER BY bids DESC, auction) AS place FROM counts)
WHERE place <= 5;
