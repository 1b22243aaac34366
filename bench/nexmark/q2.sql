-- The bids on a few auctions.
SELECT auction, price FROM 'bid.jsonl' WHERE auction % 123 = 0;
