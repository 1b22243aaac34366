-- The five auctions with most bids in the last minute, every 2 seconds.
SELECT window_end, auction, count(*) AS bids
FROM 'bid.jsonl' [LAST 60 SECONDS EVERY 2 SECONDS]
GROUP BY auction
ORDER BY bids DESC, auction
LIMIT 5;
