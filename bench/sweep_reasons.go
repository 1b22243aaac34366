package main

import "regexp"

// reasons pairs a pattern for the names of some cases of the sweep with why they are out of line.
func reasons() [][2]string {
	return [][2]string{
		{`Aggregates in a thousand groups: approx_count_distinct.*`, "Each group counts its first 4,096 values exactly, in a table of its own, and the tables outgrow the cache. DuckDB's sketch is far smaller and coarser."},
		{`Aggregates over a thousand panes: approx_count_distinct.*`, "Each refresh copies, merges and reads 65,536 registers."},
		{`.* (panes|thousand rows): (array_agg|string_agg).*`, "Each result is a copy of the whole window or frame."},
		{`Aggregates over a thousand panes: (median|quantile_).*`, "Each refresh selects among all the values in the window."},
		{`Aggregates over a thousand panes: approx_quantile.*`, "Each refresh merges the sketch and sorts its bins."},
		{`Summaries over a .*: (wavelet|distinct_sketch|quantile_sketch).*`, "Each result is a summary of the whole window or frame, which is merged, sorted and encoded."},
		{`Summaries.*: correlations.*`, "Each result merges the series, and lays them out and standardises them on a grid of all the steps."},
		{`Summaries.*: kmeans.*`, "Each result is a clustering, which goes over its points many times."},
		{`Summaries.*: association_rules.*`, "Each result mines the group and ranks its rules."},
		{`Learners: .*adaptive_forest.*`, "It trains ten trees."},
		{`Learners: anomaly_.*`, "Each row goes down every tree of a forest."},
		{`Ten million keys: groups`, "Keys and sums grow by doubling, and the outgrown copies stay until they are collected."},
		{`Ten million keys: join|Aggregates in a thousand groups: count.DISTINCT.*`, "One thread fills the table of keys, and a third of the time is page faults as it grows."},
		{`Joins: CROSS`, "Every pair is made, and most of them on one thread, which keeps them in order."},
		{`Joins: one hot key in the table`, "The million rows written second are stored, and the hot key's matches are made on one thread."},
		{`Joins: within a time`, "Both sides keep the rows that a file's clock lags by, and are matched on one thread."},
		{`Wide rows and long strings: long keys`, "The keys, 100 MB of them, are copied to fresh memory as their table grows, and most of the time is page faults."},
		{`Windows: one row a pane`, "Each row is a refresh of its own; DuckDB has one grouping."},
		{`Windows: sliding join`, "Each row is added to a hash table on both sides, looked up in the other, and deleted again."},
		{`(Sinks|Sources): MQTT`, "Each message is acknowledged by itself."},
	}
}

// reasonFor says why a case of the sweep is out of line, or gives "" if that is not known.
func reasonFor(name string) string {
	for _, r := range reasons() {
		if regexp.MustCompile("^(" + r[0] + ")$").MatchString(name) {
			return r[1]
		}
	}
	return ""
}
