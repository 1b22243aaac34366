package engine

import (
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/sql"
)

// Standing is a query that runs for as long as rows come.
type Standing struct {
	Query    *sql.Query
	Names    []*sql.Column // for its first columns
	Options  []*sql.Option
	Settings map[string]string // as Session.Set takes them
	// Out returns what takes the result.
	Out func(Result) op.Operator
}
