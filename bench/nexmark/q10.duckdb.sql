SELECT auction, bidder, price, dateTime, extra, dateTime::DATE AS day, strftime(dateTime, '%H:%M') AS minute
FROM bid;
