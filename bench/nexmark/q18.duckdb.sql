-- The keys are in the table's order: given them the other way round, DuckDB 1.5.1 swaps the two columns' values.
SELECT * FROM bid QUALIFY row_number() OVER (PARTITION BY auction, bidder ORDER BY dateTime DESC) = 1;
