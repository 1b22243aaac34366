SELECT auction, bidder, price, `dateTime`, extra, CAST(`dateTime` AS DATE) AS `day`, DATE_FORMAT(`dateTime`, 'HH:mm') AS `minute`
FROM bid;
