package db

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

// A view joins a flow by having it start again from its birth. That holds up the views
// already there, so it is done only while there is little to repeat.
const (
	mostRepeated = 64 << 20 // bytes of records
	mostSteps    = 1 << 17  // nearly two hours of ticks
)

// company stops and returns a flow that a new view can join, or returns nil. The
// caller holds declaring, and must start the flow's views again.
func (d *DB) company(v *view) *flow {
	for _, f := range slices.Backward(d.running()) {
		if !f.suits(v) {
			continue
		}
		if h := f.stop(); h.first > 0 {
			f.fed.Store(mostRepeated + 1)
		} else if v.Replaced == nil || !h.crosses(v.Replaced.Position) {
			return f
		}
		f.resume(f.views)
	}
	return nil
}

// crosses reports whether a step may have taken records from both sides of a position.
func (h *history) crosses(position int64) bool {
	at := slices.IndexFunc(h.steps, func(s step) bool { return s.upTo >= position })
	return position > 0 && at >= 0 && h.steps[at].upTo > position
}

// suits reports whether a view would have the same rows and limits in the flow as in one of its own.
func (f *flow) suits(v *view) bool {
	return f.fed.Load() <= mostRepeated && v.resembles(f.views[0]) &&
		!slices.ContainsFunc(f.inputs, func(in *input) bool { return in.differs(f.born, v.Born) })
}

// differs reports whether views born at two positions would start with different rows of
// the input. Rows of a stream may outlast their retention by a thousandth of it.
func (in *input) differs(earlier, later int64) bool {
	from, to := in.floor(earlier), in.floor(later)
	if _, expires := in.body.(*stream); expires && later-earlier < in.retain/1000 {
		return in.log.Trimmed() > from
	}
	return in.replay(from, to, func(int64, record) error { return errFound }) != nil || in.log.Trimmed() > from
}

var errFound = errors.New("there is such a record")

// resembles reports whether two views could be in one flow.
func (v *view) resembles(other *view) bool {
	sameOption := func(a, b *sql.Option) bool { return sql.Format(a) == sql.Format(b) }
	return v.out.cube == nil && other.out.cube == nil && slices.Equal(v.inputs, other.inputs) && maps.Equal(v.Settings, other.Settings) &&
		!v.Unrepeatable && !other.Unrepeatable && slices.EqualFunc(v.flowOptions(), other.flowOptions(), sameOption)
}

// twins reports whether two views were born at once, and can be in one flow.
func (v *view) twins(other *view) bool { return v.Born == other.Born && v.resembles(other) }

// flowOptions leaves out priority, which is for sharing out a flow's time among its views, and enhance.
func (v *view) flowOptions() []*sql.Option {
	return slices.DeleteFunc(slices.Clone(v.create.Options), func(o *sql.Option) bool { return o.Name.Name == "priority" || o.Name.Name == "enhance" })
}

// join starts a stopped flow's views again, with a new one among them.
func (f *flow) join(v *view) {
	h := f.history
	h.base, h.baseAt = saved{}, 0
	f.db.newFlow(append(slices.Clone(f.views), v), h).launch(nil)
}

// resume starts some of a stopped flow's views again, where they were.
func (f *flow) resume(views []*view) {
	if len(views) == 0 {
		return
	}
	next := f.db.newFlow(views, f.history)
	if f.baseAt > 0 {
		next.fed.Store(f.fed.Load())
	}
	next.launch(nil)
}

// without returns the flow's views but for some.
func (f *flow) without(gone ...*view) []*view {
	return slices.DeleteFunc(slices.Clone(f.views), func(v *view) bool { return slices.Contains(gone, v) })
}

// viewError is a failure that is known to be one view's.
type viewError struct {
	view *view
	error
}

// isolate deals with a flow that has failed. Unless it is known which view is to blame,
// each half goes on by itself, and one of them will fail again.
func (d *DB) isolate(f *flow, err error) {
	d.declaring.Lock()
	defer d.declaring.Unlock()
	if !slices.Contains(d.running(), f) || d.ctx.Err() != nil {
		return
	}
	f.stop()
	guilty, known := errors.AsType[*viewError](err)
	switch half := len(f.views) / 2; {
	case known:
		guilty.view.fail(guilty.error)
		f.resume(f.without(guilty.view))
	case half > 0:
		f.resume(f.views[:half])
		f.resume(f.views[half:])
	case errors.Is(err, store.ErrTrimmed):
		f.views[0].fail(fmt.Errorf("it was stopped for longer than its rows are retained (%w)", err))
	default:
		f.views[0].fail(err)
	}
}
