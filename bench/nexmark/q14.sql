-- Large bids, with the part of the day and the number of times that c is in their text.
SELECT auction, bidder, 0.908 * price AS euros,
  CASE
    WHEN hour(dateTime) BETWEEN 8 AND 18 THEN 'daytime'
    WHEN hour(dateTime) <= 6 OR hour(dateTime) >= 20 THEN 'night'
    ELSE 'other'
  END AS part_of_day,
  dateTime, extra, length(extra) - length(replace(extra, 'c', '')) AS letters
FROM 'bid.jsonl'
WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000;
