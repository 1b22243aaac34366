package window

import (
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

const secondsADay = 86400

// civil returns the date of a day, counted from 1 January 1970.
func civil(day int64) (int, time.Month, int) { return time.Unix(day*secondsADay, 0).UTC().Date() }

func dayNumber(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsADay
}

// dayOf returns the last day that has begun in the zone by time t.
func dayOf(t int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return floorDiv(t, batch.Day)
	}
	_, offset := time.UnixMicro(t).In(zone).Zone()
	day := floorDiv(t+int64(offset)*batch.Second, batch.Day)
	if midnight(day+1, zone) <= t { // the clocks went back over midnight
		day++
	}
	return day
}

// midnight returns the first instant of a day in the zone, also where the clocks
// skip or repeat 00:00.
func midnight(day int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return day * batch.Day
	}
	for at := time.Unix((day-1)*secondsADay, 0).In(zone); ; {
		_, offset := at.Zone()
		_, end := at.ZoneBounds()
		first := max(day*secondsADay-int64(offset), at.Unix())
		if !end.After(at) || first < end.Unix() {
			return first * batch.Second
		}
		at = end
	}
}

// back returns the instant that is l before t on the calendar. Unlike interval
// arithmetic it never falls as t rises, so a row that has left a window stays
// out. A day that the earlier month lacks is taken as that month's last day for
// a grid of whole days, and as the month's end for a finer one.
func back(t int64, l Length, zone *time.Location, wholeDays bool) int64 {
	today := dayOf(t, zone)
	day := today - l.Days
	if l.Months > 0 {
		year, month, date := civil(today)
		month -= time.Month(l.Months)
		day = dayNumber(year, month, date)
		if after := dayNumber(year, month+1, 1); day >= after {
			if !wholeDays {
				return midnight(after, zone)
			}
			day = after - 1
		}
	}
	if wholeDays {
		return midnight(day, zone)
	}
	return min(midnight(day, zone)+t-midnight(today, zone), midnight(day+1, zone))
}
