-- The bids in each bidder's sessions.
SELECT bidder, window_start, window_end, count(*) AS bids
FROM 'bid.jsonl' [SESSION GAP 10 SECONDS PER bidder]
GROUP BY bidder;
