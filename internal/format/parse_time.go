package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/riffledb/riffle/internal/batch"
)

// dateMemo is the last date of ten bytes that was parsed.
type dateMemo struct {
	text     [10]byte
	midnight int64
	known    bool
}

// plainTimestamps converts the leading spans that hold the remembered date and
// a time with seconds, and returns their number.
func (p *valueParser) plainTimestamps(dst []int64, spans []batch.Span, data []byte) int {
	if !p.lastDate.known {
		return 0
	}
	dst = dst[:len(spans)]
	for i, span := range spans {
		s := data[span.Off():span.End()]
		if len(s) < 19 || [10]byte(s) != p.lastDate.text || s[10] != 'T' && s[10] != ' ' {
			return i
		}
		w := binary.LittleEndian.Uint64(s[11:]) ^ zeroClock
		pairs := w*10 + w>>8
		hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
		if nonDigits(w)|w&0x0000ff0000ff0000 != 0 || hour > 23 || minute > 59 || second > 59 {
			return i
		}
		t, extra := p.lastDate.midnight+int64(hour*3600+minute*60+second)*batch.Second, len(s)-19
		inUTC := p.clock.zone == nil || p.clock.zone == time.UTC
		if s[len(s)-1] == 'Z' {
			extra, inUTC = extra-1, true
		}
		if extra > 0 {
			// A fraction's digits, moved to the front of six places.
			w = digitsBefore(s, 19+extra, extra-1) >> (uint(7-extra) * 8 & 63)
			if inUTC = inUTC && s[19] == '.' && uint(extra-2) < 6 && nonDigits(w) == 0; inUTC {
				t += int64(digitsValue(w))
			}
		}
		if !inUTC {
			micros, zone := cutFraction(s[19:])
			var ok bool
			if t, ok = p.inZone(t+micros, zone); !ok {
				return i
			}
		}
		dst[i] = t
	}
	return len(spans)
}

// temporal converts a TIMESTAMP, a DATE or a TIME.
func (p *valueParser) temporal(kind batch.Kind, s []byte) (int64, bool) {
	var wall, instant int64
	var ok bool
	if p.TimeFormat != "" {
		wall, instant, ok = p.formatted(s)
	} else {
		if kind == batch.Time {
			if micros, rest, ok := cutTimeOfDay(s); ok {
				_, zoned := parseZoneOffset(rest)
				return micros, len(rest) == 0 || p.Lossy && zoned
			}
		}
		wall, instant, ok = p.timestamp(s)
	}
	days, micros := splitDay(wall)
	switch lossy := p.Lossy || p.TimeFormat != ""; kind {
	case batch.Date:
		return days, ok && (lossy || micros == 0 && len(s) <= len(p.lastDate.text))
	case batch.Time:
		return micros, ok && lossy
	}
	return instant, ok
}

// formatted is timestamp for text in TimeFormat.
func (p *valueParser) formatted(s []byte) (wall, instant int64, ok bool) {
	zone := p.Zone
	if zone == nil {
		zone = time.UTC
	}
	t, err := timefmt.ParseInLocation(string(s), p.TimeFormat, zone)
	_, offset := t.Zone()
	return t.UnixMicro() + int64(offset)*batch.Second, t.UnixMicro(), err == nil && !rolledOver(t, s, p.TimeFormat)
}

// rolledOver reports whether s, which was read as t, names a day past the end of
// the month before, as timefmt takes 31 April for 1 May. It does if it also
// matches the format with that day written in.
func rolledOver(t time.Time, s []byte, format string) bool {
	if t.Day() > 3 {
		return false
	}
	overrun := t.AddDate(0, 0, -t.Day()).Day() + t.Day()
	day := strconv.Itoa(overrun)
	if overrun > 31 || !bytes.Contains(s, []byte(day)) {
		return false
	}
	literal := strings.NewReplacer("%%", "%%", "%d", day, "%e", day, "%F", "%Y-%m-"+day, "%D", "%m/"+day+"/%y",
		"%x", "%m/"+day+"/%y", "%v", day+"-%b-%Y", "%c", "%a %b "+day+" %T %Y", "%+", "%a %b "+day+" %T %Z %Y").Replace(format)
	_, err := timefmt.Parse(string(s), literal)
	return literal != format && err == nil
}

