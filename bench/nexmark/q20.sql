-- The bids in category 10, each with its auction.
SELECT b.*, a.itemName, a.description, a.initialBid, a.reserve, a.dateTime AS opened, a.expires, a.seller, a.category,
  a.extra AS auction_extra
FROM 'bid.jsonl' b JOIN 'auction.jsonl' a ON b.auction = a.id
WHERE a.category = 10;
