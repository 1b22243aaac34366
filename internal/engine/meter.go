package engine

import (
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/op"
)

// meter measures one step. Its own time is what goes into it, less what comes out.
type meter struct {
	in, out  gauge
	from, to int // its accounts in op.Memory
}

type gauge struct{ rows, nanos atomic.Int64 }

func (g *gauge) since(start time.Time) { g.nanos.Add(int64(time.Since(start))) }

// metered adds the rows and the time that an operator takes to a gauge.
type metered struct {
	next op.Operator
	*gauge
}

func (m *metered) Lane() op.Lane { return &meteredLane{next: m.next.Lane(), gauge: m.gauge} }

func (m *metered) End(step op.Step) error {
	defer m.since(time.Now())
	return m.next.End(step)
}

type meteredLane struct {
	next op.Lane
	*gauge
	prepared int
}

func (l *meteredLane) Prepare(b *batch.Batch) error {
	defer l.since(time.Now())
	l.prepared = b.Len
	return l.next.Prepare(b)
}

func (l *meteredLane) Commit() error {
	defer l.since(time.Now())
	l.rows.Add(int64(l.prepared))
	return l.next.Commit()
}
