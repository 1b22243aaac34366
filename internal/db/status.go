package db

import (
	"cmp"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
)

// Status is how the objects are doing. The system tables show the same.
type Status struct {
	Streams []StreamStatus
	Tables  []TableStatus
	Views   []ViewStatus
	Sinks   []SinkStatus
}

// StreamStatus is a row of riffle_streams.
type StreamStatus struct {
	Name     string
	Rows     int64 // since it was made
	Bytes    int64 // on disk
	Rejected int64 // since the database was opened
	Ended    bool
	Error    string // why its source cannot be read just now
}

// TableStatus is a row of riffle_tables.
type TableStatus struct {
	Name        string
	Rows, Bytes int64 // in memory
}

// ViewStatus is a row of riffle_views.
type ViewStatus struct {
	Name       string
	State      string // starting, running, ended or failed
	Emits      string // appends, changes or snapshots
	Rows       int64  // given since it was made
	StateBytes int64  // with all that it shares
	Lag        time.Duration
	Rejected   int64 // since the database was opened
	Sharers    int64 // the other views in its flow
	Error      string
	Adapted    engine.Adapted
}

// Status returns how the objects are doing now.
func (d *DB) Status() (all Status) {
	for _, o := range d.all() {
		switch b := o.body.(type) {
		case *stream:
			if b != d.rejects {
				all.Streams = append(all.Streams, b.status())
			}
		case *table:
			latest := b.latest.Load()
			t := TableStatus{Name: o.name(), Bytes: latest.bytes()}
			for _, rows := range latest.Batches {
				t.Rows += int64(rows.Len)
			}
			all.Tables = append(all.Tables, t)
		case *view:
			if b.out.cube == nil {
				all.Views = append(all.Views, b.status())
			}
		case *sink:
			all.Sinks = append(all.Sinks, b.status())
		}
	}
	return all
}

func (s *stream) status() StreamStatus {
	status := StreamStatus{Name: s.name(), Rows: s.count.Load(), Bytes: s.log.Bytes(), Rejected: s.rejected.Load(), Ended: s.over.Load()}
	if s.ingest != nil {
		status.Error = s.ingest.trouble()
	}
	return status
}

func (v *view) status() ViewStatus {
	v.mu.Lock()
	defer v.mu.Unlock()
	status := ViewStatus{Name: v.name(), State: "starting", Emits: v.Mode.String(), Rows: v.given, StateBytes: v.state.Load(), Rejected: v.rejected.Load()}
	status.Adapted = *cmp.Or(v.adapted.Load(), &engine.Adapted{Rate: 1, Error: 1})
	f := v.flow.Load()
	switch {
	case v.failure != nil:
		status.State, status.Error = "failed", v.failure.Error()
		return status
	case v.ended:
		status.State = "ended"
	case v.Global != "":
		status.State, status.Lag = "running", time.Duration(age(v.oldest.Load()))*time.Microsecond
	case f == nil:
		return status
	case f.steady.Load():
		status.State = "running"
	}
	if f != nil {
		status.Lag, status.Sharers = time.Duration(f.lag())*time.Microsecond, int64(f.size-1)
	}
	return status
}

// systemTables returns the tables in which riffle describes itself.
func (d *DB) systemTables() []*plan.Object {
	return []*plan.Object{
		systemTable("riffle_streams", func() []StreamStatus { return d.Status().Streams },
			column("name", func(s StreamStatus) string { return s.Name }),
			column("rows", func(s StreamStatus) int64 { return s.Rows }),
			column("bytes", func(s StreamStatus) int64 { return s.Bytes }),
			column("rejected", func(s StreamStatus) int64 { return s.Rejected }),
			column("ended", func(s StreamStatus) bool { return s.Ended }),
			column("error", func(s StreamStatus) string { return s.Error })),
		systemTable("riffle_tables", func() []TableStatus { return d.Status().Tables },
			column("name", func(t TableStatus) string { return t.Name }),
			column("rows", func(t TableStatus) int64 { return t.Rows }),
			column("bytes", func(t TableStatus) int64 { return t.Bytes })),
		systemTable("riffle_views", func() []ViewStatus { return d.Status().Views },
			column("name", func(v ViewStatus) string { return v.Name }),
			column("status", func(v ViewStatus) string { return v.State }),
			column("emits", func(v ViewStatus) string { return v.Emits }),
			column("rows", func(v ViewStatus) int64 { return v.Rows }),
			column("state_bytes", func(v ViewStatus) int64 { return v.StateBytes }),
			column("lag", func(v ViewStatus) time.Duration { return v.Lag }),
			column("rejected", func(v ViewStatus) int64 { return v.Rejected }),
			column("shared_with", func(v ViewStatus) int64 { return v.Sharers }),
			column("sample_rate", func(v ViewStatus) float64 { return v.Adapted.Rate }),
			column("error_factor", func(v ViewStatus) float64 { return v.Adapted.Error }),
			column("adaptations", func(v ViewStatus) int64 { return v.Adapted.Changes }),
			column("error", func(v ViewStatus) string { return v.Error })),
		d.Budget.Table(), d.sinksTable(), d.cubesTable(), d.framesTable(), d.sitesTable(), d.refreshesTable(),
	}
}
