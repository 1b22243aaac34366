-- The ten highest bids on each auction; the earliest wins a tie.
SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, dateTime) AS place
FROM 'bid.jsonl'
QUALIFY place <= 10;
