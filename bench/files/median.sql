-- Distinct bidders and the median price, both exact, each minute.
SELECT window_start, count(DISTINCT bidder) AS bidders, median(price) AS price
FROM 'bid.jsonl' [EVERY 1 MINUTE];