// timestamp returns the time as it is written, counted as if in UTC, and the
// instant that it stands for.
func (p *valueParser) timestamp(s []byte) (wall, instant int64, ok bool) {
	wall, s, ok = p.cutDate(s)
	if ok && len(s) > 0 {
		if s[0]|0x20 != 't' && s[0] != ' ' {
			return 0, 0, false
		}
		var micros int64
		micros, s, ok = cutTimeOfDay(bytes.TrimLeft(s[1:], " "))
		wall += micros
	}
	if ok {
		instant, ok = p.inZone(wall, s)
	}
	return wall, instant, ok
}

// inZone returns the instant of a wall-clock time in the zone that s spells, or
// in the default zone if s is empty.
func (p *valueParser) inZone(wall int64, s []byte) (int64, bool) {
	if len(s) == 0 {
		return p.clock.instant(wall), true
	}
	offset, ok := parseZoneOffset(s)
	return wall - offset, ok
}

// cutDate reads yyyy-mm-dd or yyyy/mm/dd, where month and day may have one digit.
func (p *valueParser) cutDate(s []byte) (midnight int64, rest []byte, ok bool) {
	if len(s) < 8 || s[4] != '-' && s[4] != '/' {
		return 0, nil, false
	}
	century, year := twoDigits(s), twoDigits(s[2:])
	month, rest := cutOneOrTwoDigits(s[5:])
	if century < 0 || year < 0 || rest[0] != s[4] {
		return 0, nil, false
	}
	day, rest := cutOneOrTwoDigits(rest[1:])
	days, ok := civilDays(century*100+year, month, day)
	if ok && len(s)-len(rest) == len(p.lastDate.text) {
		p.lastDate = dateMemo{[10]byte(s), days * batch.Day, true}
	}
	return days * batch.Day, rest, ok
}

// plainDates converts the leading spans that hold yyyy-mm-dd, and returns their number.
func plainDates(dst []int64, spans []batch.Span, data []byte) int {
	dst = dst[:len(spans)]
	for i, span := range spans {
		s := data[span.Off():span.End()]
		if len(s) != 10 || s[4] != '-' || s[7] != '-' {
			return i
		}
		century, year := twoDigits(s), twoDigits(s[2:])
		days, ok := civilDays(century*100+year, twoDigits(s[5:]), twoDigits(s[8:]))
		if !ok || century|year < 0 {
			return i
		}
		dst[i] = days
	}
	return len(spans)
}

// civilDays returns the day since the epoch of a date from year 0 on, and whether there is such a date.
func civilDays(year, month, day int64) (int64, bool) {
	if month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	// Years start in March, so that a leap day comes last, and 400 years early, to stay above zero.
	m := uint64(month+9) % 12
	y := uint64(year) + 400 - m/10
	days := int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + day - 865566
	return days, day <= 28 || time.Unix(days*(batch.Day/batch.Second), 0).UTC().Day() == int(day)
}

// twoDigits returns the number that the first two bytes spell, or -1.
func twoDigits(s []byte) int64 {
	if len(s) < 2 || s[0]-'0' > 9 || s[1]-'0' > 9 {
		return -1
	}
	return int64(s[0]-'0')*10 + int64(s[1]-'0')
}

// cutOneOrTwoDigits gives -1 if s starts with no digit.
func cutOneOrTwoDigits(s []byte) (int64, []byte) {
	if x := twoDigits(s); x >= 0 {
		return x, s[2:]
	}
	if len(s) > 0 && s[0]-'0' <= 9 {
		return int64(s[0] - '0'), s[1:]
	}
	return -1, s
}

// cutTimeOfDay reads h:mm[:ss[.fraction]], up to 24:00.
func cutTimeOfDay(s []byte) (micros int64, rest []byte, ok bool) {
	hour, s := cutOneOrTwoDigits(s)
	micros, rest, ok = cutMinutes(s)
	micros += hour * batch.Hour
	return micros, rest, ok && hour >= 0 && micros <= batch.Day
}

