-- The mean winning price in each category.
SELECT category, avg(price) AS price
FROM (
  SELECT a.category, max(b.price) AS price
  FROM 'auction.jsonl' a JOIN 'bid.jsonl' b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
  GROUP BY a.id, a.category
)
GROUP BY category;
