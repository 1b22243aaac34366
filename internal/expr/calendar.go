package expr

import (
	"math"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// maxDays bounds a DATE or a TIMESTAMP on either side of the epoch, with room to
// add an offset or to round to a millennium without overflow.
const maxDays = 100_000_000

// clock converts between instants and local times. A local time is the reading
// of a wall clock, in microseconds since it showed 1970-01-01 00:00.
type clock struct {
	zone     *time.Location
	from, to int64 // the instants for which offset holds
	offset   int64
}

func clockOf(zone *time.Location) clock {
	if zone == nil || zone == time.UTC {
		return clock{zone: time.UTC, from: math.MinInt64, to: math.MaxInt64}
	}
	return clock{zone: zone}
}

func (k *clock) local(instant int64) int64 {
	if instant < k.from || instant >= k.to {
		k.seek(instant)
	}
	return instant + k.offset
}

func (k *clock) seek(instant int64) {
	t := time.UnixMicro(instant).In(k.zone)
	_, seconds := t.Zone()
	k.from, k.to, k.offset = math.MinInt64, math.MaxInt64, int64(seconds)*batch.Second
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		k.from = start.UnixMicro()
	}
	if !end.IsZero() {
		k.to = end.UnixMicro()
	}
}

func (k *clock) offsetAt(instant int64) int64 { return k.local(instant) - instant }

// instant is the inverse of local. A time that clocks showed twice is the later
// one, and a time that they skipped moves forward by the length of the gap.
func (k *clock) instant(local int64) int64 {
	after := k.offsetAt(local + batch.Day)
	if k.offsetAt(local-after) == after {
		return local - after
	}
	return local - k.offsetAt(local-batch.Day)
}

// civil returns the start of a day, counted from the epoch, for its calendar fields.
func civil(day int64) time.Time { return time.Unix(day*86400, 0).UTC() }

// dayOf is the inverse of civil. Months and days out of range carry over.
func dayOf(year, month, day int64) int64 { return monthStart(12*year+month-1) + day - 1 }

// monthOf counts the months from January of year 0 to a day.
func monthOf(day int64) int64 {
	year, month, _ := civil(day).Date()
	return int64(year)*12 + int64(month) - 1
}

// monthStart is the inverse of monthOf.
func monthStart(month int64) int64 {
	// Years are counted from March, so that a leap day comes last, and from long ago, so that none is negative.
	const eras, eraDays, epoch = 1 << 30, 146097, 719468
	m := uint64(month - 2 + eras*400*12)
	year := m / 12
	return int64(365*year+year/4-year/100+year/400+(153*(m%12)+2)/5) - eras*eraDays - epoch
}

// addMonths moves a day by whole months, stopping at the end of a shorter one.
func addMonths(day, months int64) int64 {
	month := monthOf(day)
	return min(monthStart(month+months)+day-monthStart(month), monthStart(month+months+1)-1)
}

// date returns day if it is in range, and fails if not.
func (c *call) date(day int64) int64 {
	if day < -maxDays || day > maxDays {
		return c.overflow()
	}
	return day
}

// timestamp returns instant if it is in range, and fails if not.
func (c *call) timestamp(instant int64) int64 {
	if instant < -maxDays*batch.Day || instant > maxDays*batch.Day {
		return c.overflow()
	}
	return instant
}

// shift adds a period: months and days on the calendar, and then elapsed time.
func (c *call) shift(instant int64, p batch.Period) int64 {
	if p.Months != 0 || p.Days != 0 {
		local := c.local(instant)
		day := floorDiv(local, batch.Day)
		if p.Months != 0 {
			day = addMonths(day, c.date(p.Months))
		}
		instant = c.instant(c.date(c.add(day, p.Days))*batch.Day + floorMod(local, batch.Day))
	}
	return c.timestamp(c.add(instant, p.Micros))
}
