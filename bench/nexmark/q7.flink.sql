WITH bids AS (
  SELECT * FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
), tops AS (
  SELECT window_start, window_end, max(price) AS price FROM bids GROUP BY window_start, window_end
)
SELECT b.auction, b.bidder, b.price, b.`dateTime`, b.extra
FROM bids b JOIN tops t ON b.window_start = t.window_start AND b.window_end = t.window_end AND b.price = t.price;
