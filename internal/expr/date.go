package expr

import (
	"fmt"
	"time"
	_ "time/tzdata" // zones must work on a machine that has none

	"github.com/riffledb/riffle/internal/batch"
)

func dateFunctions() []function {
	now := planned(func(s *site) (*Expr, error) {
		return Cast(s.env, Const(batch.Timestamp.Type(), s.env.Now), s.result, false)
	})
	ticks := func(up, down int64) []overload {
		scale := func(c *call, micros int64) int64 { return c.mul(floorDiv(micros, down), up) }
		ofTime, ofPeriod := ints(func(c *call) int64 { return scale(c, c.int(0)) }), ints(func(c *call) int64 { return scale(c, c.period(0).Length()) })
		ofTime.fails, ofPeriod.fails = up > 1, up > 1
		return []overload{on("TIMESTAMP -> BIGINT", ofTime), on("TIME -> BIGINT", ofTime), on("INTERVAL -> BIGINT", ofPeriod)}
	}
	fromTicks := func(micros int64) overload {
		return on("BIGINT -> TIMESTAMP", whole(func(c *call) {
			out, most, doubt := c.out.Ints, maxDays*batch.Day/micros, false
			for i, x := range c.args[0].Ints[:len(out)] {
				out[i], doubt = x*micros, doubt || x < -most || x > most
			}
			for doubt && c.next() {
				c.timestamp(c.mul(c.int(0), micros))
			}
		}).failing())
	}
	seconds := floats(func(c *call) float64 { return float64(c.int(0)) / 1e6 })
	return []function{
		def("now,current_timestamp,get_current_timestamp,transaction_timestamp", "now()", "When the statement began.", on("-> TIMESTAMP", now)),
		def("today,current_date", "today()", "The date on which the statement began.", on("-> DATE", now)),
		def("current_time", "current_time()", "The time of day at which the statement began.", on("-> TIME", now)),
		def("date_trunc,datetrunc", "date_trunc(unit, t)", "The start of the 'second', 'minute', 'hour', 'day', 'week', 'month', 'year' and so on that t is in.",
			on("TEXT, TIMESTAMP -> TIMESTAMP", byUnit(truncate))),
		def("time_bucket", "time_bucket(width, t[, origin or offset])",
			"The start of the span of that width that t is in, counted from Monday 2000-01-03, or for months from 2000-01-01.",
			on("INTERVAL, TIMESTAMP -> TIMESTAMP", ints(timeBucket).failing()),
			on("INTERVAL, TIMESTAMP, TIMESTAMP -> TIMESTAMP", ints(timeBucket).failing()),
			on("INTERVAL, TIMESTAMP, INTERVAL -> TIMESTAMP", ints(timeBucket).failing()),
			on("INTERVAL, DATE -> DATE", ints(func(c *call) int64 {
				return floorDiv(c.bucket(c.int(1)*batch.Day, c.period(0), defaultOrigin(c.period(0))), batch.Day)
			}).failing())),
		def("date_diff,datediff", "date_diff(unit, from, to)", "How many starts of a unit lie after one time, up to another.",
			on("TEXT, TIMESTAMP, TIMESTAMP -> BIGINT", byUnit(boundariesBetween)),
			on("TEXT, TIME, TIME -> BIGINT", byUnit(func(u unit) kernel {
				return ints(func(c *call) int64 { return c.int(2)/u.Length() - c.int(1)/u.Length() })
			}))),
		def("date_sub,datesub", "date_sub(unit, from, to)", "How many whole units fit between two times.",
			on("TEXT, TIMESTAMP, TIMESTAMP -> BIGINT", byUnit(unitsBetween))),
		def("age", "age(t, earlier)", "The years, months, days and time from one time to another.",
			on("TIMESTAMP, TIMESTAMP -> INTERVAL", periods(func(c *call) batch.Period {
				if c.int(0) < c.int(1) {
					return c.times(age(c.local(c.int(0)), c.local(c.int(1))), -1)
				}
				return age(c.local(c.int(1)), c.local(c.int(0)))
			}))),
		def("last_day", "last_day(t)", "The last day of the month that t is in.",
			on("TIMESTAMP -> DATE", byDay(func(_ *call, day int64) int64 { return monthStart(monthOf(day)+1) - 1 }))),
		def("epoch", "epoch(t)", "The seconds since 1970 began in UTC, or in an INTERVAL.",
			on("TIMESTAMP -> DOUBLE", seconds), on("TIME -> DOUBLE", seconds),
			on("INTERVAL -> DOUBLE", floats(func(c *call) float64 {
				p := c.period(0)
				return float64(p.Length())/1e6 + float64(p.Months/12)*5.25*86400 // a year has 365.25 days
			}))),
		def("epoch_ms", "epoch_ms(t)", "The milliseconds since 1970 began in UTC; given that number, the TIMESTAMP.",
			append([]overload{fromTicks(1000)}, ticks(1, 1000)...)...),
		def("epoch_us", "epoch_us(t)", "The microseconds since 1970 began in UTC.", ticks(1, 1)...),
		def("epoch_ns", "epoch_ns(t)", "The nanoseconds since 1970 began in UTC.", ticks(1000, 1)...),
		def("to_timestamp", "to_timestamp(seconds)", "The TIMESTAMP so many seconds after 1970 began in UTC.", fromTicks(batch.Second),
			on("DOUBLE -> TIMESTAMP", ints(func(c *call) int64 { return c.timestamp(c.round(c.float(0) * 1e6)) }).failing())),
		def("make_date", "make_date(year, month, day)", "A DATE from its parts.", on("BIGINT, BIGINT, BIGINT -> DATE", ints(makeDate).failing())),
		def("make_time", "make_time(hour, minute, seconds)", "A TIME from its parts.",
			on("BIGINT, BIGINT, DOUBLE -> TIME", ints(func(c *call) int64 { return makeTime(c, 0) }).failing())),
		def("make_timestamp,make_timestamptz", "make_timestamp(year, month, day, hour, minute, seconds)",
			"A TIMESTAMP from its parts or, given one number, from microseconds since 1970.", fromTicks(1),
			on("BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, DOUBLE -> TIMESTAMP", ints(func(c *call) int64 {
				return c.instant(makeDate(c)*batch.Day + makeTime(c, 3))
			}).failing())),
		def("make_timestamp_ms", "make_timestamp_ms(n)", "A TIMESTAMP from milliseconds since 1970.", fromTicks(1000)),
		def("make_timestamp_ns", "make_timestamp_ns(n)", "A TIMESTAMP from nanoseconds since 1970.",
			on("BIGINT -> TIMESTAMP", ints(func(c *call) int64 { return floorDiv(c.int(0), 1000) }))),
		def("timezone", "timezone(zone, t)", "The TIMESTAMP that reads as clocks in the zone did at t; also written t AT TIME ZONE zone.",
			on("TEXT, TIMESTAMP -> TIMESTAMP", planned(planTimezone))),
		def("strftime", "strftime(t, format)", "t as text, in a format such as '%Y-%m-%d %H:%M:%S'.",
			on("TIMESTAMP, TEXT -> TEXT", strftime(0, 1)), on("TEXT, TIMESTAMP -> TEXT", strftime(1, 0))),
		def("strptime", "strptime(s, format)", "The TIMESTAMP that s spells in a format, or in the first that fits of an array of them.",
			on("TEXT, TEXT -> TIMESTAMP", planned(planStrptime)), on("TEXT, TEXT[] -> TIMESTAMP", planned(planStrptime))),
		def("try_strptime", "try_strptime(s, format)", "Like strptime, but NULL where s does not fit.",
			on("TEXT, TEXT -> TIMESTAMP", planned(planStrptime)), on("TEXT, TEXT[] -> TIMESTAMP", planned(planStrptime))),
	}
}

