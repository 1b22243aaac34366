-- The auctions with most bids in the last 10 seconds, every 2 seconds.
SELECT window_end, auction, count(*) AS bids
FROM 'bid.jsonl' [LAST 10 SECONDS EVERY 2 SECONDS]
GROUP BY auction
QUALIFY bids = max(bids) OVER ();
