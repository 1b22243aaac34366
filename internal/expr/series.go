package expr

import "github.com/riffledb/riffle/internal/batch"

// SeriesLength returns how many values range gives or, if inclusive, generate_series.
func SeriesLength(start, stop, step int64, inclusive bool) int64 {
	if step == 0 || start != stop && start < stop != (step > 0) {
		return 0
	}
	distance, stride := uint64(max(start, stop)-min(start, stop)), uint64(max(step, -step))
	return int64(min(distance/stride, 1<<62)) + bit(inclusive || distance%stride != 0)
}

func series(inclusive bool) []overload {
	count := func(start, stop, step int64) int64 { return SeriesLength(start, stop, step, inclusive) }
	integers := arrays(func(c *call) {
		start, stop, step := c.int(0), c.intOr(1, 0), c.intOr(2, 1)
		if len(c.args) == 1 {
			start, stop = stop, start
		}
		if n := count(start, stop, step); c.fits(n, 8) {
			elem := c.out.Elem
			elem.Ints = batch.Reserve(elem.Ints, int(n))
			for k := range n {
				elem.Ints = append(elem.Ints, start+k*step)
			}
		}
	})
	times := arrays(func(c *call) {
		stop, step := c.int(1), c.period(2)
		if min(step.Months, step.Days, step.Micros) < 0 && max(step.Months, step.Days, step.Micros) > 0 {
			c.refuse("needs a step whose parts have one sign")
		}
		for t, elem := c.int(0), c.out.Elem; c.err == nil; t = c.shift(t, step) {
			if n := count(t, stop, step.Length()); n == 0 || !c.fits(n, 8) {
				break
			}
			elem.Ints = append(elem.Ints, t)
		}
	})
	return []overload{
		on("BIGINT, BIGINT?, BIGINT? -> BIGINT[]", integers.failing()),
		on("TIMESTAMP, TIMESTAMP, INTERVAL -> TIMESTAMP[]", times.failing()),
	}
}
