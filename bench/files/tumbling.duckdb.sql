SELECT time_bucket(INTERVAL 10 SECONDS, dateTime) AS window_start, auction, sum(price) AS total
FROM bid
GROUP BY ALL;
