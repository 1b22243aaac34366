WITH won AS (
  SELECT a.id, a.seller, a.expires, max(b.price) AS price
  FROM auction a JOIN bid b ON b.auction = a.id AND b.`dateTime` BETWEEN a.`dateTime` AND a.expires
  GROUP BY a.id, a.seller, a.expires
)
SELECT seller, avg(CAST(price AS DOUBLE)) AS price
FROM (SELECT *, row_number() OVER (PARTITION BY seller ORDER BY expires DESC, id DESC) AS place FROM won)
WHERE place <= 10
GROUP BY seller;
