SELECT count(*) AS bids FROM bid WHERE price > 10000 AND channel = 'Apple';
