package engine

import (
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// feed is one pass over a source, decoded once for all the scans that read it.
type feed struct {
	source   connect.Source
	rate     float64
	live     bool
	changing bool         // as in plan.Scan: the pass ends with a refresh, and changes follow
	whole    bool         // as in plan.Scan, for any of the scans
	fields   []int        // as in plan.Scan: all that the scans want
	steps    []*plan.Step // of the scans
	tee      op.Tee
	clock    *op.Stamp // by which it keeps pace with the other feeds; may be nil

	// The rest belongs to the pump, under its lock.
	scan     connect.Scan
	idle     []*chunk
	flight   []*chunk // in the order of their claims
	made     int
	settled  int   // how many of flight are
	rows     int64 // in the chunks that have been settled
	newest   int64 // the clock's, at the last commit
	claiming int64 // when the claim under way began, or 0
	heard    int64 // when rows were last committed
	tick     bool  // a step is due, with rows or without
	troubled bool  // the user has been told that its connection is lost
	drained  bool  // there is nothing more to claim
	done     bool
	skimming *skimming // nil unless rows may be shed before they are decoded
	caughtUp int64     // when it last had to wait for the source
}

// attach sends a scan's fields of each row to next.
func (f *feed) attach(s *plan.Scan, next op.Operator, clock *op.Stamp) {
	f.whole, f.changing = f.whole || s.Whole, s.Changing
	at := make([]int, len(s.Fields))
	for i, field := range s.Fields {
		if info := f.source.Info(); info.Logged && (field == plan.RowNumber || field == plan.ArrivalTime) {
			field = len(info.Fields) + plan.RowNumber - field // the source gives those too
		}
		if at[i] = slices.Index(f.fields, field); at[i] < 0 {
			at[i], f.fields = len(f.fields), append(f.fields, field)
		}
	}
	if f.tee.Add(op.Pick(at, next)); f.clock == nil {
		f.clock = clock
	}
	f.newest = window.Dawn
}

func (f *feed) isLive() bool { return f.live }

// start begins the pass.
func (f *feed) start(ctx context.Context) (connect.Scan, error) {
	if source, ok := f.source.(connect.Inferred); ok && f.whole {
		return source.ScanWhole(ctx, f.decoded())
	}
	if source, ok := f.source.(connect.Prunable); ok && len(f.steps) > 0 && f.rate == 0 && !slices.Contains(f.fields, plan.RowNumber) {
		return source.ScanWhere(ctx, f.decoded(), func(bounds connect.Bounds) bool {
			return slices.ContainsFunc(f.steps, func(step *plan.Step) bool { return step.Wants(bounds) })
		})
	}
	return f.source.Scan(ctx, f.decoded())
}

// decoded returns the fields that the source itself gives.
func (f *feed) decoded() (columns []int) {
	for _, field := range f.fields {
		if field >= 0 {
			columns = append(columns, field)
		}
	}
	return columns
}

// chunk is one piece of a source on its way through the operators.
type chunk struct {
	feed   *feed
	reader connect.Reader
	lane   op.Lane
	stage  stage

	rows     *batch.Batch
	rejects  []connect.Reject
	err      error // to be reported when its turn comes
	firstRow int64
	arrival  int64

	behindSince  int64 // the feed's caughtUp, at the claim
	skimmed      bool
	left         []*batch.Vector // what stands for each column that is skimmed over
	fetchRejects []connect.Reject

	whole batch.Batch
	made  map[int]*batch.Vector // the fields that the source does not give
}

type stage uint8

const (
	decoding stage = iota
	decoded
	settled
	preparing
	prepared
)

// prepare hands the rows to the lane.
func (c *chunk) prepare() error { return c.lane.Prepare(c.complete()) }

// complete returns the rows with the fields that every source has.
func (c *chunk) complete() *batch.Batch {
	c.whole.Len, c.whole.Diff, c.whole.Cols = c.rows.Len, c.rows.Diff, c.whole.Cols[:0]
	given := c.rows.Cols
	for _, field := range c.feed.fields {
		if field >= 0 {
			c.whole.Cols, given = append(c.whole.Cols, given[0]), given[1:]
		} else {
			c.whole.Cols = append(c.whole.Cols, c.make(field))
		}
	}
	return &c.whole
}

func (c *chunk) make(field int) *batch.Vector {
	v := c.made[field]
	if v == nil {
		kind := map[int]batch.Kind{plan.RowNumber: batch.Int, plan.ArrivalTime: batch.Timestamp, plan.Record: batch.Text}[field]
		v = batch.NewVector(kind.Type())
		c.made[field] = v
	}
	v.Reset(c.rows.Len)
	switch field {
	case plan.RowNumber:
		for i := range v.Ints {
			v.Ints[i] = c.firstRow + int64(i)
		}
	case plan.ArrivalTime:
		for i := range v.Ints {
			v.Ints[i] = c.arrival
		}
	case plan.Record:
		if c.reader == nil {
			setTickets(v, c.firstRow)
		} else {
			connect.RecordsOf(v, c.reader, c.rows.Len)
		}
	default:
		for i := range c.rows.Len {
			v.SetNull(i)
		}
	}
	return v
}