// cutMinutes reads :mm[:ss[.fraction]].
func cutMinutes(s []byte) (micros int64, rest []byte, ok bool) {
	for _, unit := range [...]int64{batch.Minute, batch.Second} {
		if len(s) == 0 || s[0] != ':' {
			return micros, s, unit == batch.Second
		}
		x := twoDigits(s[1:])
		if x < 0 || x > 59 {
			return 0, nil, false
		}
		micros, s = micros+x*unit, s[3:]
	}
	fraction, s := cutFraction(s)
	return micros + fraction, s, true
}

// cutFraction reads a point or a comma and digits, if s starts so, as millionths.
// Further digits are dropped.
func cutFraction(s []byte) (millionths int64, rest []byte) {
	if len(s) < 2 || s[0] != '.' && s[0] != ',' || s[1]-'0' > 9 {
		return 0, s
	}
	weights := [8]int64{0, 1e5, 1e4, 1e3, 100, 10, 1, 0}
	n := 1
	for ; n < len(s) && s[n]-'0' <= 9; n++ {
		millionths += int64(s[n]-'0') * weights[min(n, 7)]
	}
	return millionths, s[n:]
}

// parseZoneOffset reads Z, UTC, GMT, +02, +0200 or +02:00, perhaps after a space.
func parseZoneOffset(s []byte) (micros int64, ok bool) {
	if len(s) > 0 && s[0] == ' ' {
		s = s[1:]
	}
	rest, minus := cutSign(s)
	if len(rest) == len(s) {
		return 0, string(s) == "Z" || string(s) == "z" || string(s) == "UTC" || string(s) == "utc" || string(s) == "GMT"
	}
	hours, minutes := twoDigits(rest), int64(-1)
	switch {
	case len(rest) == 2:
		minutes = 0
	case len(rest) == 4, len(rest) == 5 && rest[2] == ':':
		minutes = twoDigits(rest[len(rest)-2:])
	}
	if micros = hours*batch.Hour + minutes*batch.Minute; minus {
		micros = -micros
	}
	return micros, uint64(hours) < 24 && uint64(minutes) < 60
}

// splitDay returns the day since the epoch that t falls on, and its time of day.
func splitDay(t int64) (days, micros int64) {
	days, micros = t/batch.Day, t%batch.Day
	if micros < 0 {
		return days - 1, micros + batch.Day
	}
	return days, micros
}

// zoneClock finds a zone's offsets, remembering for how long the last one holds.
type zoneClock struct {
	zone             *time.Location // nil is UTC
	from, to, offset int64
}

// offsetAt returns how far the zone's clocks are ahead of UTC at instant t.
func (c *zoneClock) offsetAt(t int64) int64 {
	if t < c.from || t >= c.to {
		c.lookUp(t)
	}
	return c.offset
}

func (c *zoneClock) lookUp(t int64) {
	c.from, c.to = math.MinInt64, math.MaxInt64
	if c.zone == nil || c.zone == time.UTC {
		return
	}
	local := time.UnixMicro(t).In(c.zone)
	_, seconds := local.Zone()
	c.offset = int64(seconds) * batch.Second
	from, to := local.ZoneBounds()
	if !from.IsZero() {
		c.from = from.UnixMicro()
	}
	if !to.IsZero() {
		c.to = to.UnixMicro()
	}
}

// instant returns when the zone's clocks show wall. As in DuckDB, a time that
// they show twice is the later, and one that they skip is read by the old offset.
func (c *zoneClock) instant(wall int64) int64 {
	if c.from <= wall-batch.Day && wall+batch.Day < c.to {
		return wall - c.offset
	}
	if after := c.offsetAt(wall + batch.Day); c.offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - c.offsetAt(wall-batch.Day)
}

// InZone turns readings of a zone's clocks, counted as if in UTC, into instants.
func InZone(times []int64, zone *time.Location) {
	if zone == nil || zone == time.UTC {
		return
	}
	c := zoneClock{zone: zone}
	for i, wall := range times {
		times[i] = c.instant(wall)
	}
}
