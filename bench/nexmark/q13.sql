-- Look each bid up in a table that does not change.
SELECT b.auction, b.bidder, b.price, b.dateTime, s.label
FROM 'bid.jsonl' b JOIN 'side.jsonl' s ON b.auction % 10000 = s.id;
