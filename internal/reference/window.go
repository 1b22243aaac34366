package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Length is a number of some unit: ROWS, SECONDS, HOURS, DAYS, WEEKS or MONTHS.
// The zero Length is none.
type Length struct {
	N    int64
	Unit string
}

func (l Length) String() string { return fmt.Sprint(l.N, " ", l.Unit) }

// fixed returns the length in rows or microseconds, or 0 if it is on the calendar.
func (l Length) fixed() int64 {
	return l.N * map[string]int64{"ROWS": 1, "SECONDS": 1e6, "HOURS": 3600e6}[l.Unit]
}

// onGrid reports whether a midnight is a multiple of a length on the calendar.
func (l Length) onGrid(day time.Time) bool {
	days := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, time.UTC).Unix() / 86400
	switch l.Unit {
	case "DAYS":
		return days%l.N == 0
	case "WEEKS":
		return day.Weekday() == time.Monday && (days+3)/7%l.N == 0
	}
	return day.Day() == 1 && int64((day.Year()-1970)*12+int(day.Month())-1)%l.N == 0
}

// floor returns the last multiple of the length at or before t.
func (l Length) floor(t int64, zone *time.Location) int64 {
	if n := l.fixed(); n > 0 {
		return t - (t%n+n)%n
	}
	at := time.UnixMicro(t).In(zone)
	day := time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, zone)
	for !l.onGrid(day) {
		day = day.AddDate(0, 0, -1)
	}
	return day.UnixMicro()
}

// next returns the first multiple of the length after t.
func (l Length) next(t int64, zone *time.Location) int64 {
	if n := l.fixed(); n > 0 {
		return l.floor(t, zone) + n
	}
	day := time.UnixMicro(l.floor(t, zone)).In(zone).AddDate(0, 0, 1)
	for !l.onGrid(day) {
		day = day.AddDate(0, 0, 1)
	}
	return day.UnixMicro()
}

// Window is what stands in brackets. With nothing but Every it tumbles.
type Window struct {
	Last, Every Length
	SinceStart  bool
	SinceEach   Length
	From, To    int64 // times, or 0
	Gap         Length
	Per         string // a column
	On          bool   // the time is named, though it is the default
	Time        string // the column that holds it
	Zone        *time.Location
}

// String returns the window as SQL.
func (w Window) String() string {
	quoted := func(t int64) string { return "'" + time.UnixMicro(t).UTC().Format(time.RFC3339Nano) + "'" }
	var parts []string
	add := func(given bool, words ...string) {
		if given {
			parts = append(parts, words...)
		}
	}
	add(w.Last.N > 0, "LAST", w.Last.String())
	add(w.SinceStart, "SINCE START")
	add(w.SinceEach.N > 0, "SINCE EACH", strings.TrimSuffix(w.SinceEach.Unit, "S"))
	add(w.From != 0 && w.To == 0, "SINCE", quoted(w.From))
	add(w.To != 0, "FROM", quoted(w.From), "TO", quoted(w.To))
	add(w.Gap.N > 0, "SESSION GAP", w.Gap.String())
	add(w.Per != "", "PER", w.Per)
	add(w.Every.N > 0, "EVERY", w.Every.String())
	add(w.On, "ON", w.Time)
	return "[" + strings.Join(parts, " ") + "]"
}

// Scheduled reports whether the refreshes are at set points, and not at every change.
func (w Window) Scheduled() bool { return w.Every.N > 0 || w.To != 0 || w.Gap.N > 0 }

// ByRows reports whether rows, and not time, bring on the refreshes.
func (w Window) ByRows() bool {
	if w.Every.N > 0 {
		return w.Every.Unit == "ROWS"
	}
	return !w.On && (w.SinceStart || w.Last.Unit == "ROWS")
}

// Timed reports whether the window looks at the time of rows.
func (w Window) Timed() bool {
	return !w.ByRows() || w.From != 0 || w.Last.N > 0 && w.Last.Unit != "ROWS"
}

// evicts reports whether it is a per-key or a mixed window, whose rows have no set order.
func (w Window) evicts() bool {
	return w.Last.N > 0 && (w.Per != "" || (w.Last.Unit == "ROWS") != w.ByRows())
}

// TimeBounds reports whether window_start and window_end are times.
func (w Window) TimeBounds() bool { return w.Timed() && (!w.ByRows() || w.From == 0) }

// Refresh is what a window holds at one refresh. The rows are in order of arrival.
type Refresh struct {
	Start, End int64
	Rows       []Row
}

// Refreshes returns every refresh of the window on a file of these rows.
func (w Window) Refreshes(rows []Row) []Refresh { return w.refreshesWith(rows, nil) }

// refreshesWith is Refreshes beside other windows, whose rows have the given times.
func (w Window) refreshesWith(rows []Row, others []int64) []Refresh {
	switch {
	case w.Gap.N > 0:
		return w.sessions(rows)
	case w.ByRows():
		var all []Refresh
		for step, end := max(w.Every.N, 1), int64(0); end < int64(len(rows)); {
			end += step
			all = append(all, w.afterRows(rows[:min(end, int64(len(rows)))], end))
		}
		return all
	}
	times := append(each(rows, w.timeOf), others...)
	return each(w.ends(times), func(end int64) Refresh { return w.atTime(rows, end) })
}

