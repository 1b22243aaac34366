package expr

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
)

// EpochUnit returns the ticks in a second (1, 1e3, 1e6 or 1e9) of a column of
// epoch numbers, judged by one of them: the coarsest unit that puts it before
// the year 5138.
func EpochUnit(sample float64) int64 {
	unit := int64(1)
	for unit < 1e9 && math.Abs(sample) >= 1e11*float64(unit) {
		unit *= 1000
	}
	return unit
}

// MayBeEpoch reports whether EventTime may find epoch numbers in values of a kind.
func MayBeEpoch(k batch.Kind) bool { return k.Numeric() || k == batch.Text || k == batch.JSON }

// noUnit stands for the unit once times have been read, none of them a number.
const noUnit = -1

// EventTime returns e as the TIMESTAMP that a window runs on. e is a TIMESTAMP,
// a DATE, a number of ticks since the epoch, or TEXT or JSON that holds any of these.
//
// For a number, *unit is the ticks in a second. While it is 0, the first value
// evaluated sets it by EpochUnit, once for all threads; a caller that needs
// that to be a certain row sets it beforehand. unit may be nil.
func EventTime(env Env, e *Expr, unit *atomic.Int64) (*Expr, error) {
	if unit == nil {
		unit = new(atomic.Int64)
	}
	switch kind := e.Type.Kind; {
	case kind == batch.Text, kind == batch.JSON:
		return writtenTime(env, e, unit)
	case kind.Numeric():
		s := site{env: env, name: "event_time", args: []*Expr{e}, result: batch.Timestamp.Type()}
		return s.call(fromEpoch(unit)), nil
	case kind == batch.Timestamp, kind == batch.Date, kind == batch.Null:
		return Cast(env, e, batch.Timestamp.Type(), false)
	}
	return nil, fmt.Errorf("a window's time must be a TIMESTAMP, a DATE, TEXT or an epoch number, but this is %s", e.Type)
}

// writtenTime reads each value as a time or, failing that, as an epoch number.
// A whole one does not pass through DOUBLE, which would round nanoseconds.
func writtenTime(env Env, e *Expr, unit *atomic.Int64) (*Expr, error) {
	var errs error
	must := func(e *Expr, err error) *Expr {
		if errs = cmp.Or(errs, err); err != nil {
			return Const(batch.Null.Type(), nil)
		}
		return e
	}
	try := func(k batch.Kind) *Expr { return must(Cast(env, e, k.Type(), true)) }
	integer, float := try(batch.Int), try(batch.Float)
	number := must(Bind(env, "case", must(Bind(env, "=", integer, float)), must(EventTime(env, integer, unit)), must(EventTime(env, float, unit))))
	time := must(Bind(env, "coalesce", try(batch.Timestamp), number, must(Cast(env, e, batch.Timestamp.Type(), false))))
	s := site{env: env, name: "event_time", args: []*Expr{time}, result: batch.Timestamp.Type()}
	return s.call(whole(func(c *call) {
		if copy(c.out.Ints, c.args[0].Ints); c.next() {
			unit.CompareAndSwap(0, noUnit)
		}
	})), errs
}

// learnUnit sets the unit by a sample, unless a number has set it already.
func learnUnit(unit *atomic.Int64, sample float64) {
	if !unit.CompareAndSwap(0, EpochUnit(sample)) {
		unit.CompareAndSwap(noUnit, EpochUnit(sample))
	}
}

func fromEpoch(ticks *atomic.Int64) kernel {
	return whole(func(c *call) {
		if !c.next() {
			return
		}
		in, scale := c.args[0], batch.Pow10(int(c.args[0].Type.Scale))
		if in.Type.Kind == batch.Float {
			learnUnit(ticks, c.float(0))
			micros := 1e6 / float64(ticks.Load())
			for more := true; more; more = c.next() {
				c.out.Ints[c.i] = c.timestamp(c.round(c.float(0) * micros))
			}
			return
		}
		learnUnit(ticks, float64(c.int(0)/scale))
		up, down := batch.Second, ticks.Load()
		for ; scale > 1 && down <= math.MaxInt64/10; scale /= 10 {
			down *= 10
		}
		up, down = max(up/down, 1), max(down/up, 1)
		for more := true; more; more = c.next() {
			x := c.int(0)
			if down > 1 {
				x = floorDiv(floorDiv(x, down), scale)
			}
			c.out.Ints[c.i] = c.timestamp(c.mul(x, up))
		}
	}).failing()
}

// round returns the integer nearest to x, or fails if there is none.
func (c *call) round(x float64) int64 {
	if x = math.Round(x); fitsInt(x) {
		return int64(x)
	}
	return c.overflow()
}
