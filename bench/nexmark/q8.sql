-- People who registered and opened an auction within the same 10 seconds.
SELECT id, name, window_start
FROM 'person.jsonl' [EVERY 10 SECONDS]
WHERE id IN (SELECT seller FROM 'auction.jsonl' [EVERY 10 SECONDS ON dateTime]);
