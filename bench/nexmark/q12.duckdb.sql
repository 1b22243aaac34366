SELECT bidder, time_bucket(INTERVAL 10 SECONDS, now()::TIMESTAMP) AS window_start, window_start + INTERVAL 10 SECONDS AS window_end, count(*) AS bids
FROM bid
GROUP BY bidder;
