package console

// Example is a query that the console offers.
type Example struct {
	Title string `json:"title"`
	SQL   string `json:"sql"`
	// Live says that it is to be subscribed to.
	Live bool `json:"live"`
}

// Examples need no objects.
func Examples() []Example {
	return []Example{
		{Title: "A day of energy use", SQL: `-- Made-up rows, so this works on an empty server.
SELECT window_end, city, avg(kwh) AS kwh
FROM read('gen://meters', rows => 86400) [EVERY 1 HOUR]
GROUP BY city`},
		{Title: "Bought together", SQL: `SELECT frequent_itemsets(items, support => 0.01, kind => 'maximal', min_size => 2)
FROM read('gen://baskets', rows => 100000)
ORDER BY count DESC`},
		{Title: "Make a stream", SQL: `-- Then push rows to /v1/streams/readings, or INSERT them.
CREATE STREAM IF NOT EXISTS readings (time TIMESTAMP, sensor TEXT, value DOUBLE);
INSERT INTO readings VALUES (now(), 'roof', 21.5);
SELECT * FROM readings`},
		{Title: "Functions", SQL: "SHOW FUNCTIONS"},
	}
}

// DemoExamples read the objects of a Demo.
func DemoExamples() []Example {
	return []Example{
		{"Visitors, with bounds", `-- Distinct sources from a very small sketch, and the 95% interval around each estimate.
SELECT window_end, approx_count_distinct(src, error => 0.1) AS visitors,
       lower_bound(approx_count_distinct(src, error => 0.1)) AS lower,
       upper_bound(approx_count_distinct(src, error => 0.1)) AS upper
FROM flows [EVERY 3 SECONDS]`, true},
		{"Traffic by router", `SELECT window_end, router, sum(packets) AS packets
FROM flows [LAST 1 MINUTE EVERY 2 SECONDS]
GROUP BY router`, true},
		{"Busiest hosts", `SELECT window_end, frequent_items(dst, top => 12, error => 0.002)
FROM flows [LAST 1 MINUTE EVERY 2 SECONDS]`, true},
		{"Sizes of flows", `SELECT window_end, histogram(log2(bytes), buckets => 24)
FROM flows [LAST 1 MINUTE EVERY 2 SECONDS]`, true},
		{"Kinds of flow", `SELECT window_end, kmeans(ROW(ln(packets), ln(bytes / packets)), k => 4)
FROM flows [LAST 1 MINUTE EVERY 5 SECONDS]`, true},
		{"Bought together", `-- Patterns fade in and out of these baskets: watch the sets change places.
SELECT window_end, frequent_itemsets(items, support => 0.01, kind => 'maximal', min_size => 2)
FROM baskets [LAST 1 MINUTE EVERY 2 SECONDS]
ORDER BY count DESC`, true},
		{"Shopping rules", `SELECT window_end, association_rules(items, support => 0.02, confidence => 0.3, max_size => 2)
FROM baskets [LAST 1 MINUTE EVERY 2 SECONDS]
ORDER BY support DESC LIMIT 12`, true},
		{"Share prices", `SELECT window_end, symbol, avg(price) AS price
FROM trades [EVERY 2 SECONDS]
GROUP BY symbol`, true},
		{"A view as it changes", "SUBSCRIBE heavy_pairs", true},
		{"The newest rows", "SELECT * FROM flows ORDER BY time DESC LIMIT 1000", false},
	}
}
