// Package riffle runs Riffle, an engine that queries and mines data streams in SQL,
// inside a Go program.
//
// [Open] gives an [Engine], in memory or on a folder. [Engine.Exec] declares streams,
// tables and views. Rows go in as structs by [Push], or as slices by
// [Engine.PushColumns]; they come out by [Query], which ends, and by [Subscribe],
// which does not. [Scalar] and [Aggregate] make SQL functions of Go ones. The package
// is also a driver for database/sql, named "riffle".
//
// # Types
//
// Go values stand for SQL's in pushes, parameters, results and functions alike:
//
//	bool                        BOOLEAN
//	any integer type            BIGINT
//	float32, float64            DOUBLE
//	string                      TEXT
//	[]byte                      BYTEA
//	time.Time                   TIMESTAMP, to the microsecond
//	time.Duration               INTERVAL
//	netip.Addr, netip.Prefix    INET
//	json.RawMessage             JSON
//	any other slice             an array
//	any other struct            a ROW
//	a pointer                   the same, or NULL if it is nil
//
// A pushed value is cast to its column's type, so a string can fill a DECIMAL and a
// time.Time a DATE. In a result, a string takes any value as its text, a float any
// number, a time.Time a DATE and a time.Duration a TIME. A NULL needs a pointer, a
// slice or an interface to go into.
//
// A field of a struct stands for the column of its name, whatever the letter case
// and underscores, or for the one in its tag, as in `riffle:"window_end"`. The tag "-"
// leaves it out.
package riffle
