SELECT id, itemName, `description`, initialBid, reserve, `dateTime`, expires, seller, category, extra, bidder, price, bid_time, bid_extra
FROM (
  SELECT a.*, b.bidder, b.price, CAST(b.`dateTime` AS TIMESTAMP(3)) AS bid_time, b.extra AS bid_extra,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, CAST(b.`dateTime` AS TIMESTAMP(3))) AS place
  FROM auction a JOIN bid b ON b.auction = a.id AND b.`dateTime` BETWEEN a.`dateTime` AND a.expires
)
WHERE place = 1;
