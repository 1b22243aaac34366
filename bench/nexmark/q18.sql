-- Each bidder's latest bid on each auction.
SELECT * FROM 'bid.jsonl' [LAST ROW PER (bidder, auction)];
