SELECT auction, bidder, 0.908 * price AS euros,
  CASE
    WHEN hour(`dateTime`) BETWEEN 8 AND 18 THEN 'daytime'
    WHEN hour(`dateTime`) <= 6 OR hour(`dateTime`) >= 20 THEN 'night'
    ELSE 'other'
  END AS part_of_day,
  `dateTime`, extra, char_length(extra) - char_length(replace(extra, 'c', '')) AS letters
FROM bid
WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000;
