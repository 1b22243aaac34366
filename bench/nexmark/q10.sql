-- The bids, with the day and minute by which to file them.
SELECT auction, bidder, price, dateTime, extra, dateTime::DATE AS day, strftime(dateTime, '%H:%M') AS minute
FROM 'bid.jsonl';
