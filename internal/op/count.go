package op

import "github.com/riffledb/riffle/internal/batch"

// counter adds the number of rows that pass it to a total.
type counter struct {
	next  Operator
	total *int64
}

// Count returns an operator that passes everything on, and counts the rows in total.
func Count(total *int64, next Operator) Operator { return &counter{next, total} }

func (c *counter) Lane() Lane          { return CountLane(c.next.Lane(), func(rows int64) { *c.total += rows }) }
func (c *counter) End(step Step) error { return c.next.End(step) }

// CountLane returns a lane into next that tells count the rows of each batch, as it is committed.
func CountLane(next Lane, count func(rows int64)) Lane { return &countLane{Lane: next, count: count} }

type countLane struct {
	Lane
	count func(rows int64)
	rows  int
}

func (l *countLane) Prepare(b *batch.Batch) error {
	l.rows = b.Len
	return l.Lane.Prepare(b)
}

func (l *countLane) Commit() error {
	l.count(int64(l.rows))
	return l.Lane.Commit()
}
