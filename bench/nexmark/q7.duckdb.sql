WITH bids AS MATERIALIZED (
  SELECT auction, bidder, price, dateTime, extra, epoch_ms(dateTime) // 10000 AS pane FROM bid
)
SELECT auction, bidder, price, dateTime, extra
FROM bids JOIN (SELECT pane, max(price) AS price FROM bids GROUP BY pane) USING (pane, price);