// monday is a day that began a week: 2000-01-03.
const monday = 10959

func truncate(u unit) kernel {
	switch {
	case u.Months > 0:
		return byDay(func(c *call, day int64) int64 {
			return c.instant(monthStart(floorDiv(monthOf(day), u.Months)*u.Months) * batch.Day)
		})
	case u.Days > 0:
		return byDay(func(c *call, day int64) int64 { return c.instant((day - floorMod(day-monday, u.Days)) * batch.Day) })
	}
	return whole(func(c *call) {
		for in := c.args[1].Ints; c.next(); {
			c.out.Ints[c.i] = in[c.i] - floorMod(c.local(in[c.i]), u.Micros)
		}
	})
}

func defaultOrigin(width batch.Period) int64 { return (monday - 2*bit(width.Months != 0)) * batch.Day }

func timeBucket(c *call) int64 {
	width, t := c.period(0), c.int(1)
	origin, offset := defaultOrigin(width), batch.Period{}
	if len(c.args) > 2 && c.args[2].Type.Kind == batch.Timestamp {
		origin = c.local(c.int(2))
	} else if len(c.args) > 2 {
		offset = c.period(2)
		t = c.shift(t, c.times(offset, -1))
	}
	local := c.local(t)
	start := c.bucket(local, width, origin)
	if width.Micros == 0 {
		return c.shift(c.instant(start), offset)
	}
	return c.shift(t-(local-start), offset)
}

