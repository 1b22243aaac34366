-- Copy the bids.
SELECT auction, bidder, price, dateTime, extra FROM 'bid.jsonl';
