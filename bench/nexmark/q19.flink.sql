SELECT *
FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, CAST(`dateTime` AS TIMESTAMP(3))) AS place FROM bid)
WHERE place <= 10;
