SELECT b.*, a.itemName, a.`description`, a.initialBid, a.reserve, CAST(a.`dateTime` AS TIMESTAMP(3)) AS opened, a.expires, a.seller, a.category,
  a.extra AS auction_extra
FROM bid b JOIN auction a ON b.auction = a.id
WHERE a.category = 10;
