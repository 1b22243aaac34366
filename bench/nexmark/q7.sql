-- The highest bids of each 10 seconds.
SELECT auction, bidder, price, dateTime, extra
FROM 'bid.jsonl' [EVERY 10 SECONDS]
QUALIFY price = max(price) OVER ();
