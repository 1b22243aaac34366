SELECT date_trunc('minute', dateTime) AS window_start, count(DISTINCT bidder) AS bidders, median(price) AS price
FROM bid
GROUP BY ALL;
