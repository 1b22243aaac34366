SELECT window_start, count(DISTINCT bidder) AS bidders, percentile(price, 0.5) AS price
FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end;
