-- Flink joins two sessions that just touch, so its gap is a millisecond less.
SELECT bidder, SESSION_START(`dateTime`, INTERVAL '9.999' SECOND) AS opened, SESSION_END(`dateTime`, INTERVAL '9.999' SECOND) AS closed, count(*) AS bids
FROM bid
GROUP BY bidder, SESSION(`dateTime`, INTERVAL '9.999' SECOND);
