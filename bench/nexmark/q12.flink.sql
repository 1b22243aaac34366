WITH arrived AS (SELECT bidder, PROCTIME() AS arrival FROM bid)
SELECT bidder, window_start, window_end, count(*) AS bids
FROM TABLE(TUMBLE(TABLE arrived, DESCRIPTOR(arrival), INTERVAL '10' SECOND))
GROUP BY bidder, window_start, window_end;
