package format

import (
	"bytes"
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// parseIntervalText reads amounts with units ("1 hour 30 minutes", "1h30m",
// "2 days ago"), hours on a clock ("1 day 01:02:03"), or ISO 8601 ("P1DT2H").
func parseIntervalText(s []byte) (batch.Period, bool) {
	s = bytes.TrimLeft(bytes.ToLower(s), "@ ")
	s, negate := bytes.CutSuffix(s, []byte(" ago"))
	var iso, inTime bool
	if rest, minus := cutSign(s); len(rest) > 0 && rest[0] == 'p' {
		s, iso, negate = rest[1:], true, negate != minus
	}
	var sum periodSum
	for first := true; first || len(s) > 0; first = false {
		if iso && !inTime {
			s, inTime = bytes.CutPrefix(s, []byte("t"))
		}
		var ok bool
		if s, ok = sum.addTerm(s, iso && !inTime, negate); !ok {
			return batch.Period{}, false
		}
		s = bytes.TrimLeft(s, ", ")
	}
	return sum.Period, true
}

// periodSum adds up the terms of an interval.
type periodSum struct {
	batch.Period
	bound float64 // on the size of any of its parts, in microseconds
}

// addTerm reads one amount with its unit. In the date part of ISO 8601, M is a month.
func (p *periodSum) addTerm(s []byte, isoDate, negate bool) (rest []byte, ok bool) {
	s, minus := cutSign(s)
	sign := int64(1)
	if minus != negate {
		sign = -1
	}
	digits, s := cutDigits(s)
	whole, ok := parseIntText(digits)
	if micros, rest, isClock := cutMinutes(s); isClock {
		p.Micros += sign * micros
		return rest, ok && p.add(batch.Period{Micros: batch.Hour}, sign*whole, 0)
	}
	millionths, rest := cutFraction(s)
	ok = ok || len(digits) == 0 && len(rest) < len(s)
	s = bytes.TrimLeft(rest, " ")
	rest = bytes.TrimLeft(s, "abcdefghijklmnopqrstuvwxyz")
	name := string(s[:len(s)-len(rest)])
	if isoDate && name != "" {
		if name, rest = name[:1], s[1:]; name == "m" {
			name = "month"
		}
	}
	unit := intervalUnit(name)
	return rest, ok && unit != batch.Period{} && p.add(unit, sign*whole, sign*millionths)
}

// add adds an amount of a unit, and reports whether the sum is in range. What is
// left of a month becomes days, and of a day, hours.
func (p *periodSum) add(unit batch.Period, whole, millionths int64) bool {
	p.bound += (math.Abs(float64(whole)) + 1) * float64(unit.Length())
	months := unit.Months * millionths
	days := unit.Days*millionths + months%1e6*30
	p.Months += unit.Months*whole + months/1e6
	p.Days += unit.Days*whole + days/1e6
	p.Micros += unit.Micros*whole + unit.Micros*millionths/1e6 + days%1e6*(batch.Day/1e6)
	return p.bound < 9.2e18
}

// intervalUnit returns the period that a name stands for, or zero.
func intervalUnit(name string) batch.Period {
	switch name {
	case "us", "usec", "usecs", "microsecond", "microseconds":
		return batch.Period{Micros: 1}
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return batch.Period{Micros: 1000}
	case "s", "sec", "secs", "second", "seconds":
		return batch.Period{Micros: batch.Second}
	case "m", "min", "mins", "minute", "minutes":
		return batch.Period{Micros: batch.Minute}
	case "h", "hr", "hrs", "hour", "hours":
		return batch.Period{Micros: batch.Hour}
	case "d", "day", "days":
		return batch.Period{Days: 1}
	case "w", "week", "weeks":
		return batch.Period{Days: 7}
	case "mon", "mons", "month", "months":
		return batch.Period{Months: 1}
	case "quarter", "quarters":
		return batch.Period{Months: 3}
	case "y", "yr", "yrs", "year", "years":
		return batch.Period{Months: 12}
	case "decade", "decades":
		return batch.Period{Months: 120}
	case "century", "centuries":
		return batch.Period{Months: 1200}
	case "millennium", "millennia":
		return batch.Period{Months: 12000}
	}
	return batch.Period{}
}
