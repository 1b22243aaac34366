package main

import "regexp"

// reasonFor says why a case of the sweep is out of line, or gives "" if that is not known.
func reasonFor(name string) string {
	for _, r := range [][2]string{
		{`.* (panes|thousand rows): (array_agg|string_agg).*`, "Each result is the whole window or frame, copied a row at a time."},
		{`Aggregates over a thousand panes: (median|quantile_).*`, "Each refresh selects among all the values in the window."},
		{`Aggregates over a thousand panes: approx_quantile.*`, "Each refresh merges the sketch and sorts its bins."},
		{`Summaries over a frame.*: (wavelet|distinct_sketch|quantile_sketch).*`, "Each row's result is a whole summary of a thousand values, merged and encoded."},
		{`Summaries.*: kmeans.*`, "Each result is a clustering, which goes over its points many times."},
		{`Summaries.*: association_rules.*`, "Each result mines the group and ranks its rules."},
		{`Learners: .*adaptive_forest.*`, "It trains ten trees."},
		{`Learners: explain_class.*`, "It prints the tree's rule for each row."},
		{`Windows: one row a pane`, "Each row is a refresh of its own; DuckDB has one grouping."},
		{`OVER: whole partitions`, "It holds and orders the rows, as for any frame."},
		{`Filters and groups: (CUBE|ROLLUP)`, "Each row is repeated and grouped once for each grouping set."},
	} {
		if regexp.MustCompile("^(" + r[0] + ")$").MatchString(name) {
			return r[1]
		}
	}
	return ""
}
