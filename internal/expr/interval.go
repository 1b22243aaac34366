package expr

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func intervalFunctions() []function {
	later := func(t, p int) kernel {
		return ints(func(c *call) int64 { return c.shift(c.int(t), c.period(p)) }).failing()
	}
	atTime := func(d, t int) kernel {
		return ints(func(c *call) int64 { return c.instant(c.int(d)*batch.Day + c.int(t)) })
	}
	addDays := ints(func(c *call) int64 { return c.date(c.add(c.int(0), c.int(1))) }).failing()
	aroundClock := func(sign int64) kernel {
		return ints(func(c *call) int64 { return floorMod(c.int(0)+sign*(c.period(1).Micros%batch.Day), batch.Day) })
	}
	sum := func(op func(c *call, x, y int64) int64) kernel {
		return periods(func(c *call) batch.Period {
			p, q := c.period(0), c.period(1)
			return batch.Period{Months: op(c, p.Months, q.Months), Days: op(c, p.Days, q.Days), Micros: op(c, p.Micros, q.Micros)}
		})
	}
	times := func(p, n int) kernel {
		return periods(func(c *call) batch.Period { return c.times(c.period(p), c.int(n)) })
	}
	scaled := func(p, x int) kernel {
		return periods(func(c *call) batch.Period { return c.scaled(c.period(p), c.float(x), 1) })
	}
	earlier := ints(func(c *call) int64 { return c.shift(c.int(0), c.times(c.period(1), -1)) }).failing()
	functions := []function{
		def("+,date_add", "t + interval, date + days, date + time",
			"A later time; months and days follow the calendar. A DATE plus a TIME is a TIMESTAMP.",
			on("TIMESTAMP, INTERVAL -> TIMESTAMP", later(0, 1)), on("INTERVAL, INTERVAL -> INTERVAL", sum((*call).add)),
			on("INTERVAL, TIMESTAMP -> TIMESTAMP", later(1, 0)),
			on("DATE, BIGINT -> DATE", addDays), on("BIGINT, DATE -> DATE", addDays),
			on("DATE, TIME -> TIMESTAMP", atTime(0, 1)), on("TIME, DATE -> TIMESTAMP", atTime(1, 0)),
			on("TIME, INTERVAL -> TIME", aroundClock(1))),
		def("-", "t - interval, t - t, date - date", "An earlier time, the INTERVAL between two times, or the days between two DATEs.",
			on("TIMESTAMP, INTERVAL -> TIMESTAMP", earlier),
			on("TIMESTAMP, TIMESTAMP -> INTERVAL", periods(elapsed)), on("TIME, TIME -> INTERVAL", periods(elapsed)),
			on("DATE, DATE -> BIGINT", ints(func(c *call) int64 { return c.int(0) - c.int(1) })),
			on("DATE, BIGINT -> DATE", ints(func(c *call) int64 { return c.date(c.sub(c.int(0), c.int(1))) }).failing()),
			on("TIME, INTERVAL -> TIME", aroundClock(-1)), on("INTERVAL, INTERVAL -> INTERVAL", sum((*call).sub)),
			on("INTERVAL -> INTERVAL", periods(func(c *call) batch.Period { return c.times(c.period(0), -1) }))),
		def("*", "interval * x", "An INTERVAL x times as long.",
			on("INTERVAL, BIGINT -> INTERVAL", times(0, 1)), on("BIGINT, INTERVAL -> INTERVAL", times(1, 0)),
			on("INTERVAL, DOUBLE -> INTERVAL", scaled(0, 1)), on("DOUBLE, INTERVAL -> INTERVAL", scaled(1, 0))),
		def("/", "interval / x", "A part of an INTERVAL; NULL if x is 0.",
			on("INTERVAL, DOUBLE -> INTERVAL", periods(func(c *call) batch.Period {
				if c.float(1) == 0 {
					return batch.Period{Days: c.null()}
				}
				return c.scaled(c.period(0), 1, c.float(1))
			}))),
	}
	for _, u := range units() {
		functions = append(functions, def("to_"+u.plural, "to_"+u.plural+"(n)", "An INTERVAL of n "+u.plural+".",
			on("BIGINT -> INTERVAL", periods(func(c *call) batch.Period { return c.times(u.Period, c.int(0)) })),
			on("DOUBLE -> INTERVAL", periods(func(c *call) batch.Period { return c.scaled(u.Period, c.float(0), 1) }))))
	}
	return functions
}

// unit is a length of time that has a name.
type unit struct {
	name, plural, abbreviations string
	batch.Period
}

func units() []unit {
	return []unit{
		{"microsecond", "microseconds", "us usec usecs", batch.Period{Micros: 1}},
		{"millisecond", "milliseconds", "ms msec msecs", batch.Period{Micros: 1000}},
		{"second", "seconds", "s sec secs", batch.Period{Micros: batch.Second}},
		{"minute", "minutes", "m min mins", batch.Period{Micros: batch.Minute}},
		{"hour", "hours", "h hr hrs", batch.Period{Micros: batch.Hour}},
		{"day", "days", "d dayofmonth", batch.Period{Days: 1}},
		{"week", "weeks", "w weekofyear", batch.Period{Days: 7}},
		{"month", "months", "mon mons", batch.Period{Months: 1}},
		{"quarter", "quarters", "", batch.Period{Months: 3}},
		{"year", "years", "y yr yrs", batch.Period{Months: 12}},
		{"decade", "decades", "dec decs", batch.Period{Months: 120}},
		{"century", "centuries", "cent", batch.Period{Months: 1200}},
		{"millennium", "millennia", "mil mils millenniums", batch.Period{Months: 12000}},
	}
}

// elapsed is the time from argument 1 to argument 0, with each 24 hours as a day.
func elapsed(c *call) batch.Period {
	micros := c.sub(c.int(0), c.int(1))
	return batch.Period{Days: micros / batch.Day, Micros: micros % batch.Day}
}

func (c *call) times(p batch.Period, n int64) batch.Period {
	return batch.Period{Months: c.mul(p.Months, n), Days: c.mul(p.Days, n), Micros: c.mul(p.Micros, n)}
}

// scaled returns p*by/over. A fraction of a month becomes days, and of a day, time.
func (c *call) scaled(p batch.Period, by, over float64) batch.Period {
	months, part := math.Modf(float64(p.Months) * by / over)
	days, part := math.Modf(float64(p.Days)*by/over + math.Round(part*30e9)/1e9)
	micros := float64(p.Micros)*by/over + part*float64(batch.Day)
	return batch.Period{Months: c.round(months), Days: c.round(days), Micros: c.round(micros)}
}
