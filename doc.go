// Package riffle is the root of Riffle, an engine that queries and mines data
// streams in SQL. The command is in cmd/riffle and the engine under internal. This
// package exports nothing, and holds the tests that span the whole project.
package riffle
