-- Each bidder's bids in each 10 seconds of the wall clock.
SELECT bidder, window_start, window_end, count(*) AS bids
FROM 'bid.jsonl' [EVERY 10 SECONDS ON arrival_time]
GROUP BY bidder;
