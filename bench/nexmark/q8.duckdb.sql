SELECT p.id, p.name, time_bucket(INTERVAL 10 SECONDS, p.dateTime) AS window_start
FROM person p SEMI JOIN auction a ON a.seller = p.id AND epoch_ms(a.dateTime) // 10000 = epoch_ms(p.dateTime) // 10000;
