package db

import (
	"errors"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
)

// housekeep checkpoints streams and tables, and frees what logs no longer need, until Close.
func (d *DB) housekeep() {
	for connect.Sleep(d.ctx, 2*time.Second) == nil {
		if err := d.tidy(false); err != nil {
			d.Log.Error("old rows could not be freed, and will be tried again", "error", err)
		}
	}
}

// grace is how long rows outlast their retention, so that a query that has begun finds them.
const grace = 10 * batch.Second

func (d *DB) tidy(closing bool) (err error) {
	err = d.freeArchives()
	for _, in := range bodies[logged](d.all()) {
		err = errors.Join(err, in.save(closing))
	}
	d.declaring.Lock()
	defer d.declaring.Unlock()
	expired := wall()
	if !closing {
		expired -= grace
	}
	for _, o := range d.all() {
		switch b := o.body.(type) {
		case *stream:
			err = errors.Join(err, o.log.Trim(min(o.saved().Position, d.needed(&b.input), o.retainedAt(expired))))
		case *table:
			err = errors.Join(err, o.log.Trim(b.base.Load().position))
		case *view:
			if b.Global != "" {
				err = errors.Join(err, b.saveGlobal())
			}
			err = errors.Join(err, o.log.Trim(b.spent(expired)))
		}
	}
	return err
}

// needed returns the position after which some view may yet read an input. A view
// that has failed holds nothing back. The caller holds declaring.
func (d *DB) needed(in *input) int64 {
	position := d.neededGlobally(in)
	for _, f := range d.running() {
		for _, v := range f.views {
			if slices.Contains(f.inputs, in) {
				position = min(position, max(min(v.needs.Load(), v.saved().Position), in.floor(f.born)))
			}
		}
	}
	return position
}

// recentBytes is how much of its output a view keeps for slow subscribers and new sinks,
// unless that output is its result.
const recentBytes = 64 << 20

// sizeMark says how many bytes a view had given up to a record.
type sizeMark struct{ seq, bytes int64 }

// spent returns the position up to which the view's log is no longer wanted.
func (v *view) spent(now int64) int64 {
	position := v.retainedAt(now)
	if v.Mode != plan.Appends {
		position = max(position, v.crowdedOut())
	}
	for _, s := range v.sinks() {
		position = min(position, s.saved().Position)
	}
	return min(position, v.saved().Output)
}

// crowdedOut returns a position after which the log has recentBytes at least, or 0.
func (v *view) crowdedOut() int64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	if n := len(v.history); n == 0 || v.produced-v.history[n-1].bytes > recentBytes/64 {
		v.history = append(v.history, sizeMark{v.log.Last(), v.produced})
	}
	for len(v.history) > 1 && v.produced-v.history[1].bytes > recentBytes {
		v.history = v.history[1:]
	}
	if v.produced-v.history[0].bytes > recentBytes {
		return v.history[0].seq
	}
	return 0
}