func (w Window) timeOf(r Row) int64 { return r[w.Time].(int64) }

func (w Window) between(rows []Row, from, to int64) []Row {
	return keep(rows, func(r Row) bool { return w.timeOf(r) >= from && w.timeOf(r) < to })
}

const forever = 1 << 62

// period returns the times to which the window is confined.
func (w Window) period() (from, to int64) { return cmp.Or(w.From, -forever), cmp.Or(w.To, forever) }

// ends returns the times of the refreshes.
func (w Window) ends(times []int64) (ends []int64) {
	if w.To != 0 && w.Every.N == 0 {
		return []int64{w.To}
	}
	if len(times) == 0 {
		return nil
	}
	from, to := w.period()
	first, last := max(slices.Min(times), from), max(slices.Max(times), from)
	if w.Every.N > 0 {
		for end := first; end <= last && end < to; {
			end = min(w.Every.next(end, w.Zone), to)
			ends = append(ends, end)
		}
		return ends
	}
	ends = []int64{first + 1}
	for _, t := range keep(times, func(t int64) bool { return t >= from }) {
		if ends = append(ends, t+1); w.Last.N > 0 && w.Last.Unit != "ROWS" && t+w.Last.fixed() <= last {
			ends = append(ends, t+1+w.Last.fixed())
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// atTime returns the refresh at a time.
func (w Window) atTime(rows []Row, end int64) Refresh {
	past := w.between(rows, -forever, end)
	earliest := slices.Min(append(each(past, w.timeOf), end))
	var start int64
	switch {
	case w.Last.Unit == "ROWS":
		kept := newest(sortedBy(past, w.Time), w.Last.N, w.Per)
		if w.Per == "" && len(kept) > 0 {
			earliest = w.timeOf(kept[0])
		}
		return Refresh{earliest, end, kept}
	case w.Last.N > 0:
		start = w.back(end)
	case w.From != 0:
		start = w.From
	case w.SinceStart && w.Every.N == 0:
		start = earliest
	case w.SinceStart:
		start = w.Every.floor(min(earliest, end-1), w.Zone)
	default:
		start = cmp.Or(w.SinceEach, w.Every).floor(end-1, w.Zone)
	}
	return Refresh{start, end, w.between(rows, start, end)}
}

// back returns the time that is Last before end.
func (w Window) back(end int64) int64 {
	at, n := time.UnixMicro(end).In(w.Zone), int(w.Last.N)
	switch w.Last.Unit {
	case "WEEKS":
		n *= 7
		fallthrough
	case "DAYS":
		if w.Every.fixed() > 0 {
			return end - int64(n)*86400e6
		}
		return at.AddDate(0, 0, -n).UnixMicro()
	case "MONTHS":
		lastDay := time.Date(at.Year(), at.Month()-time.Month(n)+1, 0, 0, 0, 0, 0, w.Zone)
		return lastDay.AddDate(0, 0, min(at.Day()-lastDay.Day(), 0)).UnixMicro()
	}
	return end - w.Last.fixed()
}

// afterRows returns the refresh that is scheduled at row number end, given the rows so far.
func (w Window) afterRows(rows []Row, end int64) Refresh {
	count := int64(len(rows))
	switch {
	case w.Per != "":
		return Refresh{0, count, newest(rows, w.Last.N, w.Per)}
	case w.From != 0:
		from, to := w.period()
		return Refresh{0, count, w.between(rows, from, to)}
	case w.SinceStart:
		return Refresh{0, count, rows}
	case w.Timed():
		now := slices.Max(each(rows, w.timeOf)) + 1
		return Refresh{now - w.Last.fixed(), now, w.between(rows, now-w.Last.fixed(), now)}
	}
	start := max(end-cmp.Or(w.Last, w.Every).N, 0)
	return Refresh{start, count, rows[min(start, count):]}
}

// newest returns the last n rows of each value of a column.
func newest(rows []Row, n int64, per string) (kept []Row) {
	seen := map[any]int64{}
	for _, r := range slices.Backward(rows) {
		if seen[r[per]]++; seen[r[per]] <= n {
			kept = append(kept, r)
		}
	}
	slices.Reverse(kept)
	return kept
}

// sessions returns the sessions in the order of their ends, and then of their keys.
func (w Window) sessions(rows []Row) (all []Refresh) {
	for _, own := range partition(rows, func(r Row) any { return r[w.Per] }) {
		times := slices.Sorted(slices.Values(each(own, w.timeOf)))
		start := times[0]
		for i, t := range times {
			if end := t + w.Gap.fixed(); i == len(times)-1 || times[i+1] >= end {
				all = append(all, Refresh{start, end, w.between(own, start, end)})
				start = times[min(i+1, len(times)-1)]
			}
		}
	}
	slices.SortFunc(all, func(a, b Refresh) int {
		return cmp.Or(cmp.Compare(a.End, b.End), compare(a.Rows[0][w.Per], b.Rows[0][w.Per]))
	})
	return all
}
