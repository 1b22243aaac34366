-- Filter and count.
SELECT count(*) AS bids FROM 'bid.jsonl' WHERE price > 10000 AND channel = 'Apple';
