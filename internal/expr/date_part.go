package expr

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// part is a number that can be read from a time. One of ofDay and ofClock is set.
type part struct {
	names, doc string
	ofDay      func(day time.Time) int
	ofClock    func(sinceMidnight int64) int64
	ofPeriod   func(batch.Period) int64 // may be nil
}

func parts() []part {
	onClock := func(names, doc string, modulus, unit int64) part {
		of := func(micros int64) int64 { return micros % modulus / unit }
		return part{names: names, doc: doc, ofClock: of, ofPeriod: func(p batch.Period) int64 { return of(p.Micros) }}
	}
	era := func(names, doc string, years int, first int) part {
		return part{names: names, doc: doc, ofDay: func(t time.Time) int { return (t.Year()-first)/years + first },
			ofPeriod: func(p batch.Period) int64 { return p.Months / int64(12*years) }}
	}
	return []part{
		era("millennium", "The millennium, of which the third began in 2001.", 1000, 1),
		era("century", "The century, of which the 21st began in 2001.", 100, 1),
		era("decade", "The year divided by ten.", 10, 0),
		era("year", "The year.", 1, 0),
		{names: "quarter", doc: "The quarter, from 1 to 4.", ofDay: func(t time.Time) int { return int(t.Month()+2) / 3 },
			ofPeriod: func(p batch.Period) int64 { return p.Months%12/3 + 1 }},
		{names: "month", doc: "The month, from 1 to 12.", ofDay: func(t time.Time) int { return int(t.Month()) },
			ofPeriod: func(p batch.Period) int64 { return p.Months % 12 }},
		{names: "day,dayofmonth", doc: "The day of the month.", ofDay: time.Time.Day, ofPeriod: func(p batch.Period) int64 { return p.Days }},
		onClock("hour", "The hour, from 0 to 23.", 1<<63-1, batch.Hour),
		onClock("minute", "The minute.", batch.Hour, batch.Minute),
		onClock("second", "The whole seconds.", batch.Minute, batch.Second),
		onClock("millisecond", "The milliseconds since the start of the minute.", batch.Minute, 1000),
		onClock("microsecond", "The microseconds since the start of the minute.", batch.Minute, 1),
		{names: "dayofweek,weekday,dow", doc: "The day of the week, from 0 for Sunday.", ofDay: func(t time.Time) int { return int(t.Weekday()) }},
		{names: "isodow", doc: "The day of the week, from 1 for Monday.", ofDay: isoWeekday},
		{names: "dayofyear,doy", doc: "The day of the year, from 1.", ofDay: time.Time.YearDay},
		{names: "week,weekofyear", doc: "The ISO week.", ofDay: isoWeek},
		{names: "isoyear", doc: "The year that the ISO week belongs to.", ofDay: isoYear},
		{names: "yearweek", doc: "The ISO year and week, as in 202652.", ofDay: func(t time.Time) int { return 100*isoYear(t) + isoWeek(t) }},
	}
}

func isoWeekday(t time.Time) int { return int(t.Weekday()+6)%7 + 1 }
func isoWeek(t time.Time) int    { _, week := t.ISOWeek(); return week }
func isoYear(t time.Time) int    { year, _ := t.ISOWeek(); return year }

func partFunctions() []function {
	name := func(of func(time.Time) string) overload {
		return on("TIMESTAMP -> TEXT", texts(func(c *call, buf []byte) []byte {
			return append(buf, of(civil(floorDiv(c.local(c.int(0)), batch.Day)))...)
		}))
	}
	functions := []function{
		def("date_part,datepart,extract", "date_part(part, t)",
			"A part of t, named as one of the functions below, or epoch; also written EXTRACT(part FROM t).",
			on("TEXT, ANY -> ANY", planned(planDatePart))),
		def("dayname", "dayname(t)", "The English name of the day.", name(func(t time.Time) string { return t.Weekday().String() })),
		def("monthname", "monthname(t)", "The English name of the month.", name(func(t time.Time) string { return t.Month().String() })),
		def("timezone", "timezone(t)", "The seconds by which the session's zone is ahead of UTC at t.",
			on("TIMESTAMP -> BIGINT", ints(func(c *call) int64 { return c.offsetAt(c.int(0)) / batch.Second }))),
	}
	for _, p := range parts() {
		first, _, _ := strings.Cut(p.names, ",")
		functions = append(functions, def(p.names, first+"(t)", p.doc, p.overloads()...))
	}
	return functions
}

func (p part) overloads() (list []overload) {
	if p.ofClock != nil {
		list = []overload{
			on("TIMESTAMP -> BIGINT", ints(func(c *call) int64 { return p.ofClock(floorMod(c.local(c.int(0)), batch.Day)) })),
			on("TIME -> BIGINT", ints(func(c *call) int64 { return p.ofClock(c.int(0)) })),
		}
	} else {
		list = []overload{on("TIMESTAMP -> BIGINT", byDay(func(_ *call, day int64) int64 { return int64(p.ofDay(civil(day))) }))}
	}
	if p.ofPeriod != nil {
		list = append(list, on("INTERVAL -> BIGINT", ints(func(c *call) int64 { return p.ofPeriod(c.period(0)) })))
	}
	return list
}

// byDay is for a function of the local day of its last argument, a TIMESTAMP.
// It is called once for each run of rows on the same day.
func byDay(f func(c *call, day int64) int64) kernel {
	return whole(func(c *call) {
		in, last, result := c.args[len(c.args)-1].Ints, int64(1<<63-1), int64(0)
		for c.next() {
			if day := floorDiv(c.local(in[c.i]), batch.Day); day != last {
				last, result = day, f(c, day)
			}
			c.out.Ints[c.i] = result
		}
	})
}

func planDatePart(s *site) (*Expr, error) {
	name, err := s.option(0)
	if err != nil {
		return nil, err
	}
	name = strings.ToLower(name)
	if u, ok := unitNamed(name); ok {
		name = u.name
	}
	known := []string{"epoch", "timezone"}
	for _, p := range parts() {
		known = append(known, strings.Split(p.names, ",")...)
	}
	if !slices.Contains(known, name) {
		return nil, &ArgError{0, fmt.Sprintf("unknown part '%s'; the parts are %s", name, strings.Join(known, ", "))}
	}
	e, err := Bind(s.env, name, s.args[1])
	return e, moveArg(err, func(int) int { return 1 })
}

func unitNamed(name string) (unit, bool) {
	for _, u := range units() {
		if name == u.name || name == u.plural || slices.Contains(strings.Fields(u.abbreviations), name) {
			return u, true
		}
	}
	return unit{}, false
}

// byUnit binds a function whose first argument names a unit.
func byUnit(build func(u unit) kernel) kernel {
	return planned(func(s *site) (*Expr, error) {
		name, err := s.option(0)
		if err != nil {
			return nil, err
		}
		u, ok := unitNamed(strings.ToLower(name))
		if !ok {
			return nil, &ArgError{0, fmt.Sprintf("unknown unit '%s'; the units are %s", name, join(units(), ", ", func(u unit) string { return u.name }))}
		}
		return s.call(build(u)), nil
	})
}
