-- The sum bid on each auction, every 10 seconds.
SELECT window_start, auction, sum(price) AS total
FROM 'bid.jsonl' [EVERY 10 SECONDS]
GROUP BY auction;