// bucket returns the start of the bucket that a local time is in.
func (c *call) bucket(local int64, width batch.Period, origin int64) int64 {
	switch {
	case width.Length() <= 0 || width.Months != 0 && (width.Days != 0 || width.Micros != 0):
		return c.refuse("needs a positive width, either in months or in days and time")
	case width.Months == 0:
		return c.timestamp(c.sub(local, floorMod(c.sub(local, origin), width.Length())))
	}
	month := monthOf(floorDiv(local, batch.Day))
	return c.date(monthStart(month-floorMod(month-monthOf(floorDiv(origin, batch.Day)), width.Months))) * batch.Day
}

func boundariesBetween(u unit) kernel {
	return ints(func(c *call) int64 {
		from, to := c.int(1), c.int(2)
		if u.Micros > 0 {
			offset := c.offsetAt(from)
			return c.sub(floorDiv(to+offset, u.Micros), floorDiv(from+offset, u.Micros))
		}
		from, to = floorDiv(c.local(from), batch.Day), floorDiv(c.local(to), batch.Day)
		if u.Days > 0 {
			return (to - from) / u.Days
		}
		return floorDiv(monthOf(to), u.Months) - floorDiv(monthOf(from), u.Months)
	}).failing()
}

func unitsBetween(u unit) kernel {
	return ints(func(c *call) int64 {
		from, to := c.int(1), c.int(2)
		if u.Micros == 0 {
			from, to = c.local(from), c.local(to)
		}
		if u.Months == 0 {
			return c.sub(to, from) / u.Length()
		}
		sign := 1 - 2*bit(to < from)
		from, to = min(from, to), max(from, to)
		day := floorDiv(from, batch.Day)
		months := monthOf(floorDiv(to, batch.Day)) - monthOf(day)
		months -= bit(addMonths(day, months)*batch.Day+floorMod(from, batch.Day) > to)
		return sign * months / u.Months
	}).failing()
}

// age subtracts local times field by field, borrowing days from the earlier one's month.
func age(from, to int64) batch.Period {
	fromDay, toDay := floorDiv(from, batch.Day), floorDiv(to, batch.Day)
	p := batch.Period{
		Months: monthOf(toDay) - monthOf(fromDay),
		Days:   int64(civil(toDay).Day() - civil(fromDay).Day()),
		Micros: floorMod(to, batch.Day) - floorMod(from, batch.Day),
	}
	if p.Micros < 0 {
		p.Days, p.Micros = p.Days-1, p.Micros+batch.Day
	}
	if month := monthOf(fromDay); p.Days < 0 {
		p.Months, p.Days = p.Months-1, p.Days+monthStart(month+1)-monthStart(month)
	}
	return p
}

func makeDate(c *call) int64 {
	day := c.date(dayOf(c.date(c.int(0)), c.int(1), c.int(2)))
	if _, month, d := civil(day).Date(); int64(month) != c.int(1) || int64(d) != c.int(2) {
		return c.refuse("is not a date")
	}
	return day
}

func makeTime(c *call, first int) int64 {
	hour, minute, micros := c.int(first), c.int(first+1), c.round(c.float(first+2)*1e6)
	if hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 || micros > batch.Minute {
		return c.refuse("is not a time of day")
	}
	return hour*batch.Hour + minute*batch.Minute + micros
}

func planTimezone(s *site) (*Expr, error) {
	load := func(name string) (*time.Location, error) {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return nil, fmt.Errorf("unknown time zone '%s'; use a name such as 'Europe/Paris' or 'UTC'", name)
		}
		return zone, nil
	}
	return compiledArg(s, 0, load, func(get func(*call) *time.Location) kernel {
		return ints(func(c *call) int64 {
			there := state[clock](c)
			if zone := get(c); zone != there.zone {
				*there = clockOf(zone)
			}
			return c.instant(there.local(c.int(1)))
		})
	})
}
