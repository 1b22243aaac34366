// Package learn holds the algorithms that learn from a stream: clusters, principal
// components and correlations, which are summaries that merge; and classifiers and
// detectors of drift and anomalies, which depend on order. It knows nothing of SQL.
//
// What is learnt depends only on the rows and their order: never on how they are
// cut into batches, on the number of threads, or on a save and load in between.
package learn

import "math"

// largest is the greatest magnitude that is learnt from, so that no sum of squares overflows.
const largest = 1e100

// Usable reports whether a number can be learnt from. Any other counts as missing.
func Usable(x float64) bool { return math.Abs(x) <= largest }

// MaxTrees is the most trees that a model may have.
const MaxTrees = 1000
